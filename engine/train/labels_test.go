package train

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"deg/engine"
	"deg/engine/readout"
	"deg/engine/records"
	"deg/schema"
	"deg/schema/schematest"
)

func holding(field string) string {
	return `{"type": "object", "required": ["x"], "properties": {"x": ` + field + `}}`
}

func enumOf(count int) string {
	options := make([]string, count)
	for i := range options {
		options[i] = fmt.Sprintf(`"%d"`, i)
	}
	return `{"enum": [` + strings.Join(options, ",") + `]}`
}

const (
	textField, numberField = `{"type": "string"}`, `{"type": "number"}`
	pairField              = `{"type": "object", "required": ["a", "b"], "properties": {"a": {"type": "string"}, "b": {"type": "boolean"}}}`
)

func listOf(item string) string { return `{"type": "array", "items": ` + item + `}` }

// labelCases has a label for each shape of field, with how many questions it answers, or why it matches nothing.
var labelCases = []struct {
	field, text, label string
	questions          int
	miss               string
}{
	{textField, "to ACME, Inc. now", `"acme inc"`, 1, ""},
	{textField, "order 1234", `1234`, 1, ""},
	{textField, "Ada or Bob", `{"any_of": ["Cy", "Bob"]}`, 1, ""},
	{textField, "Adam", `"Ada"`, 0, "is not in the text"},
	{textField, "", `"Ada"`, 0, "is not in the text"},
	{`{"type": ["string", "null"]}`, " \n\t", `null`, 0, ""},
	{`{"type": "boolean"}`, "", `true`, 1, ""},
	{`{"type": "string", "pattern": "^[A-Z]{2}-\\d+$"}`, "AB-12 or CD-34", `"CD-34"`, 1, ""},
	{numberField, "pay $1,234.50", `1234.5`, 1, ""},
	{numberField, "pay 1.250", `1250`, 1, ""},
	{numberField, "pay 12", `13`, 0, "is not in the text"},
	{`{"type": "string", "format": "date"}`, "01/02/2024 or 03/04/2024", `"2024-04-03"`, 1, ""},
	{`{"const": "a"}`, "a", `"a"`, 0, ""},
	{`{"enum": ["a", null]}`, "a", `null`, 1, ""},
	{`{"enum": ["a", "b"]}`, "a", `"c"`, 0, "is not one of the options"},
	{`{"enum": [[1, 2], {"a": 1.5}]}`, "a", `{"a": 1.50}`, 1, ""},
	{enumOf(255), "a", `"254"`, 1, ""},
	{listOf(enumOf(12)), "a", `["1", "2", "3"]`, 1, ""},
	{listOf(enumOf(1)), "a", `[]`, 1, ""},
	{listOf(enumOf(3)), "a", `"1"`, 0, "does not have the field's shape"},
	{listOf(textField), "Bob, Ada and Ada", `["Ada", "Bob", {"any_of": ["Ada"]}]`, 1, ""},
	{listOf(textField), "Ada", `["Ada", "Ada"]`, 0, "is not in the text"},
	{listOf(pairField), "Ada\nBob", `[{"a": "Ada", "b": true}, {"a": "Bob", "b": false}]`, 3, ""},
	{listOf(`{"type": "object", "required": ["a"], "properties": {"a": {"enum": ["tea", "peach"]}}}`), "2 teas, 3 peaches", `[{"a": "tea"}, {"a": "peach"}]`, 3, ""},
	{listOf(`{"anyOf": [` + numberField + `, ` + pairField + `]}`), "Ada, 7", `[{"a": "Ada", "b": true}, 7]`, 6, ""},
	{`{"anyOf": [{"type": "integer", "minimum": 100}, {"type": "number", "maximum": 5}]}`, "2.5 or 200", `2.5`, 2, ""},
	{`{"anyOf": [` + numberField + `, ` + pairField + `]}`, "Ada", `{"a": {"any_of": ["Ada"]}, "b": true}`, 3, ""},
	{`{"anyOf": [{"type": "null"}, ` + pairField + `]}`, "Ada", `null`, 2, ""},
	{`{"type": "array", "prefixItems": [` + textField + `, ` + numberField + `], "items": false, "minItems": 2}`, "Ada 7", `["Ada", 7]`, 2, ""},
	{`{"type": "object", "additionalProperties": ` + numberField + `}`, "tea 2\njam 3", `{"jam": 3, "tea": 2}`, 3, ""},
	{listOf(`{"type": "string", "x-generate": true}`), "a", `["one", "two"]`, 0, ""},
	{`{"type": "string", "x-generate": true}`, "a", `7`, 0, "does not have the field's shape"},
}

func TestLabelsAreFoundOrReported(t *testing.T) {
	source := must(engine.OpenSource(t.Context(), engine.Config{Model: bases[0]}))
	defer source.Close()
	reader := must(source.Reader(surveyLimits))
	for _, c := range labelCases {
		teaching := must(reader.Teach(readout.Labelled{
			Text: schema.NewText(c.text), Plan: must(schema.Compile([]byte(holding(c.field)))), Expect: []byte(`{"x": ` + c.label + `}`),
		}, nil))
		miss := ""
		for _, m := range teaching.Misses {
			miss += m.Reason
		}
		if len(teaching.Asked) != c.questions || miss != c.miss {
			t.Errorf("%s for %.200s in %q answers %d questions with the misses %v, want %d and %q", c.label, c.field, c.text, len(teaching.Asked), teaching.Misses, c.questions, c.miss)
		}
	}
}

func TestEveryShapeOfLabelTrains(t *testing.T) {
	eachBase(t, func(t *testing.T, base string) {
		var all []records.Record
		for i, c := range labelCases {
			all = append(all, record(holding(c.field), c.text, `{"x": `+c.label+`}`))
			all[i].Place = fmt.Sprint("data:", i+1)
		}
		c := brief(t, base, all)
		c.HeldOut = orders(1)
		_, printed := trained(t, c)
		for _, want := range []string{"Labels that match nothing, and are left out: 7\n", `data:4: "/x": the label "Ada" is not in the text`} {
			if !strings.Contains(printed, want) {
				t.Errorf("there is no %q in\n%s", want, printed)
			}
		}
	})
}

func TestBadDataIsRefusedWithItsPlace(t *testing.T) {
	soft := record(holding(enumOf(2)), "a", `{"x": "1"}`)
	soft.Soft = []byte(`{"x": [0.5, 0.5]}`)
	for want, r := range map[string]records.Record{
		"record r: schema":            record(`{"type": "colour"}`, "a", `{}`),
		"record r: soft must map":     soft,
		"record r: the context has":   record(holding(textField), strings.Repeat("~ ", 70_000), `{"x": "~"}`),
		"no record has a label to le": record(holding(textField), "a", `{"x": "b"}`),
	} {
		if _, err := Run(t.Context(), brief(t, bases[0], []records.Record{r})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A model's own answers to invented schemas are labels of every shape, here in texts of several windows.
func TestInventedRecordsTrain(t *testing.T) {
	c := brief(t, bases[0], nil)
	c.Engine.Format = filepath.Join(t.TempDir(), "format.json")
	must(0, os.WriteFile(c.Engine.Format, []byte(`{"extends": "smollm2", "reach": 64}`), 0o600))
	c.Engine.Limits = engine.Limits{Rows: 3, GeneratedTokens: 4}
	e := must(engine.Open(t.Context(), c.Engine))
	defer e.Close()
	for seed := range uint64(40) {
		source, context, _ := schematest.Invent(seed)
		plan, err := schema.Compile(source)
		if err != nil {
			continue
		}
		text := must(schema.ParseText(context)).String()
		text = strings.ToValidUTF8(text[:min(len(text), 120)], "")
		if reply, err := e.Fill(t.Context(), engine.Request{Text: schema.NewText(text), Plan: plan}); err == nil {
			c.Records = append(c.Records, record(string(source), text, string(reply.Value)))
		}
	}
	c.HeldOut = orders(1)
	if trained(t, c); len(c.Records) < 15 {
		t.Errorf("%d records are too few for the test to mean much", len(c.Records))
	}
}

func TestLessonsOfOneTextShareItsReading(t *testing.T) {
	var text string
	var items []string
	for i := range 40 {
		item := fmt.Sprintf("%d ~~~~~~~~~~~~~~~~~~~~ a", i)
		text, items = text+item+"\n", append(items, `{"a": "`+item+`", "b": true}`)
	}
	c := brief(t, bases[0], []records.Record{record(holding(listOf(pairField)), text, `{"x": [`+strings.Join(items, ",")+`]}`)})
	c.General = true
	r := must(prepare(t.Context(), c))
	report, _ := trained(t, c)
	size := r.data.train[0].heads
	if lessons := size.contextTokens / size.context; lessons < 3 || report.Speed.Tokens > 2*size.context+size.branchTokens {
		t.Errorf("%d lessons of %+v read %d tokens", lessons, size, report.Speed.Tokens)
	}
}
