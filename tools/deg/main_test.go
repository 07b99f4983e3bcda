package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding/unicode"

	"deg/engine/model/synthetic"
)

const (
	ticketSchema = "../../examples/ticket.json"
	ticketText   = "Order AB-1234 was charged twice.\nRefund the café 😀 today!"
	// runMain makes the test binary act as deg.
	runMain = "TEST_RUN_MAIN"
)

func TestMain(m *testing.M) {
	if os.Getenv(runMain) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// invocation is one run of deg, in an environment of its own that reaches no hub.
type invocation struct {
	arguments, environment []string
	input                  string
}

func (i invocation) command(t *testing.T) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], i.arguments...)
	command.Env = append([]string{runMain + "=1", "HF_HUB_OFFLINE=1", "HF_HOME=" + t.TempDir()}, i.environment...)
	return command
}

func (i invocation) run(t *testing.T) (stdout, stderr string, err error) {
	command := i.command(t)
	var out, complaints strings.Builder
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(i.input), &out, &complaints
	err = command.Run()
	return out.String(), complaints.String(), err
}

func (i invocation) output(t *testing.T) string {
	t.Helper()
	stdout, stderr, err := i.run(t)
	if err != nil {
		t.Fatalf("deg %q: %v\n%s", i.arguments, err, stderr)
	}
	return stdout
}

func deg(arguments ...string) invocation { return invocation{arguments: arguments} }

func (i invocation) with(arguments ...string) invocation {
	i.arguments = slices.Concat(i.arguments, arguments)
	return i
}

func (i invocation) reading(input string) invocation {
	i.input = input
	return i
}

func modelFolder(t *testing.T, m synthetic.Model) string {
	dir := filepath.Join(t.TempDir(), m.Name)
	if err := synthetic.Write(dir, m); err != nil {
		t.Fatal(err)
	}
	return dir
}

func savedFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFillGivesAValidValue(t *testing.T) {
	validator := jsonschema.NewCompiler().MustCompile(ticketSchema)
	for _, m := range synthetic.Tiny {
		fill := deg("fill", "--model", modelFolder(t, m), "--schema", ticketSchema, ticketText)
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(fill.output(t)))
		if err := errors.Join(err, validator.Validate(value)); err != nil {
			t.Fatalf("%s: %v", m.Name, err)
		}
		var reply struct {
			Model string
			Value map[string]any
			Meta  map[string]struct{ Span []int }
		}
		if err := json.Unmarshal([]byte(fill.with("--details", "--offset-unit", "bytes").output(t)), &reply); err != nil {
			t.Fatal(err)
		}
		span := reply.Meta["/order_id"].Span
		if copied := value.(map[string]any)["order_id"]; copied != reply.Value["order_id"] || copied != ticketText[span[0]:span[1]] {
			t.Errorf("%s: order_id is %q, and the details are %+v", m.Name, copied, reply)
		}
		if !strings.HasPrefix(reply.Model, m.Name+"@") {
			t.Errorf("the model's id is %s", reply.Model)
		}
	}
}

func TestEveryWayInGivesTheSameReply(t *testing.T) {
	model := modelFolder(t, synthetic.TinyLlama)
	schema, err := os.ReadFile(ticketSchema)
	if err != nil {
		t.Fatal(err)
	}
	windows := func(text string) string { return strings.ReplaceAll(text+"\n", "\n", "\r\n") }
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows(text))
		return encoded
	}
	quoted, _ := json.Marshal(ticketText)
	bare := deg("fill", "--details", "--max-generated-tokens", "8", "--model", model)
	fill := bare.with("--schema", ticketSchema)
	want := fill.with(ticketText).output(t)
	for name, i := range map[string]invocation{
		"standard input":   fill.reading(ticketText + "\n"),
		"a dash":           fill.with("-").reading(ticketText),
		"BOM and CRLF":     fill.with("--file", savedFile(t, "\ufeff"+windows(ticketText))),
		"UTF-16":           bare.with("--schema", savedFile(t, utf16(string(schema)))).reading(utf16(ticketText)),
		"a JSON string":    fill.with("--json", string(quoted)),
		"an inline schema": bare.with("--schema", string(schema), ticketText),
		"a piped schema":   bare.with("--schema", "-", ticketText).reading(string(schema)),
		"one thread":       fill.with("--threads", "1", ticketText),
		"variables": {
			arguments:   []string{"fill", ticketText},
			environment: []string{"DEG_MODEL=" + model, "DEG_SCHEMA=" + ticketSchema, "DEG_DETAILS=true", "DEG_MAX_GENERATED_TOKENS=8"},
		},
	} {
		if got := i.output(t); got != want {
			t.Errorf("%s gives %s\nwant %s", name, got, want)
		}
	}
	sampled := func(seed string) string { return fill.with("--temperature", "1", "--seed", seed, ticketText).output(t) }
	if first := sampled("1"); first != sampled("1") || first == sampled("2") {
		t.Error("sampling does not follow the seed")
	}
}

func TestNotesGoToStandardError(t *testing.T) {
	fill := deg("fill", "--model", modelFolder(t, synthetic.TinyLlama), "--schema", ticketSchema, "--max-generated-tokens", "2")
	stdout, stderr, err := fill.with("--min-confidence", `{"department":1}`, ticketSchema).run(t)
	for _, want := range []string{"use --file to read that file", "/department is under --min-confidence", "/reply was ended by its limit"} {
		if !strings.Contains(stderr, want) || err != nil || !json.Valid([]byte(stdout)) {
			t.Errorf("got %v, %q and %q, want a note with %q", err, stdout, stderr, want)
		}
	}
}

func TestOtherCommands(t *testing.T) {
	model := modelFolder(t, synthetic.TinyQwen35)
	for _, c := range []struct {
		invocation
		wantEnd string
	}{
		{deg("plan", "--schema", ticketSchema),
			"/department  decide.choice\n/urgent      decide.noul\n/order_id    extract\n/reply       generate\n"},
		{deg("plan", "--schema", `{"properties":{"a\u001b\n":{"type":"boolean"}}}`), `"/a\x1b\n"  decide.noul` + "\n"},
		{deg("pull", model), model + "\n"},
		{deg("check", "--model", model), "agree with the reference\n"},
	} {
		if got := c.output(t); !strings.HasSuffix(got, c.wantEnd) {
			t.Errorf("deg %q printed %q", c.arguments, got)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	model, cut := modelFolder(t, synthetic.TinyLlama), modelFolder(t, synthetic.TinyLlama)
	if err := os.Truncate(filepath.Join(cut, "model.safetensors"), 100_000); err != nil {
		t.Fatal(err)
	}
	// With no model named, these show that a request is checked before one is looked for.
	fill := deg("fill", "--schema", ticketSchema)
	for _, c := range []struct {
		invocation
		want string
	}{
		{fill, "standard input is empty"},
		{fill.with("--file", "absent.txt"), "absent.txt: no such file"},
		{fill.with("--file", "."), "use deg batch"},
		{deg("fill", "text"), "missing flags: --schema"},
		{deg("batch", "--schema", ticketSchema, "../../examples/ticket.txt"), "give its folder"},
		{deg("fill", "--model", model, "--schema", `{"format":"date"}`, "03/04/2024"), "give --date-order DMY, MDY or YMD. --details"},
		{deg("fill", "--model", model, "--schema", `{"type":"number"}`, "1.250"), "give --decimal-mark"},
		{deg("fill", "--model", model, "--schema", `{"format":"time"}`, "14:30"), "give --default-offset"},
		{fill.with("--file", ticketSchema, "text"), "both a text argument and --file"},
		{fill.reading("caf\xe9"), "UTF-8"},
		{fill.with("--json", "{"), "not valid JSON"},
		{fill.with("--date-order", "YDM", "text"), "date_order must be"},
		{fill.with("--min-confidence", `{"nothing":0.5}`, "text"), "nothing"},
		{fill.with("text"), "Qwen/Qwen3.5-0.8B (revision main) is not in"},
		{fill.with("--model", cut, "text"), "the file is cut short"},
		{fill.with("--model", model, "--device", "tpu", "text"), `there is no device "tpu"`},
		{fill.with("--model", model, "--format", "unknown", "text"), "unknown"},
		{fill.with("--model", model, "--max-context-tokens", "7", "1234567890"), "10 tokens"},
		{deg("fill", "--schema", "-").reading("{}"), "cannot both come from standard input"},
		{deg("plan", "--schema", savedFile(t, `{"properties":{"a":{"type":"boolean","x-generate":true}}}`)), "/properties/a"},
	} {
		if stdout, stderr, err := c.run(t); err == nil || stdout != "" || !strings.Contains(stderr, c.want) {
			t.Errorf("deg %q: got %v, %q and %q, want %q", c.arguments, err, stdout, stderr, c.want)
		}
	}
}

func TestUnfillableKeepsTheOtherAnswersForDetails(t *testing.T) {
	fill := deg("fill", "--model", modelFolder(t, synthetic.TinyLlama), "no digits here",
		"--schema", `{"required": ["ok", "total"], "properties": {"ok": {"type": "boolean"}, "total": {"type": "number"}}}`)
	if stdout, stderr, err := fill.run(t); err == nil || stdout != "" || !strings.Contains(stderr, "/total") {
		t.Errorf("got %q, %q, %v", stdout, stderr, err)
	}
	if stdout, _, err := fill.with("--details").run(t); err == nil || !strings.Contains(stdout, `"unfillable"`) || !strings.Contains(stdout, `"ok": `) {
		t.Errorf("with --details, got %q, %v", stdout, err)
	}
}
