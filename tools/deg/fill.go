package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/term"

	"deg/engine"
	"deg/schema"
)

type fillCommand struct {
	Text *string `arg:"" optional:"" help:"The text. Without it or --file, standard input is read."`
	optionalSchemaFlag
	File    string `short:"f" placeholder:"FILE" help:"Read the text from a file. Spans count it with LF line ends and no byte order mark."`
	JSON    bool   `name:"json" help:"The text is a JSON value, and spans say where in it they lie."`
	Details bool   `short:"d" help:"Print the whole reply: value, confidences, spans and usage."`
	engineFlags
	Options optionFlags `embed:"" group:"Request options"`
}

type optionFlags struct {
	Temperature   float64 `placeholder:"T" help:"Above 0, generated fields are sampled and not greedy. At most 2."`
	Seed          int64   `placeholder:"N" help:"The seed for sampling."`
	DateOrder     string  `placeholder:"ORDER" help:"How to read a date such as 01/02/2024: DMY, MDY or YMD."`
	DecimalMark   string  `placeholder:"MARK" help:"How to read a number such as 1.234: . or ,"`
	DefaultOffset string  `placeholder:"OFFSET" help:"The UTC offset of a time written without one, such as Z or +02:00."`
	OffsetUnit    string  `placeholder:"UNIT" help:"What spans count: code_points (the default), utf16 or bytes."`
	MinConfidence string  `placeholder:"P" help:"The least probability at which an answer stands: a number, or a JSON object of them by field."`
}

func (f optionFlags) parse() (schema.Options, error) {
	options := schema.Options{
		Temperature: f.Temperature, Seed: f.Seed, DateOrder: strings.ToUpper(f.DateOrder), DecimalMark: f.DecimalMark,
		DefaultOffset: f.DefaultOffset, OffsetUnit: schema.Unit(f.OffsetUnit),
	}
	if f.MinConfidence != "" {
		options.MinConfidence = &schema.Floors{}
		if err := options.MinConfidence.UnmarshalJSON([]byte(f.MinConfidence)); err != nil {
			return options, err
		}
	}
	return options, options.Check()
}

func (*fillCommand) Help() string {
	return `Examples:

	deg fill --schema ticket.json "Order AB-1234 was charged twice."
	deg fill --schema invoice.json --file invoice.txt --date-order DMY --details
	deg fill --schema '{"enum": ["spam", "not spam"]}' < mail.txt`
}

func (c *fillCommand) Run() error {
	// Faults in the request are found before a model is downloaded or loaded.
	request, err := c.request()
	if err != nil {
		return err
	}
	loaded, err := engine.Open(context.Background(), c.config())
	if err != nil {
		return err
	}
	defer loaded.Close()
	reply, err := loaded.Fill(context.Background(), request)
	out := json.NewEncoder(os.Stdout)
	out.SetEscapeHTML(false)
	out.SetIndent("", "  ")
	if err != nil {
		// The other answers are no valid value, so they never stand where a script expects one.
		unfillable, ok := errors.AsType[*schema.Error](err)
		if !ok || reply == nil {
			return err
		}
		if err = errors.New(withFlags.Replace(err.Error())); !c.Details {
			return fmt.Errorf("%w. --details prints the other answers", err)
		}
		return errors.Join(err, out.Encode(struct {
			Error *schema.Error `json:"error"`
			*engine.Reply
		}{unfillable, reply}))
	}
	for _, entry := range reply.Entries {
		if remark := remark(entry); remark != "" {
			fmt.Fprintf(os.Stderr, "deg: note: %s %s\n", printable(entry.Pointer), remark)
		}
	}
	if c.Details {
		return out.Encode(reply)
	}
	return out.Encode(reply.Value)
}

// remedies are the flags that settle a span with several readings, by its null_reason.
var remedies = map[string]string{
	schema.AmbiguousDate:   "--date-order DMY, MDY or YMD",
	schema.AmbiguousNumber: `--decimal-mark "." or ","`,
	schema.MissingOffset:   "--default-offset, such as Z or +02:00",
}

// withFlags turns advice in the API's words into the command line's.
var withFlags = strings.NewReplacer(
	"set the option date_order", "give "+remedies[schema.AmbiguousDate],
	"set the option decimal_mark", "give "+remedies[schema.AmbiguousNumber],
	"set the option default_offset", "give "+remedies[schema.MissingOffset],
)

// remark says what the value alone would hide.
func remark(entry schema.Entry) string {
	switch {
	case remedies[entry.NullReason] != "":
		return fmt.Sprintf("has no value: %s; give %s", entry.NullReason, remedies[entry.NullReason])
	case entry.LikelyAbsent:
		return fmt.Sprintf("is likely absent from the text. It is required, so it has the best guess (confidence %.2f); "+
			"make it nullable to allow null", entry.Confidence)
	case entry.Abstained:
		return fmt.Sprintf("is under --min-confidence (confidence %.2f)", entry.Confidence)
	case entry.NullReason != "" && entry.NullReason != schema.NotInText:
		return "has no value: " + entry.NullReason
	case entry.Dropped > 0:
		return fmt.Sprintf("lacks rows that were found but could not be filled: %d, the first for %s", entry.Dropped, entry.DroppedReason)
	case entry.Capped:
		return "was ended by its limit on items"
	case entry.FinishReason == "length":
		return "was ended by its limit on length"
	}
	return ""
}

func (c *fillCommand) request() (r engine.Request, err error) {
	if r.Options, err = c.Options.parse(); err != nil {
		return r, err
	}
	if c.Schema == standardInput && (c.Text == nil || *c.Text == standardInput) && cmp.Or(c.File, standardInput) == standardInput {
		return r, errors.New("the schema and the text cannot both come from standard input")
	}
	if r.Plan, _, err = c.compileFor(c.history("")); err != nil {
		return r, err
	}
	text, err := c.text()
	if err != nil {
		return r, err
	}
	if err := r.Plan.CheckOptions(r.Options); err != nil {
		return r, err
	}
	if c.JSON {
		r.Text, err = schema.ParseText([]byte(text))
		return r, err
	}
	r.Text = schema.NewText(text)
	return r, r.Text.Err()
}

func (c *fillCommand) text() (string, error) {
	const ways = "give the text as an argument, with --file, or on standard input"
	path := cmp.Or(c.File, standardInput)
	switch {
	case c.Text != nil && c.File != "":
		return "", errors.New("there is both a text argument and --file; give one of them")
	case c.Text != nil && *c.Text != standardInput:
		if info, err := os.Stat(*c.Text); err == nil && info.Mode().IsRegular() {
			fmt.Fprintf(os.Stderr, "deg: note: the text is %q itself; use --file to read that file\n", *c.Text)
		}
		return *c.Text, nil
	case c.Text == nil && c.File == "" && term.IsTerminal(int(os.Stdin.Fd())):
		return "", errors.New("there is no text; " + ways)
	}
	data, err := readFile(path)
	if errors.Is(err, syscall.EISDIR) {
		return "", fmt.Errorf("%s is a folder; use deg batch to fill each of its files", path)
	}
	if err == nil && len(data) == 0 && path == standardInput {
		err = errors.New("standard input is empty; " + ways)
	}
	// Editors and echo end a file with a line break that its writer did not mean as text.
	return strings.TrimRight(string(data), "\n"), err
}
