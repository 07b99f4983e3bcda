package readout

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"deg/engine/model/synthetic"
	"deg/engine/prompt"
	"deg/engine/scheduler"
	"deg/engine/tokenizer"
	"deg/kernels"
	"deg/schema"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// script is a model's mind: the answers that it would give to a question about a context. A question is a field's
// description or name, after "subject/" within a row, and for generated text after the other answers.
type script func(context, question string) []string

// says is a script that does not read its context.
func says(answers map[string][]string) script {
	return func(_, question string) []string { return answers[question] }
}

// scriptFormat ends each answer but a generated one with "~". It is the tests' own, so tuning leaves them alone.
func scriptFormat(reach int) *prompt.Format {
	asking := prompt.Asking{Asked: "{description}", Described: "{description}", Named: "{name}", Unnamed: "it", Prompt: "{question}<|im_end|>"}
	deciding := prompt.Deciding{Asking: asking, Answer: "{option}~", Glossed: "{description}~", Temperature: 1}
	odds := prompt.Odds{Bias: 5, Span: 1}
	pointing := prompt.Pointing{Asking: asking, Stops: []string{"~"}, Between: "~", Nothing: []string{"^"}, Starts: 4, Presence: odds, More: odds}
	f := &prompt.Format{
		Name: "script", Context: "{context}<|im_start|>", Reach: reach, About: "{subject}/{question}", Yes: "yes", No: "no", Absent: "absent",
		Choice: deciding, YesNo: deciding, Score: deciding, Labels: deciding, Extract: pointing, List: pointing,
		Generate: prompt.Writing{Asking: asking, Answer: "{name}={value};", Item: "{number}.", Ends: []string{"<|endoftext|>"}},
	}
	f.Labels.Bias, f.Generate.Prompt = 5, "{answers}{question}<|im_end|>"
	return f
}

var tinyTokenizer = sync.OnceValue(func() *tokenizer.Tokenizer {
	dir := must(os.MkdirTemp("", "deg"))
	defer os.RemoveAll(dir)
	must(0, synthetic.Write(dir, synthetic.TinyLlama))
	return must(tokenizer.Load(filepath.Join(dir, "tokenizer.json")))
})

// actor is a device that follows a script. A token that goes on with one of its answers is certain, and any other
// is unlikely.
type actor struct {
	*Reader
	scheduler *scheduler.Scheduler
	script    script
	slots     []*mind
	rows      int
	busy      time.Duration
}

// mind is what the actor knows after a token.
type mind struct {
	before    *mind // within the context or question being read
	text      []byte
	context   string
	answering bool
	answers   []string // sorted, each with its "~"
	said      string
}

const unlikely = -20

var testLimits = Limits{ContextTokens: 1 << 16, Rows: 256, GeneratedTokens: 64, Work: 1 << 24}

func newActor(t testing.TB, reach int, limits Limits, s script) *actor {
	program := &kernels.Program{Ops: []kernels.Op{&kernels.Project{W: &kernels.Dense{Cols: 1, Values: []float32{1}}}}}
	capacity := kernels.Capacity{Rows: 256, Nodes: 1 << 13, Reads: 512, Listed: 1 << 18, Masks: 64, Slots: 5 << 14, InFlight: 1}
	p := must(prompt.New(scriptFormat(reach), tinyTokenizer()))
	a := &actor{Reader: NewReader(p, scheduler.CostOf(program), 1<<18, limits), script: s, slots: make([]*mind, capacity.Slots)}
	a.scheduler = scheduler.New([]kernels.Runner{a}, scheduler.Settings{Program: program, Capacity: capacity})
	t.Cleanup(a.scheduler.Close)
	return a
}

func (m *mind) read() string {
	var pieces [][]byte
	for ; m != nil; m = m.before {
		pieces = append(pieces, m.text)
	}
	slices.Reverse(pieces)
	return string(slices.Concat(pieces...))
}

func (a *actor) step(m *mind, token int32) *mind {
	text := a.Tokenizer.Bytes(token)
	contextEnd, _ := a.Tokenizer.Control("<|im_start|>")
	switch {
	case token == contextEnd:
		return &mind{context: m.read()}
	case text == nil:
		next := &mind{answering: true}
		for _, answer := range a.script(m.context, m.read()) {
			next.answers = append(next.answers, answer+"~")
		}
		slices.Sort(next.answers)
		return next
	case !m.answering:
		return &mind{before: m, text: text, context: m.context}
	case string(text) == "~":
		return &mind{answering: true, answers: m.answers}
	}
	return &mind{answering: true, answers: m.answers, said: m.said + string(text)}
}

func (a *actor) score(m *mind, token int32) float32 {
	said := m.said + cmp.Or(string(a.Tokenizer.Bytes(token)), "~")
	if i, _ := slices.BinarySearch(m.answers, said); i < len(m.answers) && strings.HasPrefix(m.answers[i], said) {
		return 0
	}
	return unlikely
}

// sample takes the allowed token that gets furthest with an answer, or else an "x" or the first that is allowed.
func (a *actor) sample(m *mind, allowed []uint32) (best int32) {
	most := -1
	for token := range int32(a.Tokenizer.Size()) {
		text, worth := string(a.Tokenizer.Bytes(token)), 0
		if a.score(m, token) == 0 && text != "~" {
			worth = 2 + len(text)
		} else if text == "x" {
			worth = 1
		}
		if allowed[token/32]>>(token%32)&1 == 1 && worth > most {
			best, most = token, worth
		}
	}
	return best
}

func (a *actor) Start(p *kernels.Pass) {
	started, root, byRow := time.Now(), &mind{}, make([]*mind, len(p.Tokens))
	for _, n := range p.Nodes {
		m := root
		if n.Parent != kernels.None {
			m = a.slots[p.Nodes[n.Parent].Slot+p.Nodes[n.Parent].Len-1]
		}
		for i := int32(0); n.Live() && i < n.Len; i++ {
			m = a.step(m, p.Tokens[n.Row+i])
			a.slots[n.Slot+i], byRow[n.Row+i] = m, m
		}
	}
	for i, read := range p.Reads {
		for at := read.First; at < read.First+read.Count; at++ {
			p.Scores[at] = a.score(byRow[read.Row], p.Listed[at])
		}
		if read.Kind == kernels.Sample {
			p.Sampled[i] = a.sample(byRow[read.Row], p.Masks[read.Mask:])
		}
	}
	a.rows, a.busy = a.rows+len(p.Tokens), a.busy+time.Since(started)
}

func (a *actor) Wait(*kernels.Pass) error                       { return nil }
func (a *actor) Inspect(kernels.Buffer, int) ([]float32, error) { return nil, nil }
func (a *actor) Close()                                         {}

// textOf takes a context that starts with a bracket as JSON.
func textOf(context string) *schema.Text {
	if json.Valid([]byte(context)) && strings.ContainsAny(context[:1], "[{") {
		return must(schema.ParseText([]byte(context)))
	}
	return schema.NewText(context)
}

func (a *actor) fill(t testing.TB, plan *schema.Plan, context string) (*schema.Filled, Tokens, error) {
	text := textOf(context)
	job := must(a.Prepare(text, plan, schema.Options{}, &Tuning{}))
	tree := must(a.scheduler.Open(t.Context(), job.Shape()))
	defer tree.Close()
	answer, tokens, err := job.Run(t.Context(), tree)
	filled, err := plan.Assemble(text, must(answer, err), schema.Options{})
	return filled, tokens, err
}

func compile(source string) *schema.Plan { return must(schema.Compile([]byte(source))) }

// scene is a request, a script, and the reply that must follow.
type scene struct {
	name, schema, context string
	script                script
	// want is the value or the error. Each of meta is a regular expression that the reply's meta matches.
	want string
	meta []string
}

func play(t *testing.T, reach int, limits Limits, scenes []scene) {
	for _, s := range scenes {
		t.Run(s.name, func(t *testing.T) {
			filled, _, err := newActor(t, reach, limits, s.script).fill(t, compile(s.schema), s.context)
			if err != nil && !strings.Contains(err.Error(), s.want) || err == nil && string(filled.Value) != s.want {
				t.Errorf("got %s, %v\nwant %s\n%s", filled.Value, err, s.want, filled.Meta)
			}
			for _, want := range s.meta {
				if !regexp.MustCompile(want).Match(filled.Meta) {
					t.Errorf("%s does not match %s", filled.Meta, want)
				}
			}
		})
	}
}
