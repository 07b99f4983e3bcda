package records

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

func readJSONLines(in *lines, table Table, emit func(Row) bool) error {
	if first := in.first(); first == "{" || strings.HasPrefix(first, "[") {
		return fmt.Errorf("%s: this is one JSON document, and JSON Lines has one object on each line; convert an array with jq -c '.[]'", in.path)
	}
	// Most lines have the columns of the one before.
	var columns []string
	var known layout
	var fault error
	for line, more := in.peek(0); more; line, more = in.peek(0) {
		row := Row{Place: in.place()}
		in.skip(1)
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		switch {
		case !utf8.ValidString(line):
			row.Err = errEncoding
		case line[0] != '{':
			row.Err = errors.New("the line is not a JSON object")
		default:
			row.Columns, row.Cells, row.Err = members(line)
		}
		if row.Err == nil {
			if columns == nil || !slices.Equal(columns, row.Columns) {
				columns = row.Columns
				known, fault = table.layOut(columns)
			}
			known.pick(&row)
			row.Err, row.Text.JSON = fault, row.Text.holds("{[n")
		}
		if !emit(row) {
			break
		}
	}
	return nil
}

// holds reports whether the cell is JSON that starts with one of the bytes.
func (c Cell) holds(starts string) bool { return c.JSON && strings.Contains(starts, c.Text[:1]) }

// members takes a JSON object or array apart. An array's members have no names.
func members(text string) (names []string, cells []Cell, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("not valid JSON: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
		}
	}()
	decoder := jsontext.NewDecoder(strings.NewReader(text))
	opening, err := decoder.ReadToken()
	if err != nil {
		return nil, nil, err
	}
	for named := opening.Kind() == '{'; decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; {
		raw, err := decoder.ReadValue()
		if err != nil {
			return nil, nil, err
		}
		cell := Cell{string(raw), true}
		if raw.Kind() == '"' {
			content, _ := jsontext.AppendUnquote(nil, raw) // the decoder has checked it
			cell = Cell{Text: string(content)}
		}
		if named && len(names) == len(cells) {
			names = append(names, cell.Text)
		} else {
			cells = append(cells, cell)
		}
	}
	if _, err := decoder.ReadToken(); err != nil {
		return nil, nil, err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, nil, errors.New("something follows the value")
	}
	return names, cells, nil
}

// quote writes a string as JSON, with U+FFFD for bytes that are not UTF-8.
func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return string(quoted)
}
