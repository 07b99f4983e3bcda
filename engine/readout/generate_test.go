package readout

import (
	"fmt"
	"strings"
	"testing"
)

func written(keywords string) string { return `{"type": "string", "x-generate": true` + keywords + `}` }

func writes(text string) script { return func(string, string) []string { return []string{text} } }

// echo writes what it was asked, which shows what a generated field sees.
func echo(others answers) script {
	return func(_, question string) []string {
		if strings.HasSuffix(question, "note") {
			return []string{question}
		}
		return others[question]
	}
}

func TestGeneration(t *testing.T) {
	stop, length := []string{`"finish_reason":"stop"`}, []string{`"finish_reason":"length"`}
	play(t, wholeText, testLimits, []scene{
		{"ends by itself", written(""), "x", writes("Sorry.\nBye 😀"), `"Sorry.\nBye 😀"`, stop},
		{"just fits", written(`, "maxLength": 3`), "x", writes("𝒳𝒳𝒳"), `"𝒳𝒳𝒳"`, stop},
		{"maxLength", written(`, "maxLength": 3`), "x", writes("𝒳é東京"), `"𝒳é東"`, length},
		{"maxLength within a token", written(`, "maxLength": 2`), "x", writes("the"), `"th"`, length},
		{"x-max-tokens within a character", written(`, "x-max-tokens": 5`), "x", writes("東京"), `"東"`, []string{`"output_tokens":5,"finish_reason":"length"`}},
		{"the limit", written(""), "x", writes(strings.Repeat("7", 99)), `"` + strings.Repeat("7", testLimits.GeneratedTokens) + `"`, length},
		{"minLength", written(`, "minLength": 4, "maxLength": 4`), "x", writes("ok"), `"okxx"`, nil},
		{"pattern", written(`, "pattern": "^[a-z]+-\\d+$"`), "x", writes("ab-12"), `"ab-12"`, stop},
		{"lookahead", written(`, "pattern": "^(?!.*7)\\w{4}$"`), "x", writes("1278"), `"12xx"`, stop},
		{"room is kept for the pattern's end", written(`, "pattern": "!$", "maxLength": 4`), "x", writes("123456!"), `"123!"`, length},
		{"white space does not run on", written(`, "x-max-tokens": 5`), "x", writes("1" + strings.Repeat("\t", 99)), `"1\t\txx"`, length},
		{"nor under a pattern", written(`, "pattern": "^1", "x-max-tokens": 5`), "x", writes("1" + strings.Repeat("\t", 99)), `"1\t\txx"`, length},
		{"unless the pattern wants it", written(`, "pattern": "^1\\t{4}\\d$"`), "x", writes("1\t\t\t\t7"), `"1\t\t\t\t7"`, stop},
		{"no control characters", written(`, "pattern": "^.{3}$"`), "x", writes("1\x1b["), `"1xx"`, stop},
		{"one bad field loses no other", `{"required": ["a"], "properties": {"a": ` + written("") + `, "b": ` + written(`, "minLength": 999`) + `}}`, "x", writes("ok"), `{"a":"ok"}`, nil},
	})
}

func TestGeneratedLists(t *testing.T) {
	list := func(keywords string) string { return `{"x-generate": true, ` + texts + keywords + `}` }
	play(t, wholeText, testLimits, []scene{
		{"ends by itself", list(""), "x", writes("1. Call\n2. Pay"), `["Call","Pay"]`, []string{`^{"":{"mode":"list","answer_confidence":1}`}},
		{"with a pattern", `{"x-generate": true, "items": {"type": "string", "pattern": "\\w$"}}`, "x", writes("1. the end\n2. 7"), `["the end","7"]`, nil},
		{"with an anchored one", `{"x-generate": true, "items": {"type": "string", "pattern": "^\\w+$"}}`, "x", writes("1. the\n2.7"), `["the","7"]`, nil},
		{"capped", list(`, "maxItems": 2`), "x", writes("1. a\n2. b\n3. c"), `["a","b"]`, []string{`"capped":true`}},
		{"does not loop", list(""), "x", writes("1. a\n2. b\n3. a\n4. b"), `["a","b"]`, nil},
		{"minItems", list(`, "minItems": 2`), "x", func(string, string) []string { return []string{"1. a", "1. a\n2. b"} }, `["a","b"]`, nil},
		{"unique", list(`, "minItems": 2, "uniqueItems": true`), "x", writes("1. a\n2. a\n3. b"), `["a","b"]`, nil},
	})
}

func TestGeneratedFieldsSeeTheOtherAnswers(t *testing.T) {
	note := `"note": {"description": "note", "type": "string", "x-generate": true}`
	row := `"rows": {"items": {"required": ["who"], "properties": {"who": {"type": "string"}, ` + note + `}}}`
	var crowd string
	for i := range 100 {
		crowd += fmt.Sprintf(`"f%d": {"title": "%d", "const": %d}, `, i, i+1000, i+1000)
	}
	play(t, wholeText, testLimits, []scene{
		{
			"wherever they stand", `{"properties": {` + note + `, "team": {"enum": ["a", "b"]}, "id": {"type": "string"}, "due": {"format": "date"}, "tags": {` + texts + `}}}`,
			"Order Q7 red blue", echo(answers{"team": {"b"}, "id": {"Q7"}, "tags": {"red", "blue"}}),
			`{"note":"team=b;id=Q7;tags=red, blue;note","team":"b","id":"Q7","tags":["red","blue"]}`, nil,
		},
		{
			"and of their own row only", `{"properties": {"team": {"enum": ["a", "b"]}, ` + row + `}}`, "Ann\nBob", echo(answers{"team": {"a"}, "rows": {"Ann", "Bob"}}),
			`{"team":"a","rows":[{"who":"Ann","note":"team=a;rows who=Ann;Ann/note"},{"who":"Bob","note":"team=a;rows who=Bob;Bob/note"}]}`, nil,
		},
	})
	t.Run("their row before all others", func(t *testing.T) {
		filled, _, err := newActor(t, wholeText, testLimits, func(_, question string) []string {
			if strings.HasSuffix(question, "note") {
				return []string{fmt.Sprint(strings.Contains(question, "who=Annabel Quix;"))}
			}
			return answers{"rows": {"Annabel Quix"}}[question]
		}).fill(t, compile(`{"properties": {`+crowd+row+`}}`), "Annabel Quix")
		if err != nil || filled.Entry("/rows/0/note").Value != `"true"` {
			t.Errorf("the row's answer was not shown: %v", err)
		}
	})
}
