package leak

import (
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"deg/engine/records"
)

//go:embed fingerprints.bin
var builtIn []byte

// refusedShare of a file's texts being evaluation contexts makes it an evaluation file.
const refusedShare = 0.95

// Guard knows the evaluation sets. It is safe for concurrent use.
type Guard struct {
	table records.Table
	index index
	// files names the evaluation files by their content.
	files map[[sha256.Size]byte]string
}

// New guards the suite's and JevBench's contexts, and those of the paths: files or folders of records, JevBench
// items, decision files, or tables whose column of texts is obvious.
func New(paths ...string) (*Guard, error) { return NewWithTable(records.Table{}, paths...) }

// NewWithTable is New with a way to read tables, for the paths and for CheckPath.
func NewWithTable(table records.Table, paths ...string) (*Guard, error) {
	fingerprints := make([]fingerprint, len(builtIn)/binary.Size(fingerprint{}))
	if _, err := binary.Decode(builtIn, binary.LittleEndian, fingerprints); err != nil {
		return nil, err
	}
	named, files, err := readSets(table, paths)
	if err != nil {
		return nil, err
	}
	g := &Guard{table: table, index: newIndex(append(fingerprints, named...)), files: map[[sha256.Size]byte]string{}}
	for _, file := range files {
		sum, err := checksum(file)
		if err != nil {
			return nil, err
		}
		g.files[sum] = file
	}
	return g, nil
}

// Leaks reports whether a text contains an evaluation context.
func (g *Guard) Leaks(context string) bool {
	n := normalise(context)
	return g.index.equals(n) || g.index.within(n)
}

// CheckPath refuses an evaluation file, a link to one or a copy, and any file whose texts are nearly all evaluation
// contexts. For a folder it checks each data file. What cannot be parsed is left for the file's reader to report.
func (g *Guard) CheckPath(path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return err // a pipe can be read only once
	}
	files, err := dataFiles(path)
	if err != nil {
		return err
	}
	for _, file := range files {
		sum, err := checksum(file)
		if err != nil {
			return err
		}
		if original, found := g.files[sum]; found {
			return fmt.Errorf("%s is the evaluation set %s, and must not be trained on", file, original)
		}
		texts, known := 0, 0
		for spellings := range contexts(file, g.table) {
			if len(spellings) == 0 {
				continue
			}
			if texts++; g.index.equals(normalise(spellings[0])) {
				known++
			}
		}
		if known > 0 && float64(known) >= refusedShare*float64(texts) {
			return fmt.Errorf("%s is an evaluation set, and must not be trained on: %d of its %d texts are evaluation contexts", file, known, texts)
		}
	}
	return nil
}

func checksum(path string) (sum [sha256.Size]byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return sum, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	hash.Sum(sum[:0])
	return sum, err
}
