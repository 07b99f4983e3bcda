package records

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// headerLines is how far down a file its header may stand.
const headerLines = 30

// noSeparator stands in no line, so it reads each as one cell.
const noSeparator = '\n'

var errQuote = errors.New(`a cell opens with " and does not end with one; inside quotes, write " twice`)

func readDelimited(in *lines, table Table, emit func(Row) bool) error {
	h, err := findHeader(in, table)
	if err != nil {
		return err
	}
	in.skip(h.end)
	for _, more := in.peek(0); more; _, more = in.peek(0) {
		cells, taken, err := in.split(0, h.separator)
		row := Row{Place: in.place(), Columns: h.columns, Err: err, separator: h.separator}
		in.skip(taken)
		if err == nil && filled(cells) == 0 {
			continue
		}
		if err == nil && (len(cells) < len(h.columns) || filled(cells[len(h.columns):]) > 0) {
			row.Err = fmt.Errorf("the row has %d cells and the header has %d; put quotes around a cell that holds %q or a line break",
				len(cells), len(h.columns), h.separator)
		}
		for i, cell := range cells[:min(len(cells), len(h.columns))] {
			if h.fromBatch {
				cell = unescapeFormula(cell)
			}
			if !utf8.ValidString(cell) {
				row.Err = errEncoding
			}
			if i != h.id { // which must still match the user's own
				cell = norm.NFC.String(cell)
			}
			row.Cells = append(row.Cells, Cell{Text: cell})
		}
		if h.pick(&row); !emit(row) {
			break
		}
	}
	return nil
}

func filled(cells []string) (count int) {
	for _, cell := range cells {
		if cell != "" {
			count++
		}
	}
	return count
}

type header struct {
	layout
	columns   []string
	separator byte
	// start and end count lines from the top.
	start, end int
}

// findHeader takes the first row that names the column of texts under some separator. Only titles may stand above
// it: rows with fewer cells filled, or any rows if an empty one follows them.
func findHeader(in *lines, table Table) (header, error) {
	separators, top := []byte(",;\t|"), 0
	if line, _ := in.peek(0); len(strings.Trim(line, `"`)) == len("sep=,") && strings.HasPrefix(strings.ToLower(strings.Trim(line, `"`)), "sep=") {
		separators, top = []byte(strings.Trim(line, `"`)[len("sep="):]), 1
	}
	var best, widest header
	for _, separator := range separators {
		above, gap := 0, false
		for at := top; at < headerLines && (best.columns == nil || at <= best.start); {
			cells, taken, _ := in.split(at, separator)
			h := header{columns: cells, separator: separator, start: at, end: at + max(taken, 1)}
			for len(h.columns) > 0 && h.columns[len(h.columns)-1] == "" {
				h.columns = h.columns[:len(h.columns)-1]
			}
			if len(cells) == 1 {
				h.separator = noSeparator
			}
			h.layout, _ = table.layOut(h.columns)
			if h.text >= 0 && (filled(cells) > above || gap) && (best.columns == nil || at < best.start || len(h.columns) > len(best.columns)) {
				best = h
			}
			if filled(cells) > filled(widest.columns) {
				widest = h
			}
			at, above, gap = h.end, max(above, filled(cells)), filled(cells) == 0
		}
	}
	if best.columns == nil {
		best = widest
	}
	if best.columns == nil {
		return best, fmt.Errorf("%s: the file has no header and no rows", in.path)
	}
	_, err := table.layOut(best.columns)
	if slices.ContainsFunc(best.columns, func(name string) bool { return !utf8.ValidString(name) }) {
		err = errEncoding
	}
	if err != nil {
		return best, fmt.Errorf("%s:%d: %w", in.path, best.start+1, err)
	}
	for i := range best.columns {
		if best.fromBatch {
			best.columns[i] = unescapeFormula(best.columns[i])
		}
	}
	return best, nil
}

// split reads the row that starts so many lines ahead, and gives its trimmed cells and how many lines they take.
// encoding/csv would let one stray quote swallow the rows after it. Here it costs only its own line.
func (l *lines) split(from int, separator byte) (cells []string, taken int, err error) {
	rest, found := l.peek(from)
	if !found {
		return nil, 0, nil
	}
	last := from
	for more := true; more; {
		var cell string
		if body, opens := strings.CutPrefix(strings.TrimLeft(rest, " "), `"`); opens {
			content, after, end, closed := l.quoted(body, last)
			if after = strings.TrimLeft(after, " "); closed && (after == "" || after[0] == separator) {
				cells, last = append(cells, strings.TrimSpace(content)), end
				rest, more = strings.CutPrefix(after, string(separator))
				continue
			}
			// Where commas need no quotes, many programs write none, and a quote is then part of the text.
			if separator != '\t' && separator != noSeparator {
				return cells, last - from + 1, errQuote
			}
		}
		cell, rest, more = strings.Cut(rest, string(separator))
		cells = append(cells, strings.TrimSpace(cell))
	}
	return cells, last - from + 1, nil
}

// quoted reads a cell from just past its opening quote, and gives what follows it and the line that it ends on.
func (l *lines) quoted(rest string, line int) (content, after string, end int, closed bool) {
	var cell strings.Builder
	for more := true; more && cell.Len() < maxRowBytes; {
		before, after, found := strings.Cut(rest, `"`)
		cell.WriteString(before)
		switch {
		case !found:
			cell.WriteByte('\n')
			line++
			rest, more = l.peek(line)
		case strings.HasPrefix(after, `"`):
			cell.WriteByte('"')
			rest = after[1:]
		default:
			return cell.String(), after, line, true
		}
	}
	return "", "", 0, false
}
