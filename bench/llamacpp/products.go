package llamacpp

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"deg/bench/llamacpp/peak"
	"deg/bench/results"
	"deg/engine/scheduler"
	"deg/kernels"
)

// productRates has the operations a second of each run.
type productRates struct{ Products, Peak, Multiply []float64 }

func (b *Bench) products(context.Context) error {
	burst, known := peak.Bursts[b.device.Set()]
	if !known {
		b.aim("Matrix products, % of the peak, which is known only on x86", 75, math.NaN())
		return nil
	}
	results.PrintHeader("A full pass of a model's matrix products, with their norms, rounding to int8 and epilogues, beside the "+
		"CPU's peak for int8 dot products on registers, and beside their multiply instruction alone. Each is the best of its runs:",
		"Model", "deg GOP/s", "Peak GOP/s", "Share", "Multiply alone, GOP/s", "Share")
	for _, name := range b.Shapes {
		r, err := results.Measured(b.Saved, fmt.Sprint("products ", name, " ", b.Repeats),
			func() (productRates, error) { return b.measureProducts(name, burst) })
		if err != nil {
			return err
		}
		products, most, bound := slices.Max(r.Products)/1e9, slices.Max(r.Peak)/1e9, slices.Max(r.Multiply)/1e9
		fmt.Printf("| %s | %.0f | %.0f | %.0f%% | %.0f | %.0f%% |\n", name, products, most, 100*products/most, bound, 100*products/bound)
		b.aim(name+": matrix products, % of the peak", 75, 100*products/most)
	}
	return nil
}

func (b *Bench) measureProducts(name string, burst peak.Burst) (r productRates, err error) {
	m, err := b.open(name)
	if err != nil {
		return r, err
	}
	defer m.close()
	m.program.Ops = slices.DeleteFunc(m.program.Ops, func(op kernels.Op) bool {
		switch op.(type) {
		case *kernels.Attention, *kernels.DeltaNet:
			return true
		}
		return false
	})
	capacity := b.device.Suggest(m.program)
	runner, err := b.device.Load(m.program, capacity)
	if err != nil {
		return r, err
	}
	defer runner.Close()
	tokens := m.randomTokens(capacity.Rows)
	for range 2 + b.Repeats {
		s, start := blankSequence(m, runner, capacity.Rows), time.Now()
		if _, err := s.pass(tokens, true, false); err != nil {
			return r, err
		}
		r.Products = append(r.Products, scheduler.CostOf(m.program).Tokens(len(tokens), 0)/time.Since(start).Seconds())
		r.Peak = append(r.Peak, b.peakRate(burst.Dot, burst.Operations))
		r.Multiply = append(r.Multiply, b.peakRate(burst.Multiply, burst.Operations))
	}
	return r, nil
}

func (b *Bench) peakRate(run func(rounds int), operations int) float64 {
	const rounds = 1 << 24
	var threads sync.WaitGroup
	start := time.Now()
	for range b.Threads {
		threads.Go(func() { run(rounds) })
	}
	threads.Wait()
	return float64(b.Threads*rounds*operations) / time.Since(start).Seconds()
}
