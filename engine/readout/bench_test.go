package readout

import (
	"fmt"
	"strings"
	"testing"
)

// benchmark reports the time outside the scripted device. Allocations include the device's, which grow in step.
func benchmark(b *testing.B, count, reach int, source, context string, s script) {
	b.Run(fmt.Sprint(count), func(b *testing.B) {
		limits := testLimits
		limits.Rows = 1000
		a, plan := newActor(b, reach, limits, s), compile(source)
		b.ReportAllocs()
		for b.Loop() {
			if filled, _, err := a.fill(b, plan, context); err != nil || len(filled.Entries) < count {
				b.Fatalf("got %d entries: %v", len(filled.Entries), err)
			}
		}
		b.ReportMetric(float64((b.Elapsed()-a.busy).Microseconds())/1000/float64(b.N), "host-ms/op")
	})
}

// name is a word of its own for each number.
func name(i int) string { return fmt.Sprintf("%c%c%c", 'A'+i%26, 'a'+i/26%26, 'a'+i/676) }

func BenchmarkFields(b *testing.B) {
	context := strings.Repeat("Order AB-1234 was charged 12.50 twice. ", 200)
	for _, kind := range [][]string{
		{"decided", `{"enum": ["a", "b", "c"]}`, "b"}, {"copied", `{"type": "string"}`, "AB-1234"}, {"typed", `{"type": "number"}`, "12.50"},
		{"generated", written(""), "ok"},
	} {
		b.Run(kind[0], func(b *testing.B) {
			for _, count := range []int{50, 500} {
				var properties []string
				for i := range count {
					properties = append(properties, fmt.Sprintf(`"%s": %s, "%[1]s2": {"const": "fifty of these fill the room for answers"}`, name(i), kind[1]))
				}
				benchmark(b, count, wholeText, `{"properties": {`+strings.Join(properties, ", ")+`}}`, context, writes(kind[2]))
			}
		})
	}
}

// The text grows with the rows. In one window each row also costs a little for each page and each first token of the
// text, as its attention does on the device.
func BenchmarkRows(b *testing.B) {
	for _, kind := range []struct {
		name, schema string
		reach        int
	}{
		{"strings", `{` + texts + `}`, 2048},
		{"numbers", `{"title": "n", "items": {"type": "number"}}`, 2048},
		{"objects", lineItems, 2048},
		{"strings in one window", `{` + texts + `}`, wholeText},
	} {
		b.Run(kind.name, func(b *testing.B) {
			for _, count := range []int{100, 1000} {
				context, wanted := "", answers{}
				for i := range count {
					price := fmt.Sprintf("%d.25", i)
					context += name(i) + " was charged to the card at " + price + " today\n"
					wanted["it"], wanted["n"], wanted[name(i)+"/price"] = append(wanted["it"], name(i)), append(wanted["n"], price), []string{price}
				}
				benchmark(b, count, kind.reach, kind.schema, context, says(wanted))
			}
		})
	}
}

// Each character leads to a new state of the pattern, and so to a new mask.
func BenchmarkCountingPattern(b *testing.B) {
	benchmark(b, 1, wholeText, written(`, "pattern": "^.{1,400}$"`), "x", writes(strings.Repeat("7", 60)))
}
