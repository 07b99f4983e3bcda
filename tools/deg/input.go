package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"deg/schema"
)

// standardInput is the path that stands for it.
const standardInput = "-"

// readFile gives a file's text however it was saved: UTF-8, or UTF-16 with a byte order mark, with any line ends.
// Other bytes pass unchanged, for the schema package to refuse with their place.
func readFile(path string) ([]byte, error) {
	file := os.Stdin
	if path != standardInput {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	return []byte(lineEnds.Replace(string(data))), err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

type schemaFlag struct {
	Schema string `short:"s" required:"" placeholder:"FILE" help:"A JSON Schema: a file, - for standard input, or the JSON itself."`
}

// optionalSchemaFlag is for the commands whose model may bring its own schema.
type optionalSchemaFlag struct {
	Schema string `short:"s" placeholder:"FILE" help:"A JSON Schema: a file, - for standard input, or the JSON itself. The default is the one that the model was trained for."`
}

func (f optionalSchemaFlag) compileFor(model history) (plan *schema.Plan, source []byte, err error) {
	given := cmp.Or(f.Schema, model.onlySchema())
	if given == "" {
		return nil, nil, errors.New("missing flags: --schema=FILE")
	}
	if plan, source, err = (schemaFlag{given}).compileWithSource(); err == nil {
		model.noteOtherSchema(plan)
	}
	return plan, source, err
}

func (f schemaFlag) compile() (*schema.Plan, error) {
	plan, _, err := f.compileWithSource()
	return plan, err
}

func (f schemaFlag) compileWithSource() (plan *schema.Plan, source []byte, err error) {
	if strings.HasPrefix(strings.TrimSpace(f.Schema), "{") {
		plan, err = schema.Compile([]byte(f.Schema))
		return plan, []byte(f.Schema), err
	}
	if source, err = readFile(f.Schema); err != nil {
		return nil, nil, err
	}
	if plan, err = schema.Compile(source); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", f.Schema, err)
	}
	return plan, source, nil
}
