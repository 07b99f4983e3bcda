package datagen

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"deg/engine/leak"
	"deg/engine/records"
	"deg/tools/datagen/teacher"
)

var builtInGuard = sync.OnceValue(func() *leak.Guard { return must(leak.New()) })

func splitFiles(folder string) (all string) {
	for _, split := range splits {
		all += split + "\n" + string(must(os.ReadFile(filepath.Join(folder, splitFile(split)))))
	}
	return all
}

// The teacher answers a call only when 32 are waiting, so the run gets through 400 calls only by refilling every slot.
func TestCallsStayInFlight(t *testing.T) {
	const slots, watched = 32, 400
	var mutex sync.Mutex
	var waiting []chan struct{}
	var answered, inFlight, most int
	s := newScripted(t, func(call) any {
		turn := make(chan struct{})
		mutex.Lock()
		inFlight++
		most, waiting = max(most, inFlight), append(waiting, turn)
		for len(waiting) > 0 && (len(waiting) >= slots || answered >= watched) {
			close(waiting[0])
			waiting, answered = waiting[1:], answered+1
		}
		mutex.Unlock()
		select {
		case <-turn:
		case <-time.After(time.Minute):
			panic("fewer than 32 calls are in flight")
		}
		mutex.Lock()
		defer mutex.Unlock()
		inFlight--
		return nil
	})
	config := s.config(t, "decide", 128)
	config.Teachers = []teacher.Endpoint{s.endpoint("model=only,concurrency=32")}
	if m, _, _ := finish(t, config); m.Kept != 128 || most != slots || answered < watched {
		t.Errorf("kept %d, with up to %d of %d calls in flight", m.Kept, most, answered)
	}
}

func TestOverloadIsRetried(t *testing.T) {
	var refused sync.Map
	s := newScripted(t, func(c call) any {
		if _, again := refused.LoadOrStore(c.Body, true); !again {
			return whole(http.StatusTooManyRequests, "slow down", "Retry-After", "0.001")
		}
		return nil
	})
	config := s.config(t, "extract", 4, invoices(4)...)
	config.Teachers = []teacher.Endpoint{s.endpoint("model=only,retries=1")}
	if m, _, _ := finish(t, config); m.Kept != 4 || m.Usage != (Usage{16, 160, 32}) || len(s.seen("")) != 32 {
		t.Errorf("%d requests gave %+v", len(s.seen("")), m)
	}
}

func TestServerFaultsAreTriedAgainByTheNextRun(t *testing.T) {
	var mended atomic.Bool
	s := newScripted(t, func(c call) any {
		if c.Task == "second fill" && !mended.Load() {
			return whole(http.StatusTooManyRequests, "quota")
		}
		return nil
	})
	config := s.config(t, "extract", 4, invoices(4)...)
	if m, _, _ := finish(t, config); m.Dropped[teacher.Unavailable] != 4 {
		t.Errorf("dropped %v", m.Dropped)
	}
	mended.Store(true)
	if m, _, _ := finish(t, config); m.Kept != 4 || len(s.seen("schema"))+len(s.seen("fill")) != 8 {
		t.Errorf("%d schemas were paid for, and the manifest is %+v", len(s.seen("schema")), m)
	}
}

func TestAMendedSettingRetriesWhatItCost(t *testing.T) {
	s := newScripted(t, func(c call) any {
		if c.Task == "vote" && !strings.Contains(c.Body, `"enable_thinking":false`) {
			return votes{"<think>": 1}
		}
		return nil
	})
	config := s.config(t, "decide", 3)
	finish(t, config)
	if m, _, _ := finish(t, config); m.Dropped[teacher.NoLetter] != 3 || len(s.seen("")) != 6 {
		t.Errorf("with nothing changed, %d calls gave %v", len(s.seen("")), m.Dropped)
	}
	config.Teachers = []teacher.Endpoint{s.endpoint("model=first,thinking=off"), s.endpoint("model=second,thinking=off")}
	if m, _, _ := finish(t, config); m.Kept != 3 {
		t.Errorf("dropped %v", m.Examples)
	}
}

func TestAnOutageStopsTheRun(t *testing.T) {
	s := newScripted(t, on("case", whole(http.StatusServiceUnavailable, "down")))
	m, err := Run(t.Context(), s.config(t, "decide", 5000))
	if err == nil || !strings.Contains(err.Error(), "calls in a row failed") || m.Requested != 5000 || len(s.seen("")) > 100 {
		t.Errorf("%d calls ended in %v", len(s.seen("")), err)
	}
}

const victimsFolder, victimsTeacher = "TEST_VICTIMS_FOLDER", "TEST_VICTIMS_TEACHER"

func TestResumingPaysForNothingTwice(t *testing.T) {
	const attempts, slots, stopAt = 20, 4, 70
	configure := func(folder, url string) Config {
		var e teacher.Endpoint
		must(0, e.UnmarshalText(fmt.Appendf(nil, "url=%s,model=only,concurrency=%d", url, slots)))
		return Config{Pipeline: "decide", Attempts: attempts, Out: folder, Teachers: []teacher.Endpoint{e}, Progress: t.Output()}
	}
	if folder := os.Getenv(victimsFolder); folder != "" {
		finish(t, configure(folder, os.Getenv(victimsTeacher)))
		return
	}
	undisturbed := newScripted(t, nil)
	reference := configure(t.TempDir(), undisturbed.URL)
	finish(t, reference)
	needed := len(undisturbed.seen(""))

	// Each way to stop gives how many calls it may lose: those whose replies had not been read.
	for name, stopped := range map[string]func(context.Context, Config) int{
		"killed": func(ctx context.Context, c Config) int {
			victim := exec.CommandContext(ctx, os.Args[0], "-test.run=^TestResumingPaysForNothingTwice$")
			victim.Env = append(os.Environ(), victimsFolder+"="+c.Out, victimsTeacher+"="+c.Teachers[0].URL)
			if victim.Run() == nil {
				t.Error("the run outlived its kill")
			}
			journal := must(os.OpenFile(filepath.Join(c.Out, journalFile), os.O_APPEND|os.O_WRONLY, 0))
			defer journal.Close()
			must(journal.WriteString(`{"attempt":3,"outco`))
			return slots
		},
		"interrupted": func(ctx context.Context, c Config) int {
			if m, err := Run(ctx, c); err == nil || m.Attempts >= attempts {
				t.Errorf("the interrupt gave %+v, %v", m, err)
			}
			return 0
		},
	} {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var calls atomic.Int32
		s := newScripted(t, func(call) any {
			if calls.Add(1) == stopAt {
				stop()
			}
			return nil
		})
		config := configure(t.TempDir(), s.URL)
		lost := stopped(ctx, config)
		finish(t, config)
		finish(t, config)
		if paid := len(s.seen("")); paid < needed || paid > needed+lost || splitFiles(config.Out) != splitFiles(reference.Out) {
			t.Errorf("%s: %d calls for the %d needed, or other records", name, paid, needed)
		}
	}
}

func TestMoreAttemptsExtendARun(t *testing.T) {
	s := newScripted(t, nil)
	inSteps, atOnce := s.config(t, "extract", 2, invoices(9)...), s.config(t, "extract", 7, invoices(9)...)
	finish(t, inSteps)
	inSteps.Attempts = 7
	finish(t, inSteps)
	if finish(t, atOnce); len(s.seen("schema")) != 14 || splitFiles(inSteps.Out) != splitFiles(atOnce.Out) {
		t.Errorf("%d schemas were drafted, or the records differ", len(s.seen("schema")))
	}
}

func TestRefusals(t *testing.T) {
	s := newScripted(t, nil)
	rewrite := func(c *Config, old, new string) {
		path := filepath.Join(c.Out, journalFile)
		must(0, os.WriteFile(path, []byte(strings.Replace(string(must(os.ReadFile(path))), old, new, 1)), 0o666))
	}
	for want, change := range map[string]func(*Config){
		"another seed":             func(c *Config) { c.Seed++ },
		"another pipeline":         func(c *Config) { c.Pipeline = "generate" },
		"another list of teachers": func(c *Config) { c.Teachers = c.Teachers[:1] },
		"another corpus":           func(c *Config) { c.Corpus = writeFile(t, "c.jsonl", `{"text":"Hello"}`) },
		"another schema":           func(c *Config) { c.OwnSchema = []byte(ownSchema) },
		"format version 2":         func(c *Config) { rewrite(c, `"format_version":1`, `"format_version":2`) },
		"journal.jsonl:2":          func(c *Config) { rewrite(c, "\n", "\nrubbish\n") },
		"no journal.jsonl":         func(c *Config) { must(0, os.Remove(filepath.Join(c.Out, journalFile))) },
		"needs texts":              func(c *Config) { c.Corpus = "" },
		"holds no texts":           func(c *Config) { c.Corpus = t.TempDir() },
		"c.jsonl:2":                func(c *Config) { c.Corpus = writeFile(t, "c.jsonl", "{\"text\":\"Hello\"}\n{\"text\":\n") },
		"within the corpus":        func(c *Config) { c.Corpus = filepath.Dir(c.Out) },
		"is the evaluation set":    func(c *Config) { c.Evaluation = []string{c.Corpus} },
		"must be an object":        func(c *Config) { c.OwnSchema = []byte(`{"type":"string"}`) },
		"in use by another run": func(c *Config) {
			t.Cleanup(must(openJournal(c.Out, nil)).close)
		},
	} {
		config := s.config(t, "extract", 1, invoice)
		finish(t, config)
		change(&config)
		before := len(s.seen(""))
		if _, err := Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) || len(s.seen("")) > before {
			t.Errorf("got %v, want %q before any call", err, want)
		}
	}
}

func TestLeakGuardAndAudit(t *testing.T) {
	const item = "The lighthouse keeper ordered eleven barrels of lamp oil and two brass wicks before the winter storms."
	evaluation := []string{writeFile(t, "mine.jsonl", `{"context":"`+item+`","schema":{},"expect":{}}`)}
	s := newScripted(t, amending("case", jsonObject{"state": "Note: " + strings.ToUpper(item)}))
	texts := append(invoices(2), invoice+" "+item)
	for _, config := range []Config{s.config(t, "extract", 3, texts...), s.config(t, "generate", 3, texts...), s.config(t, "decide", 1)} {
		config.Evaluation = evaluation
		if m, _, _ := finish(t, config); m.Dropped[leaked] != 1 {
			t.Errorf("%s dropped %v", config.Pipeline, m.Dropped)
		}
	}
	if slices.ContainsFunc(s.seen(""), func(c call) bool { return strings.Contains(strings.ToLower(c.Body), "lighthouse") }) {
		t.Error("a teacher saw an evaluation item")
	}

	unguarded := s.config(t, "extract", 3, texts...)
	_, bySplit, _ := finish(t, unguarded)
	audit := func(evaluation []string, want ...string) {
		t.Helper()
		_, faults, err := Audit(unguarded.Out, records.Table{}, evaluation)
		if err != nil {
			faults = []string{err.Error()}
		}
		if !slices.EqualFunc(faults, want, strings.Contains) {
			t.Errorf("the audit found %q, want %q", faults, want)
		}
	}
	audit(nil)
	audit(evaluation, "contains an item of an evaluation set")
	unguarded.Evaluation = evaluation
	finish(t, unguarded)
	audit(evaluation)
	clean := slices.DeleteFunc(bySplit[train], func(r records.Record) bool { return strings.Contains(r.Context, item) })
	must(0, os.WriteFile(filepath.Join(unguarded.Out, "test.jsonl"), teacher.JSON(clean[0]), 0o666))
	audit(nil, "the manifest says 0", "also in train.jsonl")
	must(0, os.WriteFile(filepath.Join(unguarded.Out, manifestFile), []byte(`{"format_version":2}`), 0o666))
	audit(nil, "format version 2")
}
