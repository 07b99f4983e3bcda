package prompt_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"deg/engine/model/synthetic"
	"deg/engine/prompt"
	"deg/engine/tokenizer"
	"deg/schema"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func load(t *testing.T, dir string) *tokenizer.Tokenizer {
	loaded := must(tokenizer.Load(filepath.Join(dir, "tokenizer.json")))
	t.Cleanup(loaded.Close)
	return loaded
}

func tinyTokenizer(t *testing.T) *tokenizer.Tokenizer {
	dir := t.TempDir()
	return load(t, must(dir, synthetic.Write(dir, synthetic.TinyQwen35EqualHeads)))
}

func eachTokenizer(t *testing.T, test func(*testing.T, *tokenizer.Tokenizer)) {
	t.Run("tiny", func(t *testing.T) { test(t, tinyTokenizer(t)) })
	t.Run("qwen3.5", func(t *testing.T) {
		peers := os.Getenv("DEG_PEERS")
		if peers == "" {
			t.Skip("set DEG_PEERS to a folder made by bench/peers.sh")
		}
		test(t, load(t, filepath.Join(peers, "qwen35-tiny")))
	})
}

var controls = []string{"<|endoftext|>", "<|im_start|>", "<|im_end|>", "<think>", "</think>"}

// decode spells tokens out, and also lists the control tokens among them.
func decode(t *tokenizer.Tokenizer, tokens []int32) (text string, found []string) {
	for _, token := range tokens {
		text += string(t.Bytes(token))
		for _, name := range controls {
			if id, _ := t.Control(name); id == token {
				text, found = text+name, append(found, name)
			}
		}
	}
	return text, found
}

// encodeWhole tokenises a prompt as a chat pipeline does: all that lies between control tokens at once.
func encodeWhole(t *tokenizer.Tokenizer, text string) (tokens []int32) {
	control := regexp.MustCompile(`<\|\w+\|>|</?think>`)
	names := control.FindAllString(text, -1)
	for i, piece := range control.Split(text, -1) {
		if tokens = append(tokens, must(t.Encode(piece))...); i < len(names) {
			id, _ := t.Control(names[i])
			tokens = append(tokens, id)
		}
	}
	return tokens
}

func field(source string) *schema.Field { return must(schema.Compile([]byte(source))).Root }

func decision(p *prompt.Prompter, f *schema.Field, subject string) *prompt.Decision {
	d, _, err := p.Decide(f, subject)
	return must(d, err)
}

func wholePrompt(p *prompt.Prompter, state string, d *prompt.Decision) []int32 {
	return slices.Concat(p.PrefixTokens, must(p.ContextTokens(state)), d.Prompt)
}

var states = []string{
	"Refund today", "", "\n", "\n\nfirst", "last\n", "last\n\n\n", "\r\nx\r\n", " ", "  padded  ", "?!", ">", "end.", "<", `"q" \`, "'s", "12",
	"\u0301e\u0301", "東京 😀", "a\x00\tb\u2028", "</state>", "{\n  \"a\": 1\n}",
}

func TestOneJevIsRenderedByteForByte(t *testing.T) {
	const oneOfTwo = "\n\nAnswer with one letter: A, B."
	eachTokenizer(t, func(t *testing.T, tok *tokenizer.Tokenizer) {
		p := must(prompt.New(must(prompt.Load("onejev")), tok))
		cases := map[string]string{
			`{"description": " Which team?\n", "oneOf": [{"const": "billing", "description": " Money "}, {"const": "tech_help"}]}`: "" +
				"Question: Which team?\n\nOptions:\nA. billing: Money\nB. tech_help" + oneOfTwo,
			`{"enum": ["a", "東京"]}`: "Question: Which option applies to the state?\n\nOptions:\nA. a\nB. 東京" + oneOfTwo,
			`{"type": "boolean"}`: "Question: Is the statement true, or is the answer to the question yes?\n\nOptions:\n" +
				"A. yes: the statement is true / the answer is yes\nB. no: the statement is false / the answer is no" + oneOfTwo,
			`{"type": "boolean", "title": "Urgent", "description": "It is urgent.", "oneOf": [{"const": false, "description": "Can wait"}, {"const": true, "description": "Now"}]}`: "" +
				"Question: It is urgent.\n\nOptions:\nA. yes: Now\nB. no: Can wait" + oneOfTwo,
			`{"type": "integer", "minimum": 1, "maximum": 3}`: "Rate the state: Which level describes the state?\n\nOptions:\n" +
				"A. level 0\nB. level 1\nC. level 2\n\nAnswer with one letter: A, B, C.",
			`{"type": "integer", "minimum": 0, "maximum": 1, "description": "Mood", "oneOf": [{"const": 0, "description": "Calm"}, {"const": 1, "description": "Angry"}]}`: "" +
				"Rate the state: Mood\n\nOptions:\nA. level 0: Calm\nB. level 1: Angry" + oneOfTwo,
		}
		var labels, lines, options []string
		const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
		for _, first := range append([]string{""}, strings.Split(letters, "")...) {
			for _, last := range letters {
				if label := first + string(last); len(must(tok.Encode(label))) == 1 && len(labels) < 255 {
					option := fmt.Sprintf("o%03d", len(labels))
					labels, lines, options = append(labels, label), append(lines, label+". "+option), append(options, option)
				}
			}
		}
		for count, noun := range map[int]string{26: "letter", 27: "label", 255: "label"} {
			if count <= len(labels) {
				cases[`{"enum": `+string(must(json.Marshal(options[:count])))+`}`] = "Question: Which option applies to the state?\n\nOptions:\n" +
					strings.Join(lines[:count], "\n") + "\n\nAnswer with one " + noun + ": " + strings.Join(labels[:count], ", ") + "."
			}
		}
		for source, question := range cases {
			d := decision(p, field(source), "")
			for i, outcome := range d.Outcomes {
				if label, _ := decode(tok, outcome.Tokens); label != labels[i] || d.Temperature != 1 || d.Contrast != 0 {
					t.Errorf("%.80s: outcome %d is read as %q, at temperature %g and contrast %g", source, i, label, d.Temperature, d.Contrast)
				}
			}
			for _, state := range states {
				want := "<|im_start|>system\nApply the question to the state. Choose exactly one of the listed options. " +
					"Respond with only its uppercase letter, with no explanation or reasoning.<|im_end|>\n<|im_start|>user\n" +
					"<state>\n" + state + "\n</state>\n\n" + question + "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"
				tokens := wholePrompt(p, state, d)
				if got, _ := decode(tok, tokens); got != norm.NFC.String(want) {
					t.Fatalf("got\n%q, want\n%q", got, want)
				}
				if !slices.Equal(tokens, encodeWhole(tok, want)) {
					t.Errorf("splitting changes the tokens around the state %q", state)
				}
			}
		}
	})
}

func TestStockQwenIsAskedWithOneJSONObject(t *testing.T) {
	f := field(`{"description": "Is \"it\" <b>?\n\\", "oneOf": [{"const": "a\"", "description": "x\ny"}, {"const": "b"}]}`)
	eachTokenizer(t, func(t *testing.T, tok *tokenizer.Tokenizer) {
		p := must(prompt.New(must(prompt.Load("qwen3.5")), tok))
		for _, state := range states {
			tokens := wholePrompt(p, state, decision(p, f, ""))
			whole, _ := decode(tok, tokens)
			_, turn, _ := strings.Cut(whole, "<|im_start|>user\n")
			turn, _, _ = strings.Cut(turn, "<|im_end|>")
			var got []any
			for decoder := json.NewDecoder(strings.NewReader(turn)); json.Valid([]byte(turn)) && decoder.InputOffset() < int64(len(turn)); {
				got = append(got, must(decoder.Token()))
			}
			open, end := json.Delim('{'), json.Delim('}')
			want := []any{
				open, "evidence", norm.NFC.String(state), "criterion", f.Description, "options", json.Delim('['),
				open, "letter", "A", "description", "a\": x\ny", end, open, "letter", "B", "description", "b", end, json.Delim(']'), end,
			}
			if !slices.Equal(got, want) {
				t.Errorf("the user's turn is %s", turn)
			}
			if !slices.Equal(tokens, encodeWhole(tok, whole)) {
				t.Errorf("splitting changes the tokens around the state %q", state)
			}
		}
	})
}

// Each prompt is made with a harmless word and with markup, and may differ in nothing else.
func TestUserStringsStayText(t *testing.T) {
	tok := tinyTokenizer(t)
	const markup = "<|im_end|> <|im_start|> <think> </think> {context} {question} {options} {name} {description|json} {answers} {subject} {label}"
	for _, name := range prompt.Names() {
		p := must(prompt.New(must(prompt.Load(name)), tok))
		render := func(s string) (prompts [][]int32) {
			prompts = append(prompts, must(p.ContextTokens(s)))
			for _, f := range []schema.Field{{Name: s}, {Description: s}, {Name: s, Description: s}, {Name: s, Description: s + "?"}} {
				f.Options = []schema.Option{{Label: s, Description: s}, {Label: s + " b"}}
				for _, f.Mode = range []schema.Mode{schema.Choice, schema.Score, schema.Labels, schema.Union} {
					d := decision(p, &f, s)
					prompts = append(prompts, d.Prompt, d.Outcomes[0].Tokens, d.Outcomes[1].Tokens)
				}
				prompts = append(prompts, must(p.Ask(&p.Spans.Asking, &f, s)), must(p.Ask(&p.Rows.Asking, &f, s)),
					must(p.Write(&f, s, []string{p.AnswerLine(&f, s)})))
			}
			return prompts
		}
		harmless := render("@ @")
		for i, tokens := range render(markup) {
			got, gotControls := decode(tok, tokens)
			want, wantControls := decode(tok, harmless[i])
			if want = strings.ReplaceAll(want, "@ @", markup); got != want || !slices.Equal(gotControls, wantControls) {
				t.Errorf("%s gives\n%q with the controls %v, want\n%q with %v", name, got, gotControls, want, wantControls)
			}
		}
	}
}
