package decisionfile

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"deg/bench/target"
)

const (
	yesNo  = `{"kind":"yesno","question":"Urgent?"}`
	levels = `{"kind":"score","levels":["low","mid","high"],"floor":0.5}`
)

func choice(floors string) string {
	return `{"kind":"choice","options":{"a":"","b":"","c":""}` + floors + `}`
}

func spread(a, b, c float64) string {
	return fmt.Sprintf(`{"type":"choice","choice":"a","confidence":0,"probabilities":{"a":%v,"b":%v,"c":%v}}`, a, b, c)
}

func TestVerdicts(t *testing.T) {
	type counts struct{ agree, abstained, wrong, unanswered int }
	for _, c := range []struct {
		name, question, expect, jev string
		want                        counts
	}{
		{"right", yesNo, `true`, `{"type":"noul","noul":0.9}`, counts{agree: 1}},
		{"no at the floor", yesNo, `false`, `{"type":"noul","noul":0.4}`, counts{agree: 1}},
		{"no at a floor that binary misses", `{"kind":"yesno","floor":0.93}`, `false`, `{"type":"noul","noul":0.07}`, counts{agree: 1}},
		{"wrong", yesNo, `false`, `{"type":"noul","noul":0.9}`, counts{wrong: 1}},
		{"under the floor", yesNo, `true`, `{"type":"noul","noul":0.59}`, counts{abstained: 1}},
		{"rightly abstains", yesNo, `null`, `{"type":"noul","noul":0.5}`, counts{agree: 1, abstained: 1}},
		{"should abstain", yesNo, `null`, `{"type":"noul","noul":1}`, counts{wrong: 1}},
		{"one of a list", choice(""), `["b","a"]`, spread(0.6, 0.4, 0), counts{agree: 1}},
		{"a tie", choice(`,"floor":0.1`), `"a"`, spread(0.5, 0.5, 0), counts{abstained: 1}},
		{"falls to the next that clears", choice(`,"floor":0.1,"floors":{"a":0.9,"b":0.35}`), `"c"`, spread(0.5, 0.3, 0.2), counts{agree: 1}},
		{"the likeliest level, not the mean", levels, `2`, `{"type":"score","score":1.1,"probabilities":{"0":0.45,"1":0,"2":0.55}}`, counts{agree: 1}},
		{"a bad total", choice(""), `"a"`, spread(0.9, 0.9, 0), counts{abstained: 1, unanswered: 1}},
		{"a missing option", choice(""), `"a"`, `{"type":"choice","probabilities":{"a":1}}`, counts{abstained: 1, unanswered: 1}},
		{"another type", yesNo, `true`, spread(1, 0, 0), counts{abstained: 1, unanswered: 1}},
		{"none recorded", yesNo, `true`, `null`, counts{abstained: 1, unanswered: 1}},
	} {
		f, err := Parse("f", fmt.Appendf(nil, "{\"decision\":\"d\",\"question\":%s}\n{\"state\":\"\",\"expect\":%s,\"jev\":%s}", c.question, c.expect, c.jev))
		if err != nil {
			t.Fatal(c.name, err)
		}
		if r := f.Replay(); (counts{r.Agree, r.Abstained, r.ClearWrong, r.Unanswered}) != c.want {
			t.Errorf("%s: got %+v", c.name, r)
		}
	}
}

const head = `{"decision":"d","question":` + yesNo + "}\n"

var badFiles = map[string]string{
	head:                                          "has no cases",
	head + "\n" + `{"state":"x"}`:                 `f:3: a case needs "state" and "expect"`,
	head + `{"state":"x","expect":"yes"}`:         "one or more of [false,true]",
	head + `{"state":"x","expect":[[true]]}`:      "one or more of",
	head + `{"state":"x","expect":true`:           "f:2: each line",
	`{"version":2,"question":[]}`:                 "format version 2",
	`{"question":{"kind":"rank"}}`:                `needs a "kind"`,
	`{"question":` + choice(`,"floor":60`) + `}`:  "from 0 to 1",
	`{"question":` + choice(`,"floors":{"z":1}}`): `gives "z"`,
}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range badFiles {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range badFiles {
		f.Add(text)
	}
	f.Add(head + `{"state":"x","expect":[true,null],"jev":{"noul":1},"ms":3}`)
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := Parse("f", []byte(text)); err == nil {
			if r := file.Replay(); r.ClearWrong+r.Abstained > r.Cases || r.Agree+r.ClearWrong+r.Abstained < r.Cases {
				t.Errorf("the counts do not add up: %+v", r)
			}
		}
	})
}

// flaky refuses the states that hold its text.
type flaky string

func (down flaky) Post(_ context.Context, _ string, body []byte) ([]byte, time.Duration, error) {
	if strings.Contains(string(body), string(down)) {
		return nil, 0, target.ErrRefused
	}
	return []byte("{\"answers\": {\"q\": {\"type\": \"noul\",\n\"noul\": 0.8}}}"), 7 * time.Millisecond, nil
}

func TestRecordingKeepsAllElse(t *testing.T) {
	const (
		header = `{"note":"a <b>","decision":"d","question":` + yesNo
		one    = `{"state":{"z":1.0,"a":"one"},"expect":true,"owner":"me"`
		two    = `{"state":"two","jev":{"type":"noul","noul":0.1},"ms":99,"expect":true}`
		fresh  = `"jev":{"type":"noul","noul":0.8},"ms":7`
	)
	path := filepath.Join(t.TempDir(), "cases.jsonl")
	text := []byte(header + "}\n" + one + "}\n" + two + "\n")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		down flaky
		want string
	}{
		{"two", header + `,"partly_refreshed":true}` + "\n" + one + "," + fresh + "}\n" + two + "\n"},
		{"neither", header + "}\n" + one + "," + fresh + "}\n" + `{"state":"two",` + fresh + `,"expect":true}` + "\n"},
	} {
		f, err := Parse(path, text)
		if err == nil {
			_, err = f.Refresh(t.Context(), c.down, "", true, target.Pace{})
		}
		if err != nil || f.Save() != nil {
			t.Fatal(err)
		}
		text, _ = os.ReadFile(path)
		if info, _ := os.Stat(path); string(text) != c.want || info.Mode().Perm() != 0o600 {
			t.Errorf("with %s down, the file has mode %v and is\n%s", c.down, info.Mode(), text)
		}
	}
}
