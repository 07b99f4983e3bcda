package prompt

import (
	"slices"
	"testing"
)

func TestWords(t *testing.T) {
	for label, want := range map[string]string{
		"card_arrival": "card arrival", "FindEvents": "find events", "NOT_STARTED": "not started", "parseURL": "parse url",
		"größeÄndern": "größe ändern", "__a__b": "a b",
		"Billing": "Billing", "USD": "USD", "e-mail": "e-mail", "New York_City": "New York_City", "_id": "_id", "_": "_", "": "", "東京": "東京",
	} {
		if got := words(label); got != want {
			t.Errorf("%q becomes %q, want %q", label, got, want)
		}
	}
}

func TestTakeLegend(t *testing.T) {
	for _, c := range []struct {
		description   string
		labels, gloss []string
		left          string
	}{
		{"How good? 1 = poor, 2 = fair.", []string{"1", "2"}, []string{"poor", "fair"}, "How good?"},
		{"Quality (10=best, 1=worst)", []string{"1", "5", "10"}, []string{"worst", "", "best"}, "Quality"},
		{"Intent:\nBuy: wants a ticket.\nAsk: has a question", []string{"Ask", "Buy"}, []string{"has a question", "wants a ticket"}, "Intent"},
		{"a= b=", []string{"a", "b"}, []string{"", ""}, ""},
		{"Only 1 = poor", []string{"1", "2"}, []string{"", ""}, "Only 1 = poor"},
		{"At 1:30 or 2:30?", []string{"1", "2"}, []string{"", ""}, "At 1:30 or 2:30?"},
		{"rebuy: x, task: y", []string{"buy", "ask", ""}, []string{"", "", ""}, "rebuy: x, task: y"},
		{"Level. very high: act now; high: act soon", []string{"high", "very high"}, []string{"act soon", "act now"}, "Level."},
	} {
		var outcomes []outcome
		for _, label := range c.labels {
			outcomes = append(outcomes, outcome{label: label})
		}
		left, gloss := takeLegend(c.description, outcomes), []string{}
		for _, o := range outcomes {
			gloss = append(gloss, o.description)
		}
		if left != c.left || !slices.Equal(gloss, c.gloss) {
			t.Errorf("%q leaves %q with %q, want %q with %q", c.description, left, gloss, c.left, c.gloss)
		}
	}
}

func TestDescribedOutcomesKeepTheirDescriptions(t *testing.T) {
	outcomes := []outcome{{label: "1"}, {label: "2"}, {label: "3", description: "good"}}
	before := slices.Clone(outcomes)
	if left := takeLegend("1 = poor, 2 = fair", outcomes); left != "1 = poor, 2 = fair" || !slices.Equal(outcomes, before) {
		t.Errorf("got %q with %v", left, outcomes)
	}
}

func TestExpand(t *testing.T) {
	for template, want := range map[string]string{
		"{a} {ab}": `{ab} "<{a}>"` + "\n", "{ab|json}": `\"<{a}>\"\n`, `{"a": {{a}}, {b} {a`: `{"a": {{ab}}, {b} {a`, "": "",
	} {
		if got := expand(template, "a", "{ab}", "ab", "\"<{a}>\"\n"); got != want {
			t.Errorf("%q gives %q, want %q", template, got, want)
		}
	}
}
