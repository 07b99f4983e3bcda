package pattern

import (
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
)

const zodEmail = `^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$`

func mustCompile(t testing.TB, source string) *Pattern {
	t.Helper()
	p, err := Compile(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return p
}

var matchCases = []struct{ source, matches, differs string }{
	{zodEmail, "a.b@c.de", "a..b@c.de"},
	{`^(?=.*\d)(?=.*[A-Z]).{4,}$`, "abC1", "abc1"},
	{`(?<=\$)\d+`, "pay $5", "pay 5"},
	{`(?<!un)happy`, "so happy", "unhappy"},
	{`\bcat\b`, "a cat.", "concat"},
	{`^\d$`, "7", "٧"},
	{`^a$`, "a", "a\n"},
	{`^.$`, "😀", "\u2028"},
	{`^\s$`, "\ufeff", "\u0085"},
	{`^\p{Lu}\p{Letter}+\P{L}$`, "Élan!", "élan!"},
	{`^\p{Script=Han}+$`, "東京", "Tokyo"},
	{`^\u{1F600}\ud83d\ude00\x41\u0042\cJ$`, "😀😀AB\n", "😀"},
	{`^[\w-.]+$`, "a-b.c", "a b"},
	{`^[^]$`, "\n", ""},
	{`^(?<year>\d{4})\-a{,2}}$`, "2024-a{,2}}", "2024-aa"},
	{`^(a?){3}b$`, "ab", "aaaab"},
	{`^a{2,99999999999}$`, "aaa", "a"},
	{`^allow|deny$`, "allowed", "not allow"},
	{`^(a+)+$`, strings.Repeat("a", 5000), strings.Repeat("a", 5000) + "!"},
}

func TestMatch(t *testing.T) {
	for _, c := range matchCases {
		p := mustCompile(t, c.source)
		for s, want := range map[string]bool{c.matches: true, c.differs: false} {
			if got, err := p.Match(s); got != want || err != nil {
				t.Errorf("%s on %.20q: %v, %v", c.source, s, got, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for source, want := range map[string]string{
		`(a)\1`: "backreferences", `(?<x>a)\k<x>`: "backreferences", `(?i)a`: "flags", `\Aa\Z`: "escape", `(a`: "not closed",
		`a)`: "has no (", `[a`: "too soon", `[z-a]`: "order", `a{3,2}`: "order", `*a`: "nothing to repeat", `a**`: "nothing to repeat",
		`\p{Nope}`: "Nope", `\u12`: "hexadecimal", `a\`: "too soon", `(?<=(?=a))`: "lookbehind",
		strings.Repeat("(", 100): "nested", strings.Repeat("a", 9000): "limit", strings.Repeat(`\p{L}`, 500): "ranges",
	} {
		if _, err := Compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", source, err, want)
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	p, random := mustCompile(t, `a[ab]{40}$`), rand.New(rand.NewPCG(1, 1))
	if _, err := p.Match(randomString(random, "ab", 200_000)); !errors.Is(err, ErrTooComplex) {
		t.Errorf("got %v", err)
	}
	if matches, err := p.Match(strings.Repeat("a", 41)); !matches || err != nil {
		t.Errorf("after a costly match: %v, %v", matches, err)
	}
}

func TestNarrow(t *testing.T) {
	for source, want := range map[string]bool{
		zodEmail: true, `^[A-Z]{2}-\d+$`: true, `^\S+$`: true, `^a$|^b$`: true, `^.{3}$`: true, `^[A-Z][a-z]+( [A-Z][a-z]+)*$`: true,
		`^.*$`: false, `\d+`: false, `^AB`: false, `^a|b$`: false, `^[\w\s]{1,80}$`: false, `^(.|\n)+$`: false,
	} {
		if mustCompile(t, source).Narrow() != want {
			t.Errorf("%s: narrow should be %v", source, want)
		}
	}
}

func TestCompletion(t *testing.T) {
	for _, c := range []struct {
		sources         []string
		read            string
		shortest        int
		atLeast, atMost int
		possible        bool
	}{
		{[]string{zodEmail}, "ann", 5, 10, 10, true},
		{[]string{zodEmail}, "ann.", 6, 0, 5, false},
		{[]string{`^(ab)+$`}, "a", 1, 2, 2, false},
		{[]string{`^(ab)+$`}, "a", 1, 2, 3, true},
		{[]string{`^(?=.*b)a*$`}, "a", 0, 0, 100, false},
		{[]string{`^AB`, `34$`, `(?<=B)-`}, "", 5, 0, 1_000_000, true},
	} {
		var patterns []*Pattern
		for _, source := range c.sources {
			patterns = append(patterns, mustCompile(t, source))
		}
		p := All(patterns)
		m := p.Machine()
		state := m.Start()
		for _, r := range c.read {
			state, _ = m.Step(state, r)
		}
		rest, possible := m.Completion(state, c.atLeast, c.atMost)
		matches, _ := p.Match(c.read + rest)
		shortest, _ := m.Completion(state, 0, 100)
		if len(shortest) != c.shortest || possible != c.possible || possible && (!matches || len(rest) < c.atLeast || len(rest) > c.atMost) {
			t.Errorf("%+v: shortest %q, completion %q, %v", c, shortest, rest, possible)
		}
	}
}

func TestMachineIsShared(t *testing.T) {
	p := mustCompile(t, zodEmail)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			m := p.Machine()
			if rest, _ := m.Completion(m.Start(), 20, 20); len(rest) != 20 {
				t.Errorf("got %q", rest)
			}
		})
	}
	group.Wait()
}

func randomString(random *rand.Rand, letters string, length int) string {
	s := make([]byte, length)
	for i := range s {
		s[i] = letters[random.IntN(len(letters))]
	}
	return string(s)
}

func randomExpression(random *rand.Rand, depth int, looks bool) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	if depth == 0 {
		return pick("a", "b", "a", "b", "-", ".", "[ab]", "[^a]", `\w`, "^", "$", `\b`, `\B`, "")
	}
	part := func() string { return randomExpression(random, depth-1, looks) }
	switch kind := random.IntN(8); {
	case kind < 3:
		return part() + part()
	case kind < 4:
		return "(?:" + part() + "|" + part() + ")"
	case kind < 6 || !looks:
		return "(?:" + part() + ")" + pick("*", "+", "?", "{2}", "{1,3}", "{2,}", "{0}")
	case kind < 7:
		return pick("(?=", "(?!") + part() + ")" + part()
	}
	return part() + pick("(?<=", "(?<!") + randomExpression(random, depth-1, false) + ")"
}

func TestAgreesWithABacktrackingEngine(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		source := randomExpression(random, 4, true)
		if random.IntN(2) == 0 {
			source = "^" + source + "$"
		}
		p, other := mustCompile(t, source), regexp2.MustCompile(source, regexp2.ECMAScript)
		other.MatchTimeout = time.Second
		samples := []string{}
		if example, possible := p.Machine().Completion(p.Machine().Start(), 0, 8); possible && strings.Trim(example, "abc-. ") == "" {
			samples = append(samples, example)
		}
		for range 12 {
			samples = append(samples, randomString(random, "aab-", random.IntN(6)))
		}
		for _, s := range samples {
			got, err := p.Match(s)
			if want, timeout := other.MatchString(s); timeout == nil && (got != want || err != nil) {
				t.Fatalf("%s on %q: got %v, %v", source, s, got, err)
			}
		}
	}
}

func FuzzPattern(f *testing.F) {
	for _, c := range matchCases[:len(matchCases)-1] {
		f.Add(c.source, c.matches)
	}
	f.Fuzz(func(t *testing.T, source, s string) {
		p, err := Compile(source)
		if err != nil || !utf8.ValidString(s) {
			t.Skip()
		}
		m := p.Machine()
		state := m.Start()
		for _, r := range s {
			state, _ = m.Step(state, r)
		}
		if rest, possible := m.Completion(state, 0, 8); possible {
			if matches, err := mustCompile(t, source).Match(s + rest); !matches && err == nil {
				t.Errorf("the completion %q does not match", rest)
			}
		}
	})
}
