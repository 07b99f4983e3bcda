package readout

import (
	"math/rand/v2"
	"strings"
	"testing"

	"deg/kernels"
)

func TestCopier(t *testing.T) {
	for _, tc := range []struct {
		name            string
		context, branch []int32
		want            int32
		least, most     float64
	}{
		{"nothing matches", []int32{1, 2}, []int32{3}, kernels.None, 0, 0},
		{"nothing follows", []int32{1, 2}, []int32{2}, kernels.None, 0, 0},
		{"no context", nil, []int32{1, 2, 1}, 2, 0.3, 0.5},
		{"a long match is sure", []int32{1, 2, 3, 4, 5, 6, 7, 8, 9}, []int32{1, 2, 3, 4, 5, 6, 7, 8}, 9, 0.8, 1},
		{"the longer match wins", []int32{3, 7, 3, 7, 1, 2, 3, 8}, []int32{1, 2, 3}, 8, 0.5, 0.8},
		{"of equal matches the most win", []int32{3, 7, 3, 8, 3, 8, 3, 9}, []int32{3}, 8, 0, 0.3},
	} {
		c := newCopier(tc.context)
		c.branch = tc.branch
		if got, chance := c.guess(); got != tc.want || chance < tc.least || chance > tc.most {
			t.Errorf("%s: got %d at %.2f, want %d at %g to %g", tc.name, got, chance, tc.want, tc.least, tc.most)
		}
	}
}

// The model quotes pieces of its context, so chains of guesses end at every kind of place.
func TestGuessesChangeNoReply(t *testing.T) {
	const context = "Order 7731 went to 東京 😀 on Monday.\n1. Call Ann\n2. Call Ann Lee\n3. Pay 7731   now\n"
	schemas := []string{
		written(""), written(`, "maxLength": 23`), written(`, "x-max-tokens": 17`), written(`, "minLength": 60`),
		written(`, "pattern": "^[^7]*$"`), written(`, "pattern": "!$", "maxLength": 30`),
		`{"x-generate": true, ` + texts + `}`, `{"x-generate": true, "minItems": 3, "items": {"type": "string", "pattern": "\\w$", "maxLength": 9}}`,
		`{"properties": {"a": ` + written(`, "description": "it"`) + `, "b": {"description": "it", "x-generate": true, ` + texts + `}}}`,
	}
	var rows [2]int
	for seed := range uint64(4) {
		random, letters, said := rand.New(rand.NewPCG(seed, 0)), []rune(context), "1."
		for range 4 {
			from := random.IntN(len(letters))
			said += string(letters[from:min(len(letters), from+random.IntN(40))])
		}
		for reach, text := range map[int]string{wholeText: context, 128: strings.Repeat(context, 3)} {
			actors := [2]*actor{newActor(t, reach, testLimits, writes(said)), newActor(t, reach, testLimits, writes(said))}
			actors[0].NoGuesses = true
			for _, source := range schemas {
				var replies [2]string
				var tokens [2]Tokens
				for i, a := range actors {
					filled, used, _ := a.fill(t, compile(source), text)
					replies[i], tokens[i] = string(filled.Value)+string(filled.Meta), used
				}
				if replies[0] != replies[1] || tokens[0] != tokens[1] {
					t.Errorf("%s on %q:\ngot  %s %v\nwant %s %v", source, said, replies[1], tokens[1], replies[0], tokens[0])
				}
			}
			rows[0], rows[1] = rows[0]+actors[0].rows, rows[1]+actors[1].rows
		}
	}
	if rows[1] <= rows[0] {
		t.Errorf("%d rows with guesses and %d without: none was wrong", rows[1], rows[0])
	}
}
