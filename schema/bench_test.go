package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"deg/schema"
	"deg/schema/schematest"
)

func BenchmarkCompile(b *testing.B) {
	for _, c := range [][2]string{
		{"fields=10", flatSchema(10)}, {"fields=100", flatSchema(100)}, {"fields=1000", flatSchema(1000)},
		{"maxLength=10", `{"x-generate": true, "pattern": "^[a-z ]+$", "maxLength": 10}`},
		{"maxLength=1000000", `{"x-generate": true, "pattern": "^[a-z ]+$", "maxLength": 1000000}`},
		{"zod", string(schematest.Exports(b)["Order"])},
		{"refused/bomb", referenceBomb(`{"properties": {"a": %s, "b": %[2]s}}`)},
		{"refused/cycle", `{"properties": {"a": {"$ref": "#"}}}`},
		{"refused/alternatives", `{"allOf": [` + strings.Repeat(`{"anyOf": [{}, {}]},`, 60) + `{}]}`},
	} {
		b.Run(c[0], func(b *testing.B) {
			b.ReportAllocs()
			for raw := []byte(c[1]); b.Loop(); {
				if _, err := schema.Compile(raw); (err != nil) != strings.HasPrefix(c[0], "refused") {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkCandidates lists the spans of every field of a 100-field schema in a new text.
func BenchmarkCandidates(b *testing.B) {
	fields := compile(b, flatSchema(100)).Fields()
	for _, size := range []int{10_000, 100_000} {
		content := strings.Repeat(schematest.EveryKind, size/len(schematest.EveryKind))
		b.Run(fmt.Sprint("bytes=", size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				text := schema.NewText(content)
				for _, f := range fields {
					if _, err := f.Candidates(text, schema.Options{}); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}

func BenchmarkAssemble(b *testing.B) {
	plan := compile(b, `{"uniqueItems": true, "items": `+flatSchema(5)+`}`)
	for _, rows := range []int{1, 100, 1000} {
		text, list := schema.NewText(strings.Repeat(schematest.EveryKind, rows)), of()
		for answers := newStandIn(b, 1, text, schema.Options{}); len(list.Children) < rows; {
			list.Children = append(list.Children, answers.answer(plan.Root.Item))
		}
		b.Run(fmt.Sprint("rows=", rows), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := plan.Assemble(text, list, schema.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
