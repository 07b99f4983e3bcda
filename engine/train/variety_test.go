package train

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"deg/engine/records"
)

const billSchema = `{"type": "object", "properties": {
	"shop": {"type": "string"}, "address": {"type": "string"}, "total": {"type": "number"}, "phone": {"type": ["string", "null"]},
	"items": {"type": "array", "items": {"type": "string"}}, "paid": {"type": "boolean"}}}`

func bills(count int, more string) (all []records.Record) {
	for i := range count {
		shop, address := []string{"Café Blau Ltd", "NORTH STAR TOOLS"}[i%2], []string{"12 Mill Lane\nLeeds LS1", "7 HIGH STREET"}[i%2]
		text := fmt.Sprintf("Welcome\n%s\n%s\nserved by Kim\n1 x lamp%c\nsum %d.50\nTo pay\n%[4]d.50\nThank you\nCome again", shop, address, 'a'+i, i)
		all = append(all, record(billSchema, text,
			fmt.Sprintf(`{"shop": %q, "address": %q, "total": %d.50, "phone": null, "items": ["lamp%c"]%s}`, shop, address, i, 'a'+i, more)))
	}
	return all
}

func TestVariedTextsKeepTheirLabels(t *testing.T) {
	c := brief(t, bases[0], bills(8, ""))
	examples := must(prepare(t.Context(), c)).data.train
	v, shops, shorter := newVariety(examples), map[string]bool{}, 0
	for seed := range uint64(300) {
		original := examples[seed%8]
		e := v.of(original, rand.New(rand.NewPCG(seed, 0)))
		if e == nil {
			continue
		}
		var gold struct {
			Shop, Address string
			Total         json.Number
			Items         []string
		}
		must(0, json.Unmarshal(e.Expect, &gold))
		for _, label := range []string{gold.Shop + "\n" + gold.Address + "\n", "1 x " + gold.Items[0] + "\n", gold.Total.String()} {
			if !strings.Contains(e.Context, label) {
				t.Fatalf("%s has lost %q:\n%s", e.Expect, label, e.Context)
			}
		}
		if strings.Contains(e.Context, "\n"+gold.Total.String()) != strings.Contains(e.Context, "To pay\n"+gold.Total.String()) {
			t.Fatalf("a number is parted from the line that names it:\n%s", e.Context)
		}
		if shops[gold.Shop] = true; !strings.Contains(e.Context, "Come again") {
			shorter++
		}
	}
	if len(shops) < 50 || shorter < 30 {
		t.Errorf("300 draws gave %d shops, and %d texts without their last line", len(shops), shorter)
	}
}

func TestTextsWithADecisionAreNotVaried(t *testing.T) {
	examples := must(prepare(t.Context(), brief(t, bases[0], bills(8, `, "paid": true`)))).data.train
	for seed := range uint64(20) {
		if e := newVariety(examples).of(examples[0], rand.New(rand.NewPCG(seed, 0))); e != nil {
			t.Fatalf("the text became\n%s", e.Context)
		}
	}
}
