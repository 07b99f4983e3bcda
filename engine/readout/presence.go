package readout

import (
	"iter"
	"strings"

	"deg/engine/prompt"
	"deg/schema"
)

// presence gives the odds that a field has a value, with what the text's wording says of that already counted. A
// small model will copy the only date whichever date it is asked for, but a text with no "due" seldom has a due date.
func (j *Job) presence(f *schema.Field, how *prompt.Pointer) prompt.Odds {
	odds := how.Presence
	if f.Typed() {
		for _, kind := range []string{"other", string(f.Kind)} {
			if typed, ok := how.Typed[kind]; ok {
				odds = typed
			}
		}
	}
	if odds.Named != 0 {
		if j.stems == nil {
			j.stems = map[string]bool{}
			for stem := range stems(j.text.String(), 1) {
				j.stems[stem] = true
			}
		}
		odds.Bias += odds.Named * named(f, j.stems)
	}
	return odds
}

// named is the share of the words of a field's name that the text has, or 1 if it has all the description's. A
// question is asked without the name, so there any of its words will do.
func named(f *schema.Field, text map[string]bool) float64 {
	share := func(words iter.Seq[string], ifNone float64) float64 {
		var all, found float64
		for stem := range words {
			if all++; text[stem] {
				found++
			}
		}
		if all == 0 {
			return ifNone
		}
		return found / all
	}
	if described := share(stems(f.Description, stemLength), 0); described == 1 || described > 0 && strings.Contains(f.Description, "?") {
		return 1
	}
	return share(stems(f.Name, 1), 1)
}

const stemLength = 4

// stems gives the lower-case start of each word of at least so many letters, but for words that only name a type.
func stems(text string, shortest int) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !inWord(r) }) {
			word = strings.ToLower(word)
			letters := []rune(word)
			if len(letters) >= shortest && word != "date" && word != "time" && word != "number" &&
				!yield(string(letters[:min(len(letters), stemLength)])) {
				return
			}
		}
	}
}
