package score

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// wrapped gives the list of a gold value of the form {key: [...]}.
func wrapped(gold any, key string) ([]any, bool) {
	object, _ := gold.(map[string]any)
	list, ok := object[key].([]any)
	return list, ok && len(object) == 1 && len(list) > 0
}

// answers lists the values that a gold value accepts.
func answers(gold any) []any {
	if list, ok := wrapped(gold, "any_of"); ok {
		return list
	}
	return []any{gold}
}

// identical is equality with numbers compared by value. Whole ones are exact, since a float64 would merge long ids.
func identical(a, b any) bool {
	x, isNumber := a.(json.Number)
	y, alsoNumber := b.(json.Number)
	if !isNumber || !alsoNumber {
		return reflect.DeepEqual(a, b)
	}
	first, errFirst := x.Float64()
	second, errSecond := y.Float64()
	return errFirst == nil && errSecond == nil && first == second && (first == 0 || x == y || strings.ContainsAny(string(x+y), ".eE"))
}

// matches ignores the case, punctuation and spacing of strings and the order of arrays.
func matches(gold, value any) bool {
	return slices.ContainsFunc(answers(gold), func(answer any) bool {
		switch answer := answer.(type) {
		case string:
			text, ok := value.(string)
			return ok && strings.Join(words(answer), "") == strings.Join(words(text), "")
		case []any:
			list, ok := value.([]any)
			return ok && len(list) == len(answer) && pairs(answer, list) == len(list)
		case map[string]any:
			object, ok := value.(map[string]any)
			for name, field := range answer {
				ok = ok && matches(field, object[name])
			}
			return ok
		}
		return identical(answer, value)
	})
}

// pairs counts the values that match a gold value, each of which serves once.
func pairs[T any](golds, values []T) (count int) {
	golds = slices.Clone(golds)
	for _, value := range values {
		if i := slices.IndexFunc(golds, func(gold T) bool { return matches(gold, value) }); i >= 0 {
			golds, count = slices.Delete(golds, i, i+1), count+1
		}
	}
	return count
}

// words splits a text, in lower case and without punctuation, which in ASCII includes the symbols.
func words(text string) []string {
	return strings.Fields(strings.Map(func(r rune) rune {
		if unicode.IsPunct(r) || r <= unicode.MaxASCII && unicode.IsSymbol(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text))
}

// tokenF1 is SQuAD's measure: F1 over words, articles left out.
func tokenF1(gold, text string) float64 {
	article := func(word string) bool { return word == "a" || word == "an" || word == "the" }
	golds, given := slices.DeleteFunc(words(gold), article), slices.DeleteFunc(words(text), article)
	return 2 * float64(pairs(golds, given)) / float64(max(1, len(golds)+len(given)))
}
