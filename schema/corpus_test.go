package schema_test

import (
	"encoding/json"
	"testing"

	"deg/schema"
	"deg/schema/schematest"
)

// fillMany fills a schema several times, and fails the test if a successful fill is invalid.
func fillMany(t *testing.T, source []byte, plan *schema.Plan, text *schema.Text, options schema.Options, times int) (valid int, lastErr error) {
	t.Helper()
	check, err := schematest.Validator(source)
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
		} else if err := check(filled.Value); err != nil {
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
	for _, record := range schematest.Bench(t) {
		total++
		plan, err := schema.Compile(record.Schema)
		if err != nil {
			t.Logf("%s is refused: %v", record.ID, err)
			continue
		}
		compiled++
		options := schema.Options{DefaultOffset: "Z"}
		if valid, err := fillMany(t, record.Schema, plan, schema.NewText(schematest.TextFor(plan)), options, fills); valid == fills {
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
