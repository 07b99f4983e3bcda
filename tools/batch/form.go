package batch

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"deg/engine/records"
	"deg/schema"
)

// form is an output format. Each row that it encodes starts with its lead, the row's number and a comma.
type form struct {
	header []byte
	lead   string
	// quoted says that a line break between quotes does not end a row.
	quoted bool
	encode func(row records.Row, result Result, model string) ([]byte, error)
}

func (j Job) writesCSV() bool { return j.CSV || records.Extension(j.Out) == ".csv" }

func (j Job) form() (form, error) {
	if !j.writesCSV() {
		return form{lead: `{"row":`, encode: j.jsonLine}, nil
	}
	if j.Details {
		return form{}, errors.New("--details needs JSON Lines, and the output is CSV")
	}
	return csvForm(j.Plan.Root)
}

func (j Job) jsonLine(row records.Row, result Result, model string) ([]byte, error) {
	line := struct {
		Row     int             `json:"row"`
		ID      records.Cell    `json:"id"`
		Text    records.Cell    `json:"text"`
		Value   json.RawMessage `json:"value,omitempty"`
		Error   *schema.Error   `json:"error,omitempty"`
		Partial json.RawMessage `json:"partial,omitempty"`
		review
		Meta    json.RawMessage `json:"meta,omitempty"`
		Usage   Usage           `json:"usage,omitzero"`
		Model   string          `json:"model"`
		Version int             `json:"deg_batch"`
	}{Row: row.Number, ID: row.ID, Text: row.Text, Value: result.Value, Error: result.Error, Model: model, Version: records.BatchVersion}
	if result.Error != nil {
		line.Value, line.Partial = nil, result.Value
	}
	if j.Details {
		line.Meta, line.Usage = result.Meta, result.Usage
	}
	var err error
	if line.review, err = reviewOf(result); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(line)
	return out.Bytes(), err
}

// review is what a person needs to pick the rows to check.
type review struct {
	// Confidence is that of the least confident field.
	Confidence *float64 `json:"confidence,omitempty"`
	// Notes say what the value alone would hide.
	Notes []string `json:"notes,omitempty"`
}

func reviewOf(result Result) (r review, err error) {
	var meta map[string]struct {
		Confidence        *float64 `json:"answer_confidence"`
		NullReason        string   `json:"null_reason"`
		FinishReason      string   `json:"finish_reason"`
		LikelyAbsent      bool     `json:"likely_absent"`
		Abstained, Capped bool
		Dropped           int
	}
	if len(result.Meta) > 0 {
		err = json.Unmarshal(result.Meta, &meta)
	}
	for _, pointer := range slices.Sorted(maps.Keys(meta)) {
		entry := meta[pointer]
		if entry.Confidence != nil && (r.Confidence == nil || *entry.Confidence < *r.Confidence) {
			r.Confidence = entry.Confidence
		}
		note := func(applies bool, what string) {
			if applies {
				r.Notes = append(r.Notes, pointer+": "+what)
			}
		}
		note(entry.LikelyAbsent, "likely_absent")
		note(entry.Abstained, "abstained")
		note(entry.NullReason != "" && entry.NullReason != schema.NotInText && !entry.Abstained, entry.NullReason)
		note(entry.Capped, "capped")
		note(entry.Dropped > 0, "dropped")
		note(entry.FinishReason == "length", "length")
	}
	return r, err
}

// csvForm has a column for each field that is no object, named by its dotted path.
func csvForm(root *schema.Field) (form, error) {
	fields := columnNames(root, "")
	if root.Mode != schema.Object {
		fields = []string{"value"}
	}
	var taken []string
	for _, name := range fields {
		taken = append(taken, records.Fold(name))
	}
	for _, f := range root.Fields {
		taken = append(taken, records.Fold(f.Key))
	}
	var clash error
	own := func(names ...string) []string {
		for i, name := range names {
			if slices.Contains(taken, records.Fold(records.BatchPrefix+name)) {
				clash = fmt.Errorf("the CSV keeps the name %s for itself; rename that field, or write JSON Lines", records.BatchPrefix+name)
			}
			if name == "batch" || slices.Contains(taken, name) {
				names[i] = records.BatchPrefix + name
			}
		}
		return names
	}
	for i := range fields {
		fields[i] = records.EscapeFormula(fields[i])
	}
	header := csvLine(slices.Concat(own("row", "id", "text"), fields, own("confidence", "notes", "error", "batch")))
	// Without the byte order mark Excel reads the file in the system's code page.
	return form{header: append([]byte("\ufeff"), header...), quoted: true, encode: func(row records.Row, result Result, _ string) ([]byte, error) {
		text := row.Text.Text
		if context, err := row.Text.Context(); err == nil {
			text = context.String()
		}
		id, _ := row.ID.MarshalJSON()
		r, err := reviewOf(result)
		confidence, failure := "", ""
		if r.Confidence != nil {
			confidence = strconv.FormatFloat(*r.Confidence, 'f', 4, 64)
		}
		if result.Error != nil {
			failure = result.Error.Error()
		}
		cells := appendCells([]string{strconv.Itoa(row.Number), csvCell(id), records.EscapeFormula(text)}, root, result.Value)
		return csvLine(append(cells, confidence, records.EscapeFormula(strings.Join(r.Notes, ", ")), records.EscapeFormula(failure),
			strconv.Itoa(records.BatchVersion))), err
	}}, clash
}

func columnNames(f *schema.Field, name string) (names []string) {
	if f.Mode != schema.Object {
		return []string{name}
	}
	if name != "" {
		name += "."
	}
	for _, member := range f.Fields {
		names = append(names, columnNames(member, name+member.Key)...)
	}
	return names
}

func appendCells(cells []string, f *schema.Field, value json.RawMessage) []string {
	if f.Mode != schema.Object {
		return append(cells, csvCell(value))
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(value, &members) // an absent object leaves its cells empty
	for _, member := range f.Fields {
		cells = appendCells(cells, member, members[member.Key])
	}
	return cells
}

// csvCell escapes only strings. Other JSON starts no formula, and a negative number should stay a number.
func csvCell(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil { // also for null
		return records.EscapeFormula(text)
	}
	return string(value)
}

func csvLine(cells []string) []byte {
	var out bytes.Buffer
	_ = csv.NewWriter(&out).WriteAll([][]string{cells}) // a buffer takes everything
	return bytes.ToValidUTF8(out.Bytes(), []byte("\ufffd"))
}
