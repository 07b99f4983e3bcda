package score

import (
	"fmt"
	"math"
	"testing"

	"deg/engine/records"
)

const testSchema = `{"type":"object","additionalProperties":false,"$defs":{"flag":{"type":"boolean"}},"properties":{
	"kind":{"enum":["a-b","ab",null]}, "flag":{"anyOf":[{"$ref":"#/$defs/flag"},{"type":"null"}]},
	"level":{"type":"integer","minimum":0,"maximum":10}, "count":{"type":"integer","minimum":0,"maximum":11},
	"name":{"type":["string","null"]}, "total":{"type":"number"}, "reply":{"type":"string","x-generate":true},
	"tags":{"type":"array","items":{"type":"string"}}, "rows":{"type":"array","items":{"type":"object"}},
	"inner":{"type":"object","properties":{"flag":{"type":"boolean"},"name":{"type":"string"}}}}}`

func TestScore(t *testing.T) {
	for _, c := range []struct {
		name, expect, output string
		overlap              bool
		want                 float64
	}{
		{"accuracy", `{"kind":"ab","flag":true,"level":3}`, `{"kind":"ab","flag":false,"level":3.0}`, false, 200.0 / 3},
		{"enums are exact", `{"kind":"ab"}`, `{"kind":"a-b"}`, false, 0},
		{"a decided null counts", `{"kind":null,"flag":true}`, `{"kind":null,"flag":null}`, false, 50},
		{"11 levels are decided", `{"level":3,"name":"x","total":1}`, `{"level":3,"name":"y","total":2}`, false, 50},
		{"12 levels are copied", `{"count":3,"name":"x","total":1}`, `{"count":3,"name":"y","total":2}`, false, 100.0 / 3},
		{"case, punctuation and spacing", `{"name":"S.H.H. Motor,\nBhd"}`, `{"name":"shh motor BHD."}`, false, 100},
		{"numbers by value", `{"total":20.0}`, `{"total":2e1}`, false, 100},
		{"long numbers are exact", `{"total":12345678901234567891}`, `{"total":12345678901234567892}`, false, 0},
		{"any of some objects", `{"inner":{"any_of":[{"name":"x"},{"name":"y"}]}}`, `{"inner":{"name":"y"}}`, false, 100},
		{"a right null earns nothing", `{"name":null,"total":2}`, `{"name":null,"total":3}`, false, 0},
		{"a needless value costs precision", `{"name":null,"total":2}`, `{"name":"x","total":2}`, false, 200.0 / 3},
		{"a missed value costs recall", `{"name":"x","total":2}`, `{"name":null,"total":2}`, false, 200.0 / 3},
		{"any of", `{"name":{"any_of":["Nevada","State of Nevada"]}}`, `{"name":"state of nevada"}`, false, 100},
		{"no overlap unless asked", `{"name":{"any_of":["the red fox"]}}`, `{"name":"fox"}`, false, 0},
		{"overlap with the best answer", `{"name":{"any_of":["dog","the red fox"]}}`, `{"name":"a fox"}`, true, 200.0 / 3},
		{"items count singly", `{"tags":["a","b","c"]}`, `{"tags":["c","c","a","d"]}`, false, 400.0 / 7},
		{"rows are whole and unordered", `{"rows":[{"n":1,"o":["x","y"]},{"n":2,"o":[]}]}`,
			`{"rows":[{"n":2,"o":["x"]},{"o":["Y","x"],"n":1.0}]}`, false, 50},
		{"objects are scored by field", `{"inner":{"flag":true,"name":"x"}}`, `{"inner":{"flag":true,"name":"y"}}`, false, 50},
		{"generated text is left out", `{"reply":{"references":["hi"]},"flag":true}`, `{"reply":"no","flag":true}`, false, 100},
		{"against the schema", `{"kind":null,"name":"x"}`, `{"kind":null,"name":"x","other":1}`, false, 0},
		{"cut short", `{"kind":null,"name":"x"}`, `{"kind":null,"name":"x"`, false, 0},
		{"no output", `{"kind":null}`, ``, false, 0},
	} {
		sheet, record := Sheet{Overlap: []string{"true"}}, records.Record{Source: fmt.Sprint(c.overlap), Schema: []byte(testSchema), Expect: []byte(c.expect)}
		if err := sheet.Add(record, []byte(c.output), nil); err != nil {
			t.Fatal(err)
		}
		if got := sheet.Summary().Score.Value; math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: score %.2f, want %.2f (%+v)", c.name, got, c.want, sheet.Graded)
		}
	}
}

func TestInvalidOutputStillCountsItsGold(t *testing.T) {
	var sheet Sheet
	record := records.Record{Schema: []byte(testSchema), Expect: []byte(`{"flag":true,"tags":["a","b"]}`)}
	for _, output := range []string{string(record.Expect), `{"flag":"yes","tags":["a","b"]}`} {
		if err := sheet.Add(record, []byte(output), nil); err != nil {
			t.Fatal(err)
		}
	}
	if got := sheet.Summary().Pooled; got.Invalid != 1 || got.DecisionAccuracy.Value != 50 || math.Abs(got.F1.Value-200.0/3) > 1e-9 {
		t.Errorf("got %+v, want one invalid, an accuracy of 50 and an F1 of 66.7", got)
	}
}
