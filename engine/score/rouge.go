package score

import (
	"regexp"
	"strings"
)

// A token is a run of letters and digits, or one character of a script that is written without spaces. On ASCII
// this is the rouge-score package's tokeniser without stemming.
var rougeToken = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[^\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{P}\p{S}\p{Z}\p{C}]+`)

func bestRougeL(references []any, value any) (best float64) {
	for _, reference := range references {
		best = max(best, rougeL(Text(reference), Text(value)))
	}
	return best
}

// Text is a generated field's value, with a line for each item of a list.
func Text(value any) string {
	var lines []string
	for _, item := range items(value) {
		line, _ := item.(string)
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// rougeL is the F1 of the longest common subsequence of two texts' tokens.
func rougeL(reference, text string) float64 {
	a, b := rougeToken.FindAllString(strings.ToLower(reference), -1), rougeToken.FindAllString(strings.ToLower(text), -1)
	longest := make([]int, len(b)+1)
	for _, token := range a {
		diagonal := 0
		for j := range b {
			next := max(longest[j], longest[j+1])
			if token == b[j] {
				next = diagonal + 1
			}
			diagonal, longest[j+1] = longest[j+1], next
		}
	}
	return 2 * float64(longest[len(b)]) / float64(max(1, len(a)+len(b)))
}
