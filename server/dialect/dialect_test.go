package dialect

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestConfidence(t *testing.T) {
	for _, c := range []struct {
		p                    []float64
		score, choice, level float64
	}{
		{[]float64{0.9, 0.1}, 0.1, 0.8, 0.8},
		{[]float64{0.8, 0.15, 0.05}, 0.25, 0.7, 0.625},
		{[]float64{0.6, 0, 0.4}, 0.8, 0.4, 0},
		{[]float64{0.05, 0.15, 0.7, 0.1}, 1.85, 0.6, 0.65},
		{[]float64{0.01, 0, 0, 0, 0, 0, 0.01, 0.01, 0.01, 0.96}, 8.85, 0.9556, 0.94},
	} {
		score, level := scoreAndConfidence(c.p)
		choice := choiceConfidence(c.p, slices.Index(c.p, slices.Max(c.p)))
		if max(math.Abs(score-c.score), math.Abs(choice-c.choice), math.Abs(level-c.level)) > 1e-4 {
			t.Errorf("%v gives the score %v and the confidences %v and %v", c.p, score, choice, level)
		}
	}
}

func heapBytes() int {
	runtime.GC()
	runtime.GC() // the second empties pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestPlansStayWithinTheirBudget(t *testing.T) {
	ticket, err := os.ReadFile("../../examples/ticket.json")
	if err != nil {
		t.Fatal(err)
	}
	list := func(format string, count int) string {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(items, ",")
	}
	const budget = 4 << 20
	for name, body := range map[string]string{
		"ticket":     `{"schema": {"$comment": "#", ` + string(ticket[1:]) + "}",
		"enum":       `{"schema": {"enum": ["#",` + list("%d", 200) + "]}}",
		"references": `{"schema": {"$defs": {"e": {"enum": ["#",` + list("%d", 40) + `]}}, "properties": {` + list(`"%d": {"$ref": "$/$defs/e"}`, 20) + "}}}",
		"pattern":    `{"schema": {"type": "string", "x-generate": true, "pattern": "^[a-z]{40}#\\d{40}$"}}`,
		"choices":    `{"state": "", "questions": {"#": {"type": "choice", "criteria": {` + list(`"%d": null`, 100) + "}}}}",
		"nouls":      `{"state": "", "questions": {` + list(`"#%d": {"type": "noul", "instructions": "?"}`, 30) + "}}",
	} {
		translator := &Translator{Plans: NewPlans(budget)}
		fill := func(from, to int) {
			for i := from; i < to; i++ {
				if _, fault := translator.Read(Plan, []byte(strings.NewReplacer("#", fmt.Sprint("x", i), "$/", "#/").Replace(body))); fault != nil {
					t.Fatalf("%s: %s", name, fault.placed())
				}
			}
		}
		fill(0, 1)
		before := heapBytes()
		fill(1, 2*budget/translator.Plans.Stats().Bytes)
		if held, stats := heapBytes()-before, translator.Plans.Stats(); held > budget || stats.Bytes > budget || stats.Bytes < budget/2 {
			t.Errorf("%s: the heap grew by %d bytes, and the cache counts %d of %d", name, held, stats.Bytes, budget)
		}
	}
}
