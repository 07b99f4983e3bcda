package records

import (
	"fmt"
	"regexp"
	"strconv"
)

// What the output of deg batch and its reader agree on.
const (
	// BatchMark is the column that marks the output of deg batch, and holds its format version.
	BatchMark = "deg_batch"
	// BatchVersion is the version that is written, and the newest that is read.
	BatchVersion = 1
	// BatchPrefix goes before the name of one of the CSV's own columns where a field has that name.
	BatchPrefix = "deg_"
)

// formula matches what a spreadsheet may run, behind any apostrophes, so that escaping can be undone exactly.
var formula = regexp.MustCompile(`^'*(?:[\t\r\n]|[\s\pZ\pC]*[-=+@－＝＋＠])`)

// EscapeFormula puts an apostrophe before a text that a spreadsheet could take for a formula. Rows takes it off again.
func EscapeFormula(text string) string {
	if formula.MatchString(text) {
		return "'" + text
	}
	return text
}

func unescapeFormula(cell string) string {
	if cell != "" && cell[0] == '\'' && formula.MatchString(cell) {
		return cell[1:]
	}
	return cell
}

// checkBatchVersion lets a row that a person added go without one.
func checkBatchVersion(row Row) error {
	mark, _ := row.Cell(BatchMark)
	if version, _ := strconv.ParseFloat(mark.Text, 64); version > BatchVersion {
		return fmt.Errorf("this output of deg batch has format version %s, and this deg reads up to %d; update deg", mark.Text, BatchVersion)
	}
	return nil
}

// failed reports whether deg batch recorded an error for the row.
func (r Row) failed() bool {
	message, found := r.Cell(BatchPrefix + "error")
	if !found {
		message, _ = r.Cell("error")
	}
	return r.fromBatch && !message.blank()
}
