package schema_test

import (
	"testing"

	"deg/schema"
	"deg/schema/schematest"
)

func TestNoFilledValueIsInvalid(t *testing.T) {
	const schemas, fills = 3000, 3
	valid := 0
	for seed := range uint64(schemas) {
		source, context, options := schematest.Invent(seed)
		plan, err := schema.Compile(source)
		if err != nil {
			continue
		}
		text, err := schema.ParseText(context)
		if err != nil {
			t.Fatal(err)
		}
		filled, _ := fillMany(t, source, plan, text, parseOptions(t, string(options)), fills)
		valid += filled
	}
	t.Logf("%d valid values from %d schemas", valid, schemas)
	if valid < schemas*fills/3 {
		t.Error("too few values were filled for the test to mean much")
	}
}
