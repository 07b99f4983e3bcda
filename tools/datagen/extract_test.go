package datagen

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"deg/tools/datagen/teacher"
)

const invoiceValue = `{"number": "INV-2041", "seller": "Harbour Supplies", "date": "2024-03-05", "buyer": null, "due": null,
	"lines": [{"item": "Rope", "price": 12.5}, {"item": "Tar", "price": 1204}]}`

func TestExtractKeepsAgreedFields(t *testing.T) {
	for name, c := range map[string]struct {
		script func(call) any
		lost   []string
		reason teacher.Reason
	}{
		"all agree": {},
		"other spellings and another order": {script: amending("second fill", jsonObject{
			"seller": "Harbour\nSupplies,", "date": "2024-03-05", "lines": []jsonObject{{"item": "Tar", "price": 1204}, {"item": "Rope", "price": "12.50"}},
		})},
		"another span":        {amending("second fill", jsonObject{"seller": "Harbour"}), []string{"seller"}, fillsDisagree},
		"a null and a value":  {amending("second fill", jsonObject{"buyer": "Rope"}), []string{"buyer"}, fillsDisagree},
		"a missing row":       {amending("second fill", jsonObject{"lines": []jsonObject{{"item": "Rope", "price": "$12.50"}}}), []string{"lines"}, fillsDisagree},
		"an agreed invention": {amending("fill", jsonObject{"seller": "Harbor Supplies", "date": "2024-03-06"}), []string{"seller", "date"}, notVerbatim},
		"a wrong type":        {amending("fill", jsonObject{"lines": "Rope"}), []string{"lines"}, teacher.Malformed},
		"refuted nulls":       {on("recheck", jsonObject{"q1": true, "q2": true}), []string{"buyer", "due"}, nullRefuted},
		"unusable drafts": {amending("schema", jsonObject{"unanswerable": []any{field("seller", "text"), field("due", "colour")}}),
			[]string{"buyer", "due"}, badDraft},
	} {
		t.Run(name, func(t *testing.T) {
			m, _, all := finish(t, newScripted(t, c.script).config(t, "extract", 1, invoice))
			want := decoded([]byte(invoiceValue))
			for _, name := range c.lost {
				delete(want, name)
			}
			if len(all) != 1 || !reflect.DeepEqual(decoded(all[0].Expect), want) || m.DroppedFields[c.reason] != len(c.lost) {
				t.Fatalf("got %s and %+v", teacher.JSON(all), m)
			}
			if all[0].License != "CC0-1.0" || all[0].URL != "https://example.com/texts" || m.Licenses["CC0-1.0"] != 1 {
				t.Errorf("the licence or URL is lost: %+v", all[0])
			}
		})
	}
}

func TestExtractDrops(t *testing.T) {
	for name, c := range map[string]struct {
		script func(call) any
		want   teacher.Reason
	}{
		"no schema":                  {on("schema", jsonObject{}), badDraft},
		"a missing key is no null":   {on("second fill", jsonObject{}), noAgreedField},
		"nothing but nulls":          {amending("schema", jsonObject{"answerable": nil}), noAgreedField},
		"a check that skips a field": {on("recheck", jsonObject{"q1": false}), teacher.Malformed},
	} {
		if m, _, _ := finish(t, newScripted(t, c.script).config(t, "extract", 1, invoice)); m.Dropped[c.want] != 1 {
			t.Errorf("%s: dropped %v, want %s", name, m.Examples, c.want)
		}
	}
}

func TestFillsAreIndependent(t *testing.T) {
	s := newScripted(t, nil)
	finish(t, s.config(t, "extract", 1, invoice))
	first, second := s.seen("fill")[0], s.seen("second fill")[0]
	order := func(c call) string { return c.Body[strings.LastIndex(c.Body, `"required":`):][:60] }
	if first.Model == second.Model || order(first) == order(second) || strings.Count(second.Body, "INV-2041") != 1 {
		t.Errorf("the fills are\n%s\n%s", first.Body, second.Body)
	}
}

const ownSchema = `{"type":"object","properties":{"action":{"enum":["pay","ship"]},"number":{"type":"string","pattern":"^INV-\\d+$"},` +
	`"seller":{"type":"string"},"buyer":{"type":"string"},"note":{"type":"string","x-generate":true}},"required":["action","number"]}`

func TestOwnSchema(t *testing.T) {
	voting := func(pay float64) func(call) any {
		return on("systemone", whole(200, fmt.Sprintf(`{"answers":{"vote":{"noul":%.2f,"probabilities":{"pay":%.2f,"ship":%.2f}}}}`, 1-pay, pay, 1-pay)))
	}
	for name, c := range map[string]struct {
		script       func(call) any
		expect, soft string
	}{
		"all agree":             {nil, `{"action":"pay","number":"INV-2041","seller":"Harbour Supplies","buyer":null}`, ""},
		"another decision":      {amending("second fill", jsonObject{"action": "ship"}), `{"number":"INV-2041","seller":"Harbour Supplies","buyer":null}`, ""},
		"a required null":       {amending("fill", jsonObject{"number": nil}), `{"action":"pay","seller":"Harbour Supplies","buyer":null}`, ""},
		"a value off a pattern": {amending("fill", jsonObject{"number": "2041"}), `{"action":"pay","seller":"Harbour Supplies","buyer":null}`, ""},
		"a voter that agrees":   {voting(0.75), `{"action":"pay","number":"INV-2041","seller":"Harbour Supplies","buyer":null}`, `{"action":{"pay":0.75,"ship":0.25}}`},
		"a voter that objects":  {voting(0.25), `{"number":"INV-2041","seller":"Harbour Supplies"}`, ""},
	} {
		s := newScripted(t, c.script)
		config := s.config(t, "extract", 3, invoice, invoice+strings.Repeat(" Thanks.", 2000), invoice)
		if config.OwnSchema = []byte(ownSchema); strings.Contains(name, "voter") {
			config.Voters = []teacher.Endpoint{s.endpoint("model=jev-latest")}
		}
		m, _, all := finish(t, config)
		if !maps.Equal(m.Dropped, map[teacher.Reason]int{noTextLeft: 1}) || len(all[0].Context)+len(all[1].Context) != 2*len(invoice)+16000 {
			t.Errorf("%s: the manifest is %+v, or a text was cut", name, m)
		}
		if got := all[0]; string(got.Schema) != ownSchema || string(got.Expect) != c.expect || string(got.Soft) != c.soft {
			t.Errorf("%s: got %s and %s under %s", name, got.Expect, got.Soft, got.Schema)
		}
	}
}

func TestPassagesKeepTheirDocumentsSplit(t *testing.T) {
	r := &run{Config: Config{Seed: 1}, corpus: &corpus{}, guard: builtInGuard()}
	const documents = 2000
	for i := range documents {
		r.corpus.documents = append(r.corpus.documents, document{text: strings.Repeat(fmt.Sprint("Part of ", i, ". "), 3)})
	}
	r.corpus.documents[0].text = strings.Repeat("Ein längerer Satz steht hier. ", 1000)
	counts, splitOf := map[string]int{}, map[int]string{}
	for index := range 2 * documents {
		a := &attempt{run: r, index: index, random: rand.New(rand.NewPCG(1, uint64(index))), outcome: outcome{Traits: map[string]string{}}}
		from, text, err := a.passage(400)
		if err != nil || !strings.Contains(from.text, text) || utf8.RuneCountInString(text) > 400 {
			t.Fatalf("got %q, %v", text, err)
		}
		if earlier := splitOf[index%documents]; earlier != "" && earlier != a.outcome.Split {
			t.Errorf("a document is in %s and %s", earlier, a.outcome.Split)
		}
		splitOf[index%documents] = a.outcome.Split
		counts[a.outcome.Split]++
	}
	if min(counts[test], counts[validation]) < 50 || max(counts[test], counts[validation]) > 110 {
		t.Errorf("2%% is 80, and the splits have %v", counts)
	}
}

func TestExcerptsAreWholeSentences(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, sentence := range []string{"Ein längerer Satz steht hier. ", "これは文です。", "A line\n"} {
		for _, most := range passageLengths {
			text := excerpt(strings.Repeat(sentence, 4000), most, random)
			if length := utf8.RuneCountInString(text); length > most || length < most/2 ||
				strings.TrimSpace(strings.ReplaceAll(text, strings.TrimSpace(sentence), "")) != "" {
				t.Errorf("%d characters for %d: %.80q", length, most, text)
			}
		}
	}
}
