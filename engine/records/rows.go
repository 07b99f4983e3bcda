package records

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"deg/schema"
)

// Table says how to read a table.
type Table struct {
	// Schema, for Load, says which columns are labels and of what type.
	Schema json.RawMessage
	// Column names the column of texts. The default is the one with a name such as "text" or "context".
	Column string
	// IDColumn names the column of ids. The default is "id" if there is one, and otherwise the row's number.
	IDColumn string
	// Encoding is that of a file with no byte order mark, such as "windows-1252". The default is UTF-8.
	Encoding string
	// Options settle labels that can be read in two ways, by their DateOrder, DecimalMark and DefaultOffset.
	Options schema.Options
	// Notes, unless nil, is told of the fields that Load found no column for, and of rows with no label.
	Notes io.Writer

	// labels holds the folded names of the schema's properties, none of which is taken for the text by default.
	labels []string
}

// Cell is a row's value in one column.
type Cell struct {
	Text string
	// JSON says that Text is JSON of some other type than string.
	JSON bool
}

// Row is a row of a table, a line of JSON Lines, or a file of a folder.
type Row struct {
	// Number counts from 1, over the rows that are not empty.
	Number int
	// Place is the file and line, for messages.
	Place string
	// ID is the row's id or else its Number, or a file's path within the folder.
	ID Cell
	// Text is what to fill a schema from: a string, or a JSON object or array.
	Text Cell
	// Columns names the Cells. Rows may share it.
	Columns []string
	Cells   []Cell
	// Err, unless nil, says why this row cannot be used. It does not name the Place.
	Err error

	fromBatch bool // the row is output of deg batch
	separator byte
}

// ErrEmptyText is the Err of a row with nothing in its column of texts.
var ErrEmptyText = errors.New("the text is empty")

// ErrNoTextColumn is the fault of a file in which no column has a usual name for texts, when none was named.
var ErrNoTextColumn = errors.New("no column is plainly the text, so name it with --column")

// Rows streams a CSV, TSV or JSON Lines file, plain or .gz, or the text files in and below a folder. A fault of one
// row is in its Err, and the rows go on. A fault of the whole file is the last thing given.
func Rows(path string, table Table) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		number, stopped := 0, false
		err := readRows(path, table, func(row Row) bool {
			number++
			if row.Number = number; row.ID.blank() {
				row.ID = Cell{strconv.Itoa(number), true}
			}
			if row.Err == nil && row.Text.blank() {
				row.Err = ErrEmptyText
			}
			stopped = !yield(row, nil)
			return !stopped
		})
		if err != nil && !stopped {
			yield(Row{}, err)
		}
	}
}

func readRows(path string, table Table, emit func(Row) bool) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return readFolder(path, table, emit)
	}
	in, err := openLines(path, table.Encoding)
	if err != nil {
		return err
	}
	defer in.Close()
	read := readJSONLines
	if in.delimited() {
		read = readDelimited
	}
	return errors.Join(read(in, table, emit), in.err())
}

// Cell finds a column's value, whatever the case and spacing of its name.
func (r Row) Cell(column string) (Cell, bool) {
	if found := find(r.Columns, column); len(found) > 0 && found[0] < len(r.Cells) {
		return r.Cells[found[0]], true
	}
	return Cell{}, false
}

func (c Cell) blank() bool { return strings.TrimSpace(c.Text) == "" || c.JSON && c.Text == "null" }

// Context is the cell as a request's text.
func (c Cell) Context() (*schema.Text, error) {
	if c.JSON {
		return schema.ParseText([]byte(c.Text))
	}
	text := schema.NewText(c.Text)
	return text, text.Err()
}

// MarshalJSON gives the cell as it would stand in JSON Lines.
func (c Cell) MarshalJSON() ([]byte, error) {
	if c.JSON {
		return []byte(c.Text), nil
	}
	return []byte(quote(c.Text)), nil
}

// Fold is what two spellings of one name share: "Order ID", "order_id" and "orderId" fold alike.
func Fold(name string) string {
	letters := []rune(norm.NFKC.String(name))
	var folded strings.Builder
	for i, r := range letters {
		// Elsewhere a hyphen has a meaning, as in -1, 1-5 and A-.
		joins := r == '-' && i > 0 && i+1 < len(letters) && unicode.IsLetter(letters[i-1]) && unicode.IsLetter(letters[i+1])
		if !joins && r != '_' && !unicode.IsSpace(r) && !unicode.Is(unicode.Cf, r) {
			folded.WriteRune(unicode.ToLower(r))
		}
	}
	return folded.String()
}

// find lists where a name stands among names: as it is spelled, or failing that as it folds.
func find(names []string, name string) (found []int) {
	for i, other := range names {
		if other == name {
			found = append(found, i)
		}
	}
	if found != nil {
		return found
	}
	folded := Fold(name)
	for i, other := range names {
		if Fold(other) == folded {
			found = append(found, i)
		}
	}
	return found
}

// findColumn also passes over the marks that end a form's headings, as in "Urgent?" and "Name *".
func findColumn(columns []string, name string) []int {
	if found := find(columns, name); found != nil {
		return found
	}
	bare := make([]string, len(columns))
	for i, column := range columns {
		bare[i] = strings.TrimRight(Fold(column), "?:*")
	}
	return find(bare, name)
}

// usualTextColumns are tried group by group.
var usualTextColumns = [][]string{
	{"text", "context"},
	{"body", "content", "message", "input", "sentence", "utterance", "document", "review", "comment", "description"},
}

// layout says which columns hold what. An index of -1 stands for none.
type layout struct {
	text, id  int
	fromBatch bool
}

func (t Table) layOut(columns []string) (l layout, err error) {
	named := func(names ...string) (found []int) {
		for _, name := range names {
			found = append(found, findColumn(columns, name)...)
		}
		return found
	}
	l = layout{text: -1, id: -1, fromBatch: named(BatchMark) != nil}
	var texts, ids []int
	if t.Column != "" {
		texts = named(t.Column)
	}
	// The output of deg batch has its own names, whatever the input's were.
	if l.fromBatch {
		if own := named(BatchPrefix+"text", "text"); own != nil && (texts == nil || slices.Contains(t.labels, Fold(t.Column))) {
			texts = own[:1]
		}
		ids = named(BatchPrefix + "id")
	}
	for _, group := range usualTextColumns {
		if texts == nil && t.Column == "" {
			texts = named(slices.DeleteFunc(slices.Clone(group), func(name string) bool { return slices.Contains(t.labels, name) })...)
		}
	}
	if t.IDColumn != "" {
		ids = named(t.IDColumn)
	}
	if ids == nil && (t.IDColumn == "" || l.fromBatch) {
		ids = named("id")
	}
	if ids != nil {
		l.id = ids[0]
	}
	if texts != nil {
		l.text = texts[0]
	}
	switch {
	case texts == nil && t.Column != "":
		err = fmt.Errorf("there is no column %q", t.Column)
	case texts == nil:
		err = ErrNoTextColumn
	case len(texts) > 1:
		err = fmt.Errorf("both %q and %q may be the text, so name one with --column", columns[texts[0]], columns[texts[1]])
	case ids == nil && t.IDColumn != "":
		err = fmt.Errorf("there is no column %q", t.IDColumn)
	default:
		return l, nil
	}
	return l, fmt.Errorf("%w; the columns are %s", err, list(columns))
}

// pick sets the row's id and text from the cells that it has.
func (l layout) pick(row *Row) {
	row.fromBatch = l.fromBatch
	if l.id >= 0 && l.id < len(row.Cells) {
		row.ID = row.Cells[l.id]
	}
	if l.text >= 0 && l.text < len(row.Cells) {
		row.Text = row.Cells[l.text]
	}
}

// list quotes the first few names, for a message.
func list(names []string) string {
	const most = 30
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, excerpt(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}

// excerpt quotes the start of a text, for a message.
func excerpt(text string) string {
	const most = 60
	if letters := []rune(text); len(letters) > most {
		text = string(letters[:most]) + "…"
	}
	return strconv.Quote(text)
}
