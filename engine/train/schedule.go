package train

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"

	"deg/engine/readout"
	"deg/weights"
)

// DefaultLearningRate holds unless Config sets another.
const DefaultLearningRate = 6e-4

const (
	usualBatch = 12
	// patience is how many checks in a row may fail to beat the best before training stops.
	patience = 5
	// enoughSteps is about what new heads need.
	enoughSteps = 400
	// saveEvery is the most work that a kill can lose.
	saveEvery = 45 * time.Second
)

// epochs gives small data more of them, so that a run is about a million tokens of work.
func (c *course) epochs() int {
	if c.Epochs > 0 {
		return c.Epochs
	}
	work := 0.0
	for _, e := range c.train {
		branches := c.sizeOf(e).branchTokens
		if c.specialty != nil {
			branches = 4
		}
		work += float64(c.sizeOf(e).contextTokens) + 2.5*float64(branches)
	}
	if c.skill == nil {
		return int(min(3, math.Ceil(1e6/work)))
	}
	return int(min(max(12, enoughSteps*float64(cmp.Or(c.Batch, usualBatch))/float64(len(c.train))), 40, math.Ceil(1e6/work)))
}

// batch is smaller where a run would otherwise have few steps.
func (c *course) batch() int {
	return cmp.Or(c.Batch, min(usualBatch, max(usualBatch/2, c.rounds*len(c.train)/enoughSteps)))
}

func (c *course) stepsPerEpoch() int { return (len(c.train) + c.batch() - 1) / c.batch() }

// dropout is higher where the heads will see each text often.
func (c *course) dropout() float64 { return min(0.3, 0.04*float64(c.rounds-1)) }

// rate warms up, holds, and then falls to a tenth.
func (c *course) rate(step, steps int) float64 {
	warm := float64(step) / min(100, 0.05*float64(steps)+1)
	return cmp.Or(c.LearningRate, DefaultLearningRate) * min(1, warm, 0.1+1.5*(1-float64(step)/float64(steps)))
}

// learn trains until the schedule ends or the held-out part stops gaining, and gives the best arrays that it saw.
func (c *course) learn(ctx context.Context, saved *checkpoint) (map[string]weights.Array, Speed, error) {
	if c.rounds = c.epochs(); c.rounds > 1 {
		c.variety = newVariety(c.train)
	}
	perEpoch := c.stepsPerEpoch()
	steps, checks := c.rounds*perEpoch, min(max(c.rounds, 4), 12)
	p := &progress{optimiser: newOptimiser(c.store.Parameters)}
	if err := saved.load(c.name, p); err != nil {
		return nil, Speed{}, err
	}
	fmt.Fprintf(c.Progress, "Training %s on %d records, with %d held out. Epochs: %d.\n", c.title(), len(c.train), len(c.heldOut), c.rounds)
	if p.step > 0 {
		fmt.Fprintf(c.Progress, "Resuming after step %d of %d.\n", p.step, steps)
	}
	bar := progressbar.NewOptions(steps, progressbar.OptionSetWriter(c.Progress), progressbar.OptionThrottle(c.Redraw),
		progressbar.OptionShowCount(), progressbar.OptionSetWidth(20), progressbar.OptionClearOnFinish())
	_ = bar.Set(p.step) // a bar that cannot be drawn is no reason to stop
	defer bar.Finish()  //nolint:errcheck // as above

	var speed Speed
	var recent readout.Marks
	var order []int
	for lastSave := time.Now(); p.step < steps && p.sinceBest < patience; {
		started := time.Now()
		if order == nil || p.step%perEpoch == 0 {
			order = rand.New(rand.NewPCG(c.Seed, uint64(1+p.step/perEpoch))).Perm(len(c.train))
		}
		var batch []*example
		for _, i := range order[p.step%perEpoch*len(order)/perEpoch : (p.step%perEpoch+1)*len(order)/perEpoch] {
			batch = append(batch, c.train[i])
		}
		p.step++
		marks, tokens, err := c.take(batch, p.step)
		if err == nil {
			err = p.optimiser.step(p.step, c.rate(p.step, steps), weightDecay, 1+min(300, float64(steps)/10, float64(p.step)/4))
		}
		if err != nil {
			return nil, speed, err
		}
		speed.Tokens, speed.Time = speed.Tokens+tokens, speed.Time+time.Since(started)
		recent.Add(marks)
		bar.Describe(fmt.Sprintf("loss %.3f, %.0f tokens/s", recent.Loss/float64(max(1, recent.Questions)), speed.PerSecond()))
		_ = bar.Set(p.step)

		if p.step*checks/steps > (p.step-1)*checks/steps {
			held, err := c.check(p)
			if err != nil {
				return nil, speed, err
			}
			_ = bar.Clear()
			fmt.Fprintf(c.Progress, "step %d of %d: %s%s\n", p.step, steps, describe("training", recent), held)
			recent = readout.Marks{}
		}
		if ctx.Err() != nil || time.Since(lastSave) > saveEvery {
			if err := cmp.Or(saved.save(c.name, p), ctx.Err()); err != nil {
				return nil, speed, err
			}
			lastSave = time.Now()
		}
	}
	if p.step < steps {
		fmt.Fprintln(c.Progress, "Stopping early: the held-out records no longer gain.")
	}
	return p.best, speed, saved.save(c.name, p)
}

const weightDecay = 0.03

// check marks the held-out records with the averaged parameters, and keeps those if they do best.
func (c *course) check(p *progress) (summary string, err error) {
	p.optimiser.swap()
	defer p.optimiser.swap()
	var held readout.Marks
	for examples := range slices.Chunk(c.heldOut, 64) {
		marks, _, err := c.take(examples, 0)
		if err != nil {
			return "", err
		}
		held.Add(marks)
	}
	// The loss rises with overconfidence alone, which temperatures undo, so it does not choose.
	right := float32(held.Right / float64(max(1, held.Questions)))
	if p.sinceBest++; right >= p.bestRight {
		p.best, p.bestRight, p.sinceBest = map[string]weights.Array{}, right, 0
		for _, parameter := range c.store.Parameters {
			p.best[c.name+parameter.Name] = weights.Array{Dims: []int{parameter.Rows, parameter.Cols}, Values: slices.Clone(parameter.Values)}
		}
	}
	if held.Questions == 0 {
		return "", nil
	}
	return "; " + describe("held-out", held), nil
}

// describe gives the mean loss, and the mean probability of the right answer.
func describe(what string, marks readout.Marks) string {
	questions := float64(max(1, marks.Questions))
	return fmt.Sprintf("%s loss %.3f, %.1f%% on the right answer", what, marks.Loss/questions, 100*marks.Right/questions)
}

// Speed is the tokens that training steps read, in contexts and branches, and the time that they took.
type Speed struct {
	Tokens int
	Time   time.Duration
}

// PerSecond is the tokens a second.
func (s Speed) PerSecond() float64 { return float64(s.Tokens) / max(s.Time.Seconds(), 1e-9) }
