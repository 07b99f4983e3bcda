package engine

import (
	"context"
	"fmt"
	"io"
	"math"

	"deg/kernels"
	"deg/kernels/conformance"
	"deg/kernels/reference"
)

// checkText is what Check has the whole model read.
const checkText = "The ferry left the harbour at 7:40 with 212 passengers on board. An hour later the wind rose, " +
	"and the captain turned back. Everyone was offered a refund, or a seat on the next morning's crossing."

// largestDivergence is the mean next-token KL that a device may reach. Rounding gives under a fifth of it, and a
// wrong kernel many times more.
const largestDivergence = 0.05

// Check runs each kernel of the configured devices against the reference, and then the whole model. It writes a
// line for each and a verdict, and returns an error if any failed.
func Check(ctx context.Context, c Config, out io.Writer) error {
	s, err := OpenSource(ctx, c)
	if err != nil {
		return err
	}
	defer s.Close()
	if _, err := s.tunings(); err != nil {
		return err
	}

	checks, failures := 0, 0
	report := func(name, result string, err error) {
		if checks++; err != nil {
			failures, result = failures+1, "FAILED: "+err.Error()
		}
		fmt.Fprintf(out, "  %-44s %s\n", name, result)
	}
	for _, device := range s.Devices {
		fmt.Fprintln(out, device.Name())
		for _, c := range conformance.For(s.Program) {
			worst, err := c.Accuracy(device)
			if err == nil {
				err = c.Invariance(device)
			}
			if report(c.Name, fmt.Sprintf("ok, error %.1e, same bits in any batch", worst), err); ctx.Err() != nil {
				return ctx.Err()
			}
		}
		divergence, err := s.divergence(device)
		if err == nil && !(divergence <= largestDivergence) {
			err = fmt.Errorf("next-token KL is %.3g, above %g", divergence, largestDivergence)
		}
		report("whole model", fmt.Sprintf("ok, next-token KL %.1e from float32", divergence), err)
	}
	if failures > 0 {
		return fmt.Errorf("FAIL: %d of %d checks of %s failed", failures, checks, s.Location.ID())
	}
	fmt.Fprintf(out, "PASS: all %d checks of %s agree with the reference\n", checks, s.Location.ID())
	return nil
}

func (s *Source) divergence(device kernels.Device) (float64, error) {
	tokens, err := s.Tokenizer.Encode(checkText)
	if err != nil {
		return 0, err
	}
	vocabulary := make([]int32, s.Tokenizer.Size())
	for i := range vocabulary {
		vocabulary[i] = int32(i)
	}
	const reads = 16
	forest, shared := &conformance.Forest{}, len(tokens)-reads
	last := forest.Trunk(conformance.Root, tokens[:shared]...)
	for _, token := range tokens[shared:] {
		last = forest.Branch(last, token)
		forest.Read(last, conformance.Read{Kind: kernels.Likelihood, Listed: vocabulary})
	}
	got, err := conformance.Schedule{Rows: shared}.Run(device, s.Program, forest)
	if err != nil {
		return 0, err
	}
	want, err := conformance.Schedule{}.Run(reference.Device{}, s.Program, forest)
	sum := 0.0
	for t := range want {
		for i, logProbability := range want[t].Scores {
			sum += math.Exp(float64(logProbability)) * float64(logProbability-got[t].Scores[i])
		}
	}
	return sum / reads, err
}
