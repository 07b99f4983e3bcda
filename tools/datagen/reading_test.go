package datagen

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"deg/schema"
	"deg/schema/schematest"
	"deg/tools/datagen/teacher"
)

const readingText = "Acme  Ltd billed -5 and 5.30 on 03/04/2024, then $3M on 9 May 2012. 東京タワー is red. Size: 14."

func labelFor(property string) *label {
	return &label{field: must(schema.Compile([]byte(`{"properties":{"f":` + property + `},"required":["f"]}`))).Root.Fields[0]}
}

var readings = []struct{ property, said, want string }{
	{`{"type":"string"}`, `"Acme Ltd"`, `"Acme  Ltd"`},
	{`{"type":"string"}`, `"acme ltd"`, "not_verbatim"},
	{`{"type":"string"}`, `"Acm"`, "not_verbatim"},
	{`{"type":"string"}`, `" "`, "not_verbatim"},
	{`{"type":"string"}`, `"東京"`, `"東京"`},
	{`{"type":"string"}`, `null`, "required_but_absent"},
	{`{"type":"string","maxLength":3}`, `"Acme"`, "invalid_value"},
	{`{"type":"number"}`, `"$3M"`, `3000000`},
	{`{"type":"number"}`, `"3M"`, `3000000`},
	{`{"type":"number"}`, `"3000000"`, `3000000`},
	{`{"type":"number"}`, `"Size: 14."`, `14`},
	{`{"type":"number"}`, `"12"`, "not_verbatim"},
	{`{"type":"number"}`, `"5"`, "invalid_value"},
	{`{"type":"number"}`, `"-5 and 5.30"`, "invalid_value"},
	{`{"type":"string","format":"date"}`, `"on 9 May 2012"`, `"2012-05-09"`},
	{`{"type":"string","format":"date"}`, `"03/04/2024"`, "ambiguous_value"},
	{`{"enum":[1,"1",null]}`, `"1"`, `"1"`},
	{`{"enum":["a","b"]}`, `"c"`, "malformed_reply"},
	{`{"type":["boolean","null"]}`, `null`, `null`},
	{`{"type":"integer","minimum":1,"maximum":5}`, `4.0`, `4`},
	{`{"type":"array","items":{"enum":["a","b","c"]}}`, `["c","a","c"]`, `["a","c"]`},
	{`{"type":"array","items":{"type":"string"},"maxItems":1}`, `["Acme","red"]`, "invalid_value"},
	{`{"type":"array","items":{"type":"string"}}`, `["Acme",null]`, "invalid_value"},
	{`{"prefixItems":[{"type":"string"},{"type":"integer"}]}`, `{"2":"14","1":"red"}`, `["red",14]`},
	{`{"type":"object","additionalProperties":{"type":"integer"}}`, `[{"key":"Size","value":"14"}]`, `{"Size":14}`},
	{`{"anyOf":[{"type":"boolean"},{"type":"string","format":"date"}]}`, `"9 May 2012"`, `"2012-05-09"`},
}

func TestReading(t *testing.T) {
	for _, c := range readings {
		l := labelFor(c.property)
		err := l.set(reader{text: schema.NewText(readingText)}, []byte(c.said))
		got := string(l.gold)
		if reason, ok := errors.AsType[teacher.Reason](err); ok {
			got = string(reason)
		}
		if got != c.want {
			t.Errorf("%s for %s gives %s (%v), want %s", c.said, c.property, got, err, c.want)
		}
		asked := must(schematest.Validator(teacher.JSON(replyShape(l.field, rand.New(rand.NewPCG(1, 1))))))
		if refusal := asked([]byte(c.said)); err == nil && refusal != nil {
			t.Errorf("the reply's schema for %s refuses %s: %v", c.property, c.said, refusal)
		}
	}
}

func TestGapsWithinRowsAreRechecked(t *testing.T) {
	l := labelFor(`{"type":"array","items":{"properties":{"who":{"type":"string"},"size":{"type":["integer","null"]},"tags":{"type":"array","items":{"type":"string"}}},"required":["who","size","tags"]}}`)
	must(0, l.set(reader{text: schema.NewText(readingText)}, []byte(`[{"who":"Acme","size":"14","tags":[]},{"who":"Ltd","size":null,"tags":["red"]}]`)))
	var places []string
	for _, gap := range l.gaps {
		places = append(places, gap.Pointer)
	}
	if got := strings.Join(places, " "); got != "/0/tags /1/size" || l.empty() {
		t.Errorf("the gaps are %q", got)
	}
}

// Whatever a teacher writes, a label that is kept is valid by an independent validator.
func FuzzReading(f *testing.F) {
	for i, c := range readings {
		f.Add(uint8(i), c.said)
	}
	f.Fuzz(func(t *testing.T, i uint8, said string) {
		property := readings[int(i)%len(readings)].property
		l := labelFor(property)
		if err := l.set(reader{text: schema.NewText(readingText)}, []byte(said)); err != nil {
			if !isVerdict(err) {
				t.Fatalf("%v would end the run", err)
			}
		} else if err := must(schematest.Validator([]byte(property)))(l.gold); err != nil {
			t.Fatalf("%s gives %s: %v", said, l.gold, err)
		}
	})
}
