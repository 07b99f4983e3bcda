package readout

import "testing"

func TestClausesEndBeforeTheSentencesMark(t *testing.T) {
	for text, want := range map[string]string{
		"Acme (UK). Next": "Acme (UK)",
		"Acme Inc., Ohio": "Acme Inc.",
		"up 10%; down":    "up 10%",
		"in C++, then":    "in C++",
		"Wait... 1.5, 2.": "Wait... 1.5, 2.",
		"":                "",
	} {
		if got := text[:clauseLength(text)]; got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
