package tokenizer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"

	"github.com/daulet/tokenizers"
	"golang.org/x/sync/errgroup"
)

// Tokenizer is a loaded tokenizer.json. All its methods but Close are safe for concurrent use.
type Tokenizer struct {
	*vocabulary
	library *tokenizers.Tokenizer
	// nfc says that text is brought to Unicode's composed form first.
	nfc bool
	// words is nil if the tokenizer may join text across a space.
	words *wordCache
}

// Load reads a tokenizer.json.
func Load(path string) (*Tokenizer, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing; download it with the model, or save the tokenizer with transformers", path)
	} else if err != nil {
		return nil, err
	}
	t, err := load(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// Parsing a large vocabulary takes several times the memory that it keeps.
	debug.FreeOSMemory()
	releaseLibraryMemory()
	return t, nil
}

func load(data []byte) (*Tokenizer, error) {
	d, err := parseDefinition(data)
	if err != nil {
		return nil, err
	}
	t := &Tokenizer{nfc: d.nfc}
	if d.splitsAtSpaces {
		t.words = newWordCache()
	}
	var both errgroup.Group
	both.Go(func() (err error) {
		t.library, err = tokenizers.FromBytes(d.forLibrary())
		return err
	})
	both.Go(func() (err error) {
		t.vocabulary, err = newVocabulary(d)
		return err
	})
	if err := both.Wait(); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close frees the library's memory. No other call may be running.
func (t *Tokenizer) Close() {
	if t.library != nil {
		t.library.Close()
		t.library = nil
	}
}
