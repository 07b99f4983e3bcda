package batch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"iter"
	"os"

	"deg/engine/records"
)

// survey is what a first reading of the input finds.
type survey struct {
	// rows counts those of the shard. It is -1 for a pipe, which can be read only once.
	rows int
	// digest covers all that the output takes from the input. It is empty for a pipe.
	digest string
}

var errInputChanged = errors.New("the input changed while it was being read")

// survey finds a fault of the whole file before any row is filled.
func (j Job) survey(ctx context.Context) (survey, error) {
	info, err := os.Stat(j.Input)
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return survey{rows: -1}, err
	}
	var found survey
	var usable bool
	var firstFault error
	digest := sha256.New()
	for row, err := range records.Rows(j.Input, j.Table) {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return found, err
		}
		if usable = usable || row.Err == nil; row.Err != nil && firstFault == nil {
			firstFault = fmt.Errorf("no row can be used: %s: %w", row.Place, row.Err)
		}
		if absorb(digest, row); row.Number == j.Shard.row(found.rows) {
			found.rows++
		}
	}
	if found.digest = hex.EncodeToString(digest.Sum(nil)); usable {
		return found, nil
	}
	return found, firstFault
}

func absorb(digest hash.Hash, row records.Row) {
	fmt.Fprintln(digest, len(row.ID.Text), len(row.Text.Text), row.Text.JSON, row.Err == nil, row.ID.Text, row.Text.Text)
}

// remaining gives the shard's rows after those that are done.
func (j Job) remaining(found survey, done int) iter.Seq2[records.Row, error] {
	return func(yield func(records.Row, error) bool) {
		digest := sha256.New()
		for row, err := range records.Rows(j.Input, j.Table) {
			if err != nil {
				yield(row, err)
				return
			}
			if absorb(digest, row); row.Number != j.Shard.row(done) {
				continue
			}
			// The other columns would only take up memory while the row waits.
			row.Columns, row.Cells = nil, nil
			if done++; !yield(row, nil) {
				return
			}
		}
		if found.digest != "" && found.digest != hex.EncodeToString(digest.Sum(nil)) {
			yield(records.Row{}, fmt.Errorf("%s: %w", j.Input, errInputChanged))
		}
	}
}
