package evaluate

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"deg/engine/records"
	"deg/engine/score"
)

// Selection says which records of some files to take.
type Selection struct {
	// Table is for files that are tables of texts and labels.
	Table records.Table
	// Limit, unless 0, keeps only each source's first so many.
	Limit int
	// Tasks makes a source of each task, where ids have the form SOURCE-TASK-ITEM.
	Tasks bool
}

// Load reads and checks records. One with no source gets its file's name, and one with no id its number there.
func (s Selection) Load(paths ...string) (all []records.Record, err error) {
	taken := map[string]int{}
	for _, path := range paths {
		loaded, err := records.Load(path, s.Table)
		if err != nil {
			return nil, err
		}
		if len(loaded) == 0 {
			return nil, fmt.Errorf("%s has no records", path)
		}
		name := strings.TrimSuffix(filepath.Base(path), ".gz")
		for i, r := range loaded {
			r.ID, r.Source = cmp.Or(r.ID, strconv.Itoa(i+1)), cmp.Or(r.Source, strings.TrimSuffix(name, filepath.Ext(name)))
			if rest, ok := strings.CutPrefix(r.ID, r.Source+"-"); ok && s.Tasks {
				if task, _, ok := strings.Cut(rest, "-"); ok {
					r.Source += "/" + task
				}
			}
			if taken[r.Source]++; s.Limit > 0 && taken[r.Source] > s.Limit {
				continue
			}
			if err := score.Check(r); err != nil {
				return nil, fmt.Errorf("%s: %w", r.Place, err)
			}
			all = append(all, r)
		}
	}
	return all, nil
}

// Folder is a data folder's subfolder of that name if it has one, and otherwise the folder itself.
func Folder(data, name string) string {
	if info, err := os.Stat(filepath.Join(data, name)); err == nil && info.IsDir() {
		return filepath.Join(data, name)
	}
	return data
}

// SourceFile is where a data folder keeps a source's records.
func SourceFile(data, source string) string {
	return filepath.Join(Folder(data, "dev"), source+".jsonl")
}
