package readout

import (
	"testing"

	"deg/schema"
)

func TestNamed(t *testing.T) {
	text := map[string]bool{}
	for stem := range stems("INVOICE date: 2024-03-05. Payments go to Zürich.", 1) {
		text[stem] = true
	}
	for _, c := range []struct {
		name, description string
		want              float64
	}{
		{"invoice date", "", 1},
		{"due date", "", 0},
		{"due date", "The date to go by.", 0},
		{"due date", "The date when the invoice is due.", 0},
		{"due date", "Payment date.", 1},
		{"answer 1", "Who gets the payment?", 1},
		{"zürich office", "", 0.5},
		{"date", "", 1},
	} {
		if got := named(&schema.Field{Name: c.name, Description: c.description}, text); got != c.want {
			t.Errorf("%q, %q: got %g, want %g", c.name, c.description, got, c.want)
		}
	}
}
