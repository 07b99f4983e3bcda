package readout

import (
	"encoding/json"
	"strings"
	"testing"
)

type answers = map[string][]string

const (
	wholeText = 1 << 17 // a reach that needs no windows
	texts     = `"type": "array", "items": {"type": "string"}`
	lineItems = `{"type": "array", "items": {"required": ["item", "price"], "properties": {
		"item": {"type": "string"}, "price": {"type": "number"}, "gift": {"type": "boolean"}, "note": {"type": "string"}}}}`
)

func TestDecisions(t *testing.T) {
	const labels = `"items": {"enum": ["a", "b", "c"]}`
	play(t, wholeText, testLimits, []scene{
		{"choice", `{"enum": ["refund request", "refund", "sales"]}`, "x", says(answers{"it": {"refund"}}), `"refund"`, []string{`"answer_confidence":(1|0\.99)`}},
		{
			"options described alike", `{"oneOf": [{"const": "a", "description": "same"}, {"const": "b", "description": "same"}]}`, "x",
			says(answers{"it": {"b: same"}}), `"b"`, nil,
		},
		{"yes", `{"type": "boolean"}`, "x", says(answers{"it": {"yes"}}), `true`, nil},
		{"no", `{"type": "boolean"}`, "x", says(answers{"it": {"no"}}), `false`, nil},
		{"score", `{"type": "integer", "minimum": 0, "maximum": 10}`, "x", says(answers{"it": {"10"}}), `10`, nil},
		{"absent choice", `{"enum": ["a", "b", null]}`, "x", says(answers{"it": {"absent"}}), `null`, []string{`"null":(1|0\.99)`, "not_in_text"}},
		{"absent boolean", `{"properties": {"a": {"type": "boolean"}}}`, "x", says(answers{"a": {"absent"}}), `{}`, []string{"not_in_text"}},
		{"labels", `{` + labels + `}`, "x", says(answers{"it": {"c", "a"}}), `["a","c"]`, []string{`"a":0\.99\d*,"b":0,"c":0\.99`}},
		{"no labels", `{` + labels + `}`, "x", says(nil), `[]`, nil},
		{"too many labels", `{"maxItems": 1, ` + labels + `}`, "x", says(answers{"it": {"c", "b"}}), `["b"]`, []string{`"capped":true`}},
		{"too few labels", `{"minItems": 2, ` + labels + `}`, "x", says(answers{"it": {"c"}}), `["a","c"]`, nil},
	})
}

func TestAbsence(t *testing.T) {
	const date = `{"type": ["string", "null"], "format": "date"}`
	const address = `{"properties": {"to": {"type": ["object", "null"], "required": ["city"], "properties": {"city": {"type": "string", "description": "city"}}}}}`
	const flags = `{"properties": {"car": {"type": ["object", "null"], "required": ["red"], "properties": {"red": {"type": "boolean", "description": "red"}}}}}`
	play(t, wholeText, testLimits, []scene{
		{
			"a missing date does not take another", `{"properties": {"issued": ` + date + `, "due": ` + date + `}}`, "Issued 5 March 2024.",
			says(answers{"issued": {"5 March 2024"}}), `{"issued":"2024-03-05","due":null}`, []string{`"/due":{[^}]*not_in_text`},
		},
		{"optional is left out", `{"properties": {"a": {"type": "string"}}}`, "some words", says(nil), `{}`, []string{"not_in_text"}},
		{"required is marked", `{"type": "integer"}`, "room 12", says(nil), `12`, []string{`"answer_confidence":0[,.]`, `"likely_absent":true`}},
		{"object is there", address, "Send it to Oslo now", says(answers{"city": {"Oslo"}}), `{"to":{"city":"Oslo"}}`, nil},
		{"object is not", address, "Send it now", says(nil), `{"to":null}`, []string{`"/to":{[^}]*not_in_text`}},
		{"decided object is mentioned", flags, "a red Fiat", says(answers{"car": {"Fiat"}, "red": {"yes"}}), `{"car":{"red":true}}`, nil},
		{
			"an absent member does not take the decided ones along", strings.Replace(flags, `"red": {`, `"plate": {"type": "string"}, "red": {`, 1),
			"a red Fiat", says(answers{"car": {"Fiat"}, "red": {"yes"}}), `{"car":{"red":true}}`, nil,
		},
		{"decided object is not", flags, "a red hat", says(answers{"red": {"yes"}}), `{"car":null}`, nil},
	})
}

func TestUnions(t *testing.T) {
	union := func(first string) string {
		return `{"anyOf": [{"title": "first", "description": "first", ` + first + `}, {"title": "second", "description": "second", "type": "string", "minLength": 2}]}`
	}
	first := says(answers{"it": {"first"}, "first": {"12"}, "second": {"soon"}})
	play(t, wholeText, testLimits, []scene{
		{"first", union(`"type": "integer"`), "soon 7 or 12", first, `12`, []string{`"variant":"first"`}},
		{"second", union(`"type": "integer"`), "soon 12", says(answers{"it": {"second"}, "second": {"soon"}}), `"soon"`, nil},
		{"no number", union(`"type": "integer"`), "pay soon", first, `"soon"`, []string{`"first":0,`}},
		{"no member", union(`"required": ["n"], "properties": {"n": {"type": "integer"}}`), "pay soon", first, `"soon"`, nil},
		{"no position", union(`"minItems": 1, "prefixItems": [{"type": "integer"}]`), "pay soon", first, `"soon"`, nil},
		{"no match", union(`"type": "string", "pattern": "^https:"`), "pay soon", first, `"soon"`, nil},
		{
			"no variant of a member", union(`"required": ["n"], "properties": {"n": {"anyOf": [{"type": "integer"}, {"format": "date"}]}}`),
			"pay soon", first, `"soon"`, nil,
		},
		{
			"no number in this row", `{"items": {"required": ["who", "when"], "properties": {"who": {"type": "string"}, "when": ` + union(`"type": "integer"`) + `}}}`,
			"Ann 12\nBob soon", says(answers{"it": {"Ann", "Bob"}, "Ann/when": {"first"}, "Bob/when": {"first"}, "Ann/first": {"12"}, "Bob/second": {"soon"}}),
			`[{"who":"Ann","when":12},{"who":"Bob","when":"soon"}]`, nil,
		},
	})
}

func TestLists(t *testing.T) {
	const people = "Zoe met Bob Lee, then Ann, and Zoe left"
	names := says(answers{"it": {"Ann", "Bob Lee", "Zoe"}})
	// Any price would do for any row, so only the row's place in the text can tell.
	receipt := func(_, question string) []string {
		item, asked, _ := strings.Cut(question, "/")
		gift := map[bool]string{true: "yes", false: "no"}[item == "lamp"]
		return answers{"": {"lamp", "cable"}, "price": {"19.50", "4.25", "3.75"}, "note": {"blue"}, "gift": {gift}}[asked]
	}
	const rows = `[{"item":"cable","price":4.25,"gift":false},{"item":"lamp","price":19.50,"gift":true,"note":"blue"},{"item":"cable","price":3.75,"gift":false}]`
	play(t, wholeText, testLimits, []scene{
		{"in order with repeats", `{` + texts + `}`, people, names, `["Zoe","Bob Lee","Ann","Zoe"]`, []string{`"/0":{[^}]*\[0,3\]`, `"/3":{[^}]*\[31,34\]`}},
		{"unique", `{"uniqueItems": true, ` + texts + `}`, people, names, `["Zoe","Bob Lee","Ann"]`, nil},
		{"capped", `{"maxItems": 3, ` + texts + `}`, people, names, `["Zoe","Bob Lee","Ann"]`, []string{`"capped":true`}},
		{"full but not capped", `{"maxItems": 4, ` + texts + `}`, people, names, `["Zoe","Bob Lee","Ann","Zoe"]`, []string{`^{"":{"mode":"list","answer_confidence":[\d.]+}`}},
		{"none", `{` + texts + `}`, people, says(nil), `[]`, nil},
		{"made up to minItems", `{"minItems": 2, "items": {"type": "integer"}}`, "5 and 7", says(answers{"it": {"7"}}), `[5,7]`, []string{`"/0":{[^}]*likely_absent`}},
		{"short of minItems", `{"minItems": 3, "items": {"type": "integer"}}`, "5 and 7", says(answers{"it": {"7"}}), `minItems`, nil},
		{"numbers", `{"items": {"type": "number"}}`, "9.5, 12 or 1, 120, 12", says(answers{"it": {"1", "12", "9.5"}}), `[9.5,12,1,12]`, nil},
		{"rows on lines", lineItems, "Shop 7\ncable 4.25\nblue lamp 19.50\n3.75 for a cable\n", receipt, rows, nil},
		{"rows in JSON", lineItems, `["cable 4.25", "blue lamp 19.50", "3.75 for a cable"]`, receipt, rows, []string{`"/2/price":{[^}]*"source":"/2"`}},
		{"records in JSON", lineItems, `[{"price": 4.25, "item": "cable"}, {"price": 19.50, "item": "lamp", "is": "blue"}, {"price": 3.75, "item": "cable"}]`, receipt, rows, nil},
		{"records in paragraphs", lineItems, "4.25\ncable\n\n19.50\nlamp\nblue\n\n3.75\ncable", receipt, rows, nil},
		{"records with labels", lineItems, "Cost: 4.25\nWhat: cable\nCost: 19.50\nWhat: lamp\nIs: blue\nCost: 3.75\nWhat: cable", receipt, rows, nil},
		{"records with details below", lineItems, "Shop 7\ncable\n4.25\nlamp\nblue 19.50\ncable\n3.75", receipt, rows, nil},
		{
			"no required member", `{"items": {"properties": {"name": {"type": "string"}, "n": {"type": "integer"}}}}`, "nuts 4\nbolts 7",
			says(answers{"it": {"nuts", "bolts"}, "nuts/n": {"4"}, "bolts/n": {"7"}}), `[{"name":"nuts","n":4},{"name":"bolts","n":7}]`, nil,
		},
		{
			"lists in a list", `{"items": {"items": {"type": "integer"}}}`, "1 2\n3 4",
			says(answers{"it": {"1", "3"}, "1/it": {"1", "2"}, "3/it": {"3", "4"}}), `[[1,2],[3,4]]`, nil,
		},
		{
			"an article counts its row", `{"items": {"required": ["n", "kind"], "properties": {"n": {"type": "integer", "minimum": 1}, "kind": {"enum": ["tea", "bun"]}}}}`,
			"a large tea and two buns", says(answers{"it": {"tea", "buns"}, "tea/n": {"1"}, "tea/kind": {"tea"}, "buns/n": {"two"}, "buns/kind": {"bun"}}),
			`[{"n":1,"kind":"tea"},{"n":2,"kind":"bun"}]`, []string{`"/0/n":{[^}]*"raw":"a"`},
		},
		{"an article is no number elsewhere", `{"type": "integer", "minimum": 1}`, "a large tea", says(answers{"it": {"1"}}), `holds no value`, nil},
		{"row without a price", lineItems, "cable\nlamp 19.50", receipt, `[{"item":"lamp","price":19.50,"gift":true}]`, []string{`"dropped":1`}},
		{
			"free keys", `{"additionalProperties": {"type": "integer"}}`, "nuts 4\nbolts 7", says(answers{"it": {"nuts", "bolts"}}),
			`{"nuts":4,"bolts":7}`, []string{`"/bolts":{[^}]*"key_span":\[7,12\]`},
		},
		{
			"lists in rows", `{"items": {"required": ["dish", "with"], "properties": {"dish": {"type": "string"}, "with": {` + texts + `}}}}`,
			"pizza with ham and egg\nsalad with egg", says(answers{"it": {"pizza", "salad"}, "pizza/with": {"ham", "egg"}, "salad/with": {"ham", "egg"}}),
			`[{"dish":"pizza","with":["ham","egg"]},{"dish":"salad","with":["egg"]}]`, nil,
		},
	})
	two := testLimits
	two.Rows = 2
	play(t, wholeText, two, []scene{{"capped by the limit", `{` + texts + `}`, "Zoe, Ann, Zoe", names, `["Zoe","Ann"]`, []string{`"capped":true`}}})
}

func TestAnyWordsCanBeCopied(t *testing.T) {
	var scenes []scene
	for _, c := range []struct{ before, value, after string }{
		{"😀 ", "cafe\u0301 東京", " x"}, {"a\x00", "b\x00c", "\r\nd"}, {"これは", "東京", "です"}, {"Order:\r\n", "AB-1234", "\n"}, {"a\t", "two\nlines", "\tb"},
		{"", "Thanks!", ""}, {"", "+49 30 1234", ""}, {"", "#general", ""}, {"say ", `"hi" \ bye`, ""}, {"", "👩\u200d👩\u200d👧", "😀"},
		{"x ", strings.Repeat("a long ", 20) + "span", " y"},
	} {
		whole, script, want := c.before+c.value+c.after, says(answers{"it": {c.value}}), string(must(json.Marshal(c.value)))
		inJSON := says(answers{"it": {want[1 : len(want)-1]}})
		scenes = append(scenes, scene{c.value, `{"type": "string"}`, whole, script, want, nil},
			scene{c.value + " in JSON", `{"type": "string"}`, `{"a": ` + string(must(json.Marshal(whole))) + `, "b": 1}`, inJSON, want, []string{`"source":"/a"`}})
	}
	play(t, wholeText, testLimits, append(scenes,
		scene{"keys are not", `{"type": ["string", "null"]}`, `{"key": "value"}`, says(answers{"it": {"key"}}), `null`, nil},
		scene{"pieces of words are not", `{"type": ["string", "null"]}`, "refunded 12.50 cafe\u0301", says(answers{"it": {"refund", "12", "cafe"}}), `null`, nil},
		scene{"half a flag is not", `{"type": ["string", "null"]}`, "🇩🇪🇫🇷", says(answers{"it": {"🇩", "🇪🇫"}}), `null`, nil},
	))
}

func TestQuestionsAreNotComputedAgainForEachRow(t *testing.T) {
	a := newActor(t, wholeText, testLimits, says(answers{"numbers": {"1", "22", "333"}, "names": {"Bob Lee", "Ann"}, "id": {"AB-1234"}}))
	_, tokens, err := a.fill(t, compile(`{"properties": {"numbers": {"items": {"type": "integer"}}, "names": {`+texts+`}, "id": {"type": "string"}}}`),
		"1 22 333 22 1 AB-1234 Bob Lee and Ann")
	// Only the tokens of a row that has won are fed again, for the next row to see.
	if err != nil || a.rows > tokens.Read*5/4 {
		t.Errorf("%d tokens were computed for %d read: %v", a.rows, tokens.Read, err)
	}
}
