package datagen

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"deg/engine/leak"
	"deg/engine/records"
	"deg/schema"
	"deg/tools/datagen/teacher"
)

// Config describes a run.
type Config struct {
	// Pipeline is "decide", "extract" or "generate".
	Pipeline string
	// Teachers are OpenAI-compatible servers, and Voters SystemOne servers.
	Teachers, Voters []teacher.Endpoint
	// Attempts may be 0 with a Corpus, for one attempt at each text.
	Attempts int
	Seed     uint64
	Out      string
	Corpus   string
	// OwnSchema, unless nil, is what extract labels the Corpus against.
	OwnSchema []byte
	// Table says how to read the Corpus, and by its Options the dates, numbers and times that a text leaves ambiguous.
	records.Table
	// Evaluation names files to guard besides the built-in evaluation sets.
	Evaluation []string
	// Progress is told how the run is going.
	Progress io.Writer
}

type run struct {
	Config
	pipeline         func(*attempt) error
	plan             *schema.Plan
	teachers, voters []*teacher.Client
	guard            *leak.Guard
	corpus           *corpus
	journal          *journal
}

// Run makes the attempts that the folder still lacks, and writes its records and manifest. The manifest also comes with
// the error of a run that stopped early or kept nothing.
func Run(ctx context.Context, config Config) (*Manifest, error) {
	r := &run{Config: config}
	if err := r.prepare(); err != nil {
		return nil, err
	}
	defer r.journal.close()
	stopped := r.attemptAll(ctx)
	manifest, err := r.publish()
	switch {
	case err != nil:
		return nil, errors.Join(stopped, err)
	case stopped != nil:
		return manifest, fmt.Errorf("stopped after %d of %d attempts, and the same command goes on from there: %w", manifest.Attempts, r.Attempts, stopped)
	case manifest.Kept == 0:
		return manifest, fmt.Errorf("none of the %d attempts was kept, most often for %s", manifest.Attempts, manifest.Examples[commonestFirst(manifest.Dropped)[0]])
	}
	return manifest, nil
}

func (r *run) prepare() (err error) {
	r.pipeline = map[string]func(*attempt) error{"decide": (*attempt).decide, "extract": (*attempt).extract, "generate": (*attempt).generate}[r.Pipeline]
	switch {
	case r.pipeline == nil:
		return fmt.Errorf("the pipeline is decide, extract or generate, not %q", r.Pipeline)
	case len(r.Teachers) == 0:
		return errors.New("name a teacher, as in --teacher url=http://127.0.0.1:8080/v1,model=NAME")
	case r.Out == "":
		return errors.New("name a folder for the records with --out")
	case r.Corpus == "" && r.Pipeline != "decide":
		return fmt.Errorf("%s needs texts: give --corpus a folder of them, or JSON Lines with a \"text\" in each line", r.Pipeline)
	case r.Attempts < 0 || r.Attempts == 0 && r.Corpus == "":
		return errors.New("say how many records to try for with --attempts, from 1 up")
	case r.OwnSchema != nil && r.Pipeline != "extract":
		return errors.New("--schema goes with extract, which then labels decided fields too")
	}
	if err := errors.Join(r.Options.Check(), r.compileOwn()); err != nil {
		return err
	}
	if r.teachers, err = connect(r.Teachers, teacher.Chat); err != nil {
		return err
	}
	if r.voters, err = connect(r.Voters, teacher.SystemOne); err != nil {
		return err
	}
	if r.guard, err = leak.NewWithTable(r.Table, r.Evaluation...); err != nil {
		return err
	}
	settings := map[string]string{
		"pipeline": r.Pipeline, "seed": fmt.Sprint(r.Seed), "list of teachers": models(r.teachers), "list of voters": models(r.voters),
		"corpus": "", "schema": "", "way to read values": string(teacher.JSON(r.Options)),
	}
	if r.plan != nil {
		settings["schema"] = r.plan.Hash
	}
	if r.Corpus != "" {
		if err := r.loadCorpus(); err != nil {
			return err
		}
		settings["corpus"] = r.corpus.fingerprint
	}
	if len(r.teachers) == 1 {
		fmt.Fprintln(r.Progress, "note: the teacher checks its own work; a second --teacher of another family catches more mistakes")
	}
	r.journal, err = openJournal(r.Out, settings)
	return err
}

func (r *run) compileOwn() (err error) {
	if r.OwnSchema == nil {
		return nil
	}
	if r.plan, err = schema.Compile(r.OwnSchema); err != nil {
		return fmt.Errorf("--schema: %w", err)
	}
	if r.plan.Root.Mode != schema.Object || !slices.ContainsFunc(r.plan.Root.Fields, func(f *schema.Field) bool { return !generates(f) }) {
		return errors.New("--schema must be an object with a named property that is decided or copied")
	}
	for _, field := range r.plan.Root.Fields {
		if generates(field) {
			fmt.Fprintf(r.Progress, "note: %q gets no labels, since two fills cannot agree on generated text\n", field.Pointer)
		}
	}
	r.pipeline = (*attempt).labelOwn
	return nil
}

func connect(endpoints []teacher.Endpoint, dialect teacher.Dialect) (clients []*teacher.Client, err error) {
	for _, endpoint := range endpoints {
		client, err := teacher.New(endpoint, dialect)
		if err != nil {
			return nil, err
		}
		clients = append(clients, client)
	}
	return clients, nil
}

// models leaves out the addresses, since a server may move between runs.
func models(clients []*teacher.Client) string {
	var names []string
	for _, client := range clients {
		names = append(names, client.Model)
	}
	return strings.Join(names, ", ")
}

func (r *run) attemptAll(interrupt context.Context) error {
	display := newDisplay(r.Progress, r.Attempts, r.journal)
	defer display.close()
	defer context.AfterFunc(interrupt, func() { display.say("waiting for the calls in flight; interrupt again to give them up") })()
	// An attempt makes one call at a time. With twice as many attempts as slots, one is ready whenever a slot frees.
	workers := 0
	for _, endpoint := range slices.Concat(r.Teachers, r.Voters) {
		workers += 2 * endpoint.Concurrency
	}
	group, ctx := errgroup.WithContext(interrupt)
	group.SetLimit(workers)
	for index := 0; index < r.Attempts; index++ {
		if err := ctx.Err(); err != nil {
			group.Go(func() error { return err })
			break
		}
		if !r.journal.settled(index) {
			group.Go(func() error { return r.attempt(ctx, index, display) })
		}
	}
	err := group.Wait()
	if err != nil && interrupt.Err() != nil {
		return context.Cause(interrupt)
	}
	return err
}

func (r *run) attempt(ctx context.Context, index int, display *display) error {
	a := &attempt{run: r, ctx: ctx, index: index, random: rand.New(rand.NewPCG(r.Seed, hash(index)))}
	a.outcome = outcome{Traits: map[string]string{}, DroppedFields: map[teacher.Reason]int{}}
	a.session = teacher.Session{Seed: hash(r.Seed, index), Known: r.journal.unfinished[index], Remember: func(call string, reply *teacher.Reply) error {
		return r.journal.append(line{Attempt: index, Call: call, Reply: reply})
	}}
	if err := a.outcome.drop(r.pipeline(a)); err != nil {
		return err
	}
	display.add(a.outcome)
	return r.journal.append(line{Attempt: index, Outcome: &a.outcome})
}

func (r *run) guardAgainst(text string) error {
	if r.guard.Leaks(text) {
		return because(leaked, "the text contains an item of an evaluation set")
	}
	return nil
}
