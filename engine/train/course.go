package train

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"deg/engine"
	"deg/engine/heads"
	"deg/engine/model"
	"deg/engine/readout"
	"deg/kernels"
	"deg/kernels/cpu"
	"deg/kernels/dense"
	"deg/weights"
)

// course is one part of a tuned model on its devices.
type course struct {
	Config
	part
	source *engine.Source
	reader *readout.Reader
	store  *heads.Store
	skill  *readout.Skill // nil for the writer
	desks  []*desk
	rounds int // epochs
	// largest is what the desks have room for, and variety is nil if each text is read only once.
	largest sizes
	variety *variety
	// gradients has the adapter's, by operation, for each share of a batch. The first is the parameters' own.
	gradients [][]*kernels.LowRank
	// pooled keeps what the stock trunk makes of each option's text.
	pooled map[string][]float32
}

// part is a part of a tuned model to train, with the examples that have something to teach it.
type part struct {
	name           string
	specialty      *weights.Specialty
	train, heldOut []*example
}

func (p part) sizeOf(e *example) sizes {
	if p.name == heads.WriterPart {
		return e.writing
	}
	return e.heads
}

// surveyLimits refuse no record for its work alone.
var surveyLimits = engine.Limits{
	ContextTokens: engine.DefaultLimits.ContextTokens, Rows: engine.DefaultLimits.Rows, GeneratedTokens: engine.DefaultLimits.GeneratedTokens, Work: 1 << 30,
}

func openCourse(ctx context.Context, config Config, p part, arrays map[string]weights.Array) (_ *course, err error) {
	c := &course{Config: config, part: p, pooled: map[string][]float32{}}
	if c.source, err = engine.OpenSource(ctx, c.Engine); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	program := c.source.Program
	c.store = &heads.Store{Arrays: arrays, Part: p.name, Random: rand.New(rand.NewPCG(c.Seed, 0))}
	if p.name != heads.WriterPart {
		model.AddTaps(program)
		c.skill = readout.NewSkill(c.store, program.FeatureWidth(), 1)
	}
	if p.specialty != nil {
		if err := c.skill.Specialise(*p.specialty, c.source.Tokenizer.Size()); err != nil {
			return nil, err
		}
	}
	gradient := c.store.Adapter(program, 1)
	if c.store.Err != nil {
		return nil, c.store.Err
	}
	if c.reader, err = c.source.Reader(surveyLimits); err != nil {
		return nil, err
	}
	for _, e := range slices.Concat(p.train, p.heldOut) {
		c.largest.add(p.sizeOf(e))
	}
	// Two halves of a CPU that work apart wait for each other less than its threads do within one pass.
	devices := c.source.Devices
	if whole, ok := devices[0].(cpu.Device); ok {
		devices = whole.Halves()
	}
	// There are two shares even for one thread, so that the number of threads changes no sum.
	for c.gradients = append(c.gradients, gradient); len(c.gradients) < max(2, len(devices)); {
		c.gradients = append(c.gradients, blankLike(gradient))
	}
	for _, device := range devices {
		d, err := openDesk(device, program, c.reader.PrefixTokens, c.largest)
		if err != nil {
			return nil, err
		}
		c.desks = append(c.desks, d)
	}
	if c.skill != nil && c.skill.Heads.Fresh {
		err = c.standardise()
	}
	return c, err
}

func blankLike(terms []*kernels.LowRank) []*kernels.LowRank {
	blank := make([]*kernels.LowRank, len(terms))
	for i, term := range terms {
		if term != nil {
			blank[i] = &kernels.LowRank{Down: make([]float32, len(term.Down)), Up: make([]float32, len(term.Up))}
		}
	}
	return blank
}

func (c *course) close() {
	for _, d := range c.desks {
		d.Close()
	}
	c.source.Close()
}

// standardise shows new heads the starts of some texts.
func (c *course) standardise() error {
	const enough, each = 6000, 128
	var contexts [][]int32
	for i, tokens := 0, 0; i < len(c.train) && tokens < enough; i++ {
		context, err := c.reader.ContextTokens(c.train[i].Context)
		if err != nil {
			return err
		}
		contexts, tokens = append(contexts, context[:min(len(context), each, c.sizeOf(c.train[i]).context)]), tokens+min(len(context), each)
	}
	var all [][]float32
	err := c.desks[0].readAll(contexts, func(_ int, features [][]float32) { all = append(all, features...) })
	c.skill.Heads.Standardise(all)
	return err
}

func keyOf(tokens []int32) string {
	key, _ := binary.Append(nil, binary.NativeEndian, tokens) // fails only for types of no fixed size
	return string(key)
}

// readOptions reads the options that have not been met lately.
func (c *course) readOptions(studies []*study) error {
	const mostKept = 1 << 15
	if len(c.pooled) > mostKept {
		clear(c.pooled)
	}
	var unread [][]int32
	for _, s := range studies {
		for _, option := range s.Options() {
			if _, known := c.pooled[keyOf(option)]; !known {
				c.pooled[keyOf(option)], unread = nil, append(unread, option)
			}
		}
	}
	var mutex sync.Mutex
	shares := shared(unread, len(c.gradients), func(option []int32) int { return len(option) })
	return c.eachShare(func(d *desk, share int) error {
		return d.readAll(shares[share], func(i int, features [][]float32) {
			mutex.Lock()
			defer mutex.Unlock()
			c.pooled[keyOf(shares[share][i])] = heads.Pool(features, d.featureWidth)
		})
	})
}

// shared deals work out evenly, the largest first.
func shared[T any](work []T, count int, size func(T) int) [][]T {
	shares, loads := make([][]T, count), make([]int, count)
	for _, piece := range slices.SortedStableFunc(slices.Values(work), func(a, b T) int { return size(b) - size(a) }) {
		least := slices.Index(loads, slices.Min(loads))
		shares[least], loads[least] = append(shares[least], piece), loads[least]+size(piece)
	}
	return shares
}

// eachShare has the desks work side by side.
func (c *course) eachShare(work func(d *desk, share int) error) error {
	var working errgroup.Group
	for i, d := range c.desks {
		working.Go(func() (err error) {
			for share := i; share < len(c.gradients) && err == nil; share += len(c.desks) {
				err = work(d, share)
			}
			return err
		})
	}
	return working.Wait()
}

func (c *course) lessons(e *example) ([]*readout.Lesson, error) {
	teaching, err := e.teach(c.reader, c.Options, c.skill)
	switch {
	case err != nil:
		return nil, err
	case c.skill == nil:
		return teaching.Writing, nil
	}
	return teaching.Heads, nil
}

// variedLessons gives none if the varied text has lost a label or is too large.
func (c *course) variedLessons(e *example, random *rand.Rand) []*readout.Lesson {
	if e = c.variety.of(e, random); e == nil {
		return nil
	}
	teaching, err := e.teach(c.reader, c.Options, c.skill)
	if err != nil || len(teaching.Misses) > 0 {
		return nil
	}
	if size := sizeOf(teaching.Heads); size.context > c.largest.context || size.rows > c.largest.rows || size.listed > c.largest.listed {
		return nil
	}
	return teaching.Heads
}

// take marks some examples. For a step, counted from 1, it also leaves their gradient in the parameters.
func (c *course) take(examples []*example, step int) (marks readout.Marks, tokens int, err error) {
	lessons := make([][]*readout.Lesson, len(examples))
	err = inParallel(len(examples), func(i int) (err error) {
		if step > 0 && c.variety != nil {
			lessons[i] = c.variedLessons(examples[i], rand.New(rand.NewPCG(c.Seed+uint64(step)<<32, ^uint64(i))))
		}
		if lessons[i] == nil {
			lessons[i], err = c.lessons(examples[i])
		}
		return err
	})
	var studies []*study
	for i, lesson := range slices.Concat(lessons...) {
		s := &study{Lesson: lesson, tape: &heads.Tape{Random: rand.New(rand.NewPCG(c.Seed+uint64(step)<<32, uint64(i)))}}
		if step > 0 {
			s.tape.Dropout = c.dropout()
		}
		studies = append(studies, s)
	}
	if err == nil {
		err = c.readOptions(studies)
	}
	for len(studies) > 0 && err == nil {
		wave := studies[:c.waveOf(studies)]
		err = c.sit(wave, step > 0)
		for _, s := range wave {
			marks.Add(s.marks)
		}
		clear(wave)
		studies = studies[len(wave):]
	}
	for _, d := range c.desks {
		tokens, d.tokens = tokens+d.tokens, 0
	}
	return marks, tokens, err
}

// waveOf counts the studies to work on together. Each keeps heads' values for its whole context until it is
// gathered, and a long text may have many.
func (c *course) waveOf(studies []*study) (count int) {
	const tokensPerShare = 1 << 13
	for room := tokensPerShare * len(c.gradients); count < len(studies); count++ {
		if room -= len(studies[count].Context); room < 0 && count >= len(c.gradients) {
			break
		}
	}
	return count
}

// sit shares studies out among the desks.
func (c *course) sit(studies []*study, learn bool) error {
	shares := shared(studies, len(c.gradients), func(s *study) int { return len(s.Context) + 2*s.Rows })
	err := c.eachShare(func(d *desk, i int) error {
		gradient := c.gradients[i]
		if !learn {
			gradient = nil
		}
		if i < len(c.desks) { // its first share
			if err := d.Refresh(); err != nil {
				return err
			}
		}
		return d.work(shares[i], func(option []int32) []float32 { return c.pooled[keyOf(option)] }, gradient)
	})
	if err == nil && learn {
		c.gather(studies)
	}
	return err
}

// gather adds up the gradients, always in one order.
func (c *course) gather(studies []*study) {
	_ = inParallel(len(c.store.Parameters), func(i int) error {
		for _, s := range studies {
			s.tape.Update(c.store.Parameters[i])
		}
		return nil
	})
	for _, gradient := range c.gradients[1:] {
		for i, term := range gradient {
			if total := c.gradients[0][i]; term != nil {
				dense.AddScaled(total.Down, term.Down, 1)
				dense.AddScaled(total.Up, term.Up, 1)
				clear(term.Down)
				clear(term.Up)
			}
		}
	}
}
