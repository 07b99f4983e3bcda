package schematest

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"deg/schema"
)

// EveryKind holds a value of each kind that can be copied.
const EveryKind = `Invoice AB-1234 of Acme GmbH, 5 March 2024, is due 2024-04-01T09:30:00Z or at 14:00+02:00. Pay $1,234.50 for 3
items, 42 boxes, 250 bolts, 100000 nails and 0.5 litres, less (12.00), in 2024; 0 are left and 1 is broken.
Write to ann@example.com, see https://example.com/a?b=c or host.example.org at 10.0.0.1 or 2001:db8::1 within P3D.
Ticket 3f2b8c1e-9a4d-4e6f-8b1a-2c3d4e5f6a7b, colour #a1b2c3, version 1.2.3, phone 5551234567, 東京 😀.`

// TextFor is EveryKind with a string for each pattern of a plan.
func TextFor(plan *schema.Plan) string {
	lines := []string{EveryKind}
	for _, f := range plan.Fields() {
		if machine := f.Constraint(); machine != nil {
			example, _ := machine.Completion(machine.Start(), max(f.MinLength, 1), f.MaxLength)
			lines = append(lines, example)
		}
	}
	return strings.Join(lines, "\n")
}

// readFile takes a path from the project's root, whichever package is being tested.
func readFile(path string) ([]byte, error) {
	_, here, _, _ := runtime.Caller(0)
	return os.ReadFile(filepath.Join(filepath.Dir(here), "..", "..", path))
}

// Exports gives the schemas that pydantic and zod exported, by name.
func Exports(t testing.TB) map[string]json.RawMessage {
	schemas := map[string]json.RawMessage{}
	for _, library := range []string{"pydantic", "zod"} {
		content, err := readFile("schema/testdata/exports/" + library + ".json")
		if err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(content, &schemas); err != nil {
			t.Fatal(err)
		}
	}
	return schemas
}

// Record is one schema of a data set.
type Record struct {
	ID     string
	Schema json.RawMessage
}

// Bench reads a sample of JSONSchemaBench, which is not part of the project, or skips the test.
func Bench(t testing.TB) (records []Record) {
	content, err := readFile("../shared/data/schemas/jsonschemabench.jsonl")
	if err != nil {
		t.Skip("the outside data set jsonschemabench.jsonl is not here")
	}
	for line := range bytes.Lines(content) {
		var record Record
		if err := json.Unmarshal(line, &record); err != nil {
			t.Fatal(err)
		}
		records = append(records, record)
	}
	return records
}
