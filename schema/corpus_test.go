package schema_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"deg/schema"
)

const everyKind = `Invoice AB-1234 of Acme GmbH, 5 March 2024, is due 2024-04-01T09:30:00Z or at 14:00+02:00. Pay $1,234.50 for 3
items, 42 boxes, 250 bolts, 100000 nails and 0.5 litres, less (12.00), in 2024; 0 are left and 1 is broken.
Write to ann@example.com, see https://example.com/a?b=c or host.example.org at 10.0.0.1 or 2001:db8::1 within P3D.
Ticket 3f2b8c1e-9a4d-4e6f-8b1a-2c3d4e5f6a7b, colour #a1b2c3, version 1.2.3, phone 5551234567, 東京 😀.`

// needed adds a string for each pattern of a plan to a text.
func needed(plan *schema.Plan, text string) string {
	lines := []string{text}
	for _, f := range plan.Fields() {
		if machine := f.Constraint(); machine != nil {
			example, _ := machine.Completion(machine.Start(), max(f.MinLength, 1), f.MaxLength)
			lines = append(lines, example)
		}
	}
	return strings.Join(lines, "\n")
}

// fillMany fills a schema several times, and fails the test if a successful fill is invalid.
func fillMany(t *testing.T, source []byte, plan *schema.Plan, text *schema.Text, options schema.Options, times int) (valid int, lastErr error) {
	t.Helper()
	check, err := validator(source)
	if err != nil {
		return 0, err
	}
	for seed := range uint64(times) {
		filled, err := plan.Assemble(text, newStandIn(t, seed, text, options).answer(plan.Root), options)
		if filled == nil || !json.Valid(filled.Meta) || !json.Valid(filled.Value) || err != nil && code(err) != schema.Unfillable {
			t.Fatalf("%s: got %+v, %v", source, filled, err)
		}
		if err != nil {
			lastErr = err
		} else if err := validate(check, filled.Value); err != nil {
			t.Errorf("%s\ngave %s\n%v", source, filled.Value, err)
		} else {
			valid++
		}
	}
	return valid, lastErr
}

func TestJSONSchemaBench(t *testing.T) {
	const fills = 5
	total, compiled, alwaysFilled := 0, 0, 0
	for line := range bytes.Lines(outsideData(t, "schemas/jsonschemabench.jsonl")) {
		var record struct {
			ID     string
			Schema json.RawMessage
		}
		if err := json.Unmarshal(line, &record); err != nil {
			t.Fatal(err)
		}
		total++
		plan, err := schema.Compile(record.Schema)
		if err != nil {
			t.Logf("%s is refused: %v", record.ID, err)
			continue
		}
		compiled++
		options := schema.Options{DefaultOffset: "Z"}
		if valid, err := fillMany(t, record.Schema, plan, schema.NewText(needed(plan, everyKind)), options, fills); valid == fills {
			alwaysFilled++
		} else {
			t.Logf("%s is filled %d times of %d: %v", record.ID, valid, fills, err)
		}
	}
	t.Logf("of %d schemas, %d compile and %d give a valid value in all %d fills", total, compiled, alwaysFilled, fills)
	if alwaysFilled*10 < total*9 {
		t.Error("that is under 90%")
	}
}
