package readout

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"deg/engine/model/synthetic"
	"deg/engine/prompt"
	"deg/engine/scheduler"
	"deg/engine/tokenizer"
	"deg/schema"
)

func TestWindowsCoverTheText(t *testing.T) {
	dir := t.TempDir()
	must(0, synthetic.Write(dir, synthetic.TinyQwen35EqualHeads))
	composing := must(tokenizer.Load(dir + "/tokenizer.json"))
	defer composing.Close()
	pieces := []string{"word ", "the ", "7", "東京", "😀", "e\u0301", "\u0301", "\u0344", "\x00", "\r\n", " ", `"`, "aGVsbG8"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		format := must(prompt.Load(prompt.Names()[random.IntN(len(prompt.Names()))]))
		format.Reach = 64 + random.IntN(200)
		r := NewReader(must(prompt.New(format, composing)), scheduler.Cost{Token: 1}, 1<<18, testLimits)
		text := ""
		for range random.IntN(12) {
			text += strings.Repeat(pieces[random.IntN(len(pieces))], 1+random.IntN(200))
		}
		j := must(r.Prepare(schema.NewText(text), compile(`{"const": 1}`), schema.Options{}, &Tuning{}))
		read, owned := 0, 0
		for i, w := range j.windows {
			if w.from > read || i > 0 && w.to <= read || w.ownFrom != owned || w.ownFrom < w.from || w.ownTo > w.to ||
				len(w.tokens) > format.Reach || !utf8.ValidString(text[w.from:w.to]) {
				t.Fatalf("%s at reach %d: window %d is %+v after byte %d of %+q", format.Name, format.Reach, i, w, read, text)
			}
			read, owned = w.to, w.ownTo
		}
		if read != len(text) || owned != len(text) {
			t.Fatalf("the windows end at byte %d of %d", read, len(text))
		}
	}
}

// reads is a script that gives only the answers which its window holds.
func reads(candidates ...string) script {
	return func(context, _ string) (found []string) {
		for _, candidate := range candidates {
			if strings.Contains(context, candidate) {
				found = append(found, candidate)
			}
		}
		return found
	}
}

func TestWindowsAreJoined(t *testing.T) {
	filler := strings.Repeat("and é the 😀 ", 60)
	long := filler + "Order AB-1234 is void. " + filler
	start := utf8.RuneCountInString(filler + "Order ")
	void := func(yes string, otherwise ...string) script {
		return func(context, _ string) []string {
			if strings.Contains(context, "void") {
				return []string{yes}
			}
			return otherwise
		}
	}
	var names []string
	for i := range 120 {
		names = append(names, fmt.Sprintf("Ann%03d Lee", i))
	}
	all := `["` + strings.Join(names, `","`) + `"]`
	sentence := "Start " + strings.Repeat("of ", 14) + "end"
	play(t, 128, testLimits, []scene{
		{"span", `{"type": "string"}`, long, reads("AB-1234"), `"AB-1234"`, []string{fmt.Sprintf(`\[%d,%d\]`, start, start+7)}},
		{"one yes outvotes the rest", `{"type": "boolean"}`, long, void("yes", "no"), `true`, nil},
		{"one option outvotes absence", `{"enum": ["a", "b", null]}`, long, void("b", "absent"), `"b"`, nil},
		{"one label is enough", `{"items": {"enum": ["a", "b"]}}`, long, void("b"), `["b"]`, nil},
		{"each row once", `{` + texts + `}`, strings.Join(names, ", "), reads(names...), all, nil},
		{"capped", `{"maxItems": 2, ` + texts + `}`, strings.Join(names, ", "), reads(names...), `["Ann000 Lee","Ann001 Lee"]`, []string{`"capped":true`}},
		{
			"repeats use up no unique rows", `{"uniqueItems": true, "minItems": 2, "maxItems": 2, ` + texts + `}`, strings.Repeat("Ann "+filler, 3) + "Bob",
			reads("Ann", "Bob"), `["Ann","Bob"]`, []string{`^{"":{"mode":"list","answer_confidence":[\d.]+}`},
		},
		{"generated text draws on every window", written(""), long, void("void", "-"), `"void"`, nil},
	})
	// Wherever the overlap falls in a long row, its tail is not a row of its own.
	a := newActor(t, 128, testLimits, func(context, _ string) []string {
		if strings.Contains(context, "Start") {
			return []string{sentence, strings.TrimSpace(context[strings.Index(context, "Start"):])}
		}
		return []string{"end"}
	})
	for before := 70; before < 130; before++ {
		filled, _, err := a.fill(t, compile(`{`+texts+`}`), strings.Repeat("7", before)+" "+sentence+" "+strings.Repeat("7", 200-before))
		if rows := filled.Entries[1:]; err != nil || len(rows) == 0 || len(rows) > 1 && rows[1].Span.Start < rows[0].Span.End {
			t.Errorf("after %d tokens the rows are %s: %v", before, filled.Value, err)
		}
	}
}
