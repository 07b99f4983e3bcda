package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"deg/bench/results"
	"deg/bench/target"
)

// clearMargin is the lead in probability over the runner-up from which rounding should not change a decision.
const clearMargin = 0.1

// agreement counts decisions, those that float32 made by a clear margin, and those of them that int8 made alike.
type agreement struct{ Decisions, Clear, Unchanged int }

func (a *agreement) add(exact, rounded map[string]float64) {
	if len(exact) < 2 {
		return
	}
	a.Decisions++
	if pick, margin := best(exact); margin >= clearMargin {
		a.Clear++
		if roundedPick, _ := best(rounded); roundedPick == pick {
			a.Unchanged++
		}
	}
}

func best(probabilities map[string]float64) (option string, margin float64) {
	options := slices.Sorted(maps.Keys(probabilities))
	var first, second float64
	for _, candidate := range options {
		if p := probabilities[candidate]; p > first {
			option, first, second = candidate, p, first
		} else {
			second = max(second, p)
		}
	}
	return option, first - second
}

func probabilitiesByField(reply target.Reply) map[string]map[string]float64 {
	fields := map[string]map[string]float64{}
	for _, entry := range reply.Entries {
		fields[entry.Pointer] = map[string]float64{}
		for _, p := range entry.Probabilities {
			fields[entry.Pointer][p.Key] = p.Value
		}
	}
	return fields
}

func (b *Bench) decisions(ctx context.Context) error {
	exact, err := b.StartDeg(ctx, b.Checkpoint, "reference")
	if err != nil {
		return err
	}
	defer exact.Stop()
	rounded, err := b.StartDeg(ctx, b.Checkpoint, "cpu")
	if err != nil {
		return err
	}
	defer rounded.Stop()

	results.PrintHeader(fmt.Sprintf("Decisions of %s in int8 against float32, on each source's first %d records:", b.Checkpoint, b.DecisionRecords),
		"Source", "Decisions", fmt.Sprint("With a margin of ", clearMargin, " or more"), "Of those, unchanged")
	printRow := func(name string, a agreement) {
		fmt.Printf("| %s | %d | %d | %d (%.1f%%) |\n", name, a.Decisions, a.Clear, a.Unchanged, 100*float64(a.Unchanged)/float64(a.Clear))
	}
	var total agreement
	for _, source := range b.DecisionSources {
		a, err := results.Measured(b.Saved, fmt.Sprint("decisions ", b.Checkpoint, " ", source, " ", b.DecisionRecords), func() (a agreement, err error) {
			all, err := b.firstRecords(source, b.DecisionRecords)
			for _, record := range all {
				want, wantErr := exact.Fill(ctx, record)
				got, gotErr := rounded.Fill(ctx, record)
				if err := errors.Join(wantErr, gotErr); err != nil {
					return a, fmt.Errorf("%s: %w", record.ID, err)
				}
				roundedFields := probabilitiesByField(got)
				for pointer, probabilities := range probabilitiesByField(want) {
					a.add(probabilities, roundedFields[pointer])
				}
			}
			return a, err
		})
		if err != nil {
			return err
		}
		printRow(source, a)
		total = agreement{total.Decisions + a.Decisions, total.Clear + a.Clear, total.Unchanged + a.Unchanged}
	}
	printRow("**all**", total)
	return nil
}
