package tokenizer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"sync"

	"github.com/daulet/tokenizers"
)

// Tokenizer is a loaded tokenizer.json. All its methods but Close are safe for concurrent use.
type Tokenizer struct {
	*vocabulary
	// library waits for it to have loaded.
	library func() (*tokenizers.Tokenizer, error)
	closing sync.Once
	// nfc says that text is brought to Unicode's composed form first.
	nfc bool
	// words is nil if the tokenizer may join text across a space.
	words *wordCache
}

// Load reads a tokenizer.json. The library takes a second over a large one, on one thread, so that goes on beside
// the caller's work, and its failure is Encode's.
func Load(path string) (*Tokenizer, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing; download it with the model, or save the tokenizer with transformers", path)
	} else if err != nil {
		return nil, err
	}
	t, err := load(path, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// Parsing a large vocabulary takes several times the memory that it keeps.
	debug.FreeOSMemory()
	return t, nil
}

func load(path string, data []byte) (*Tokenizer, error) {
	d, err := parseDefinition(data)
	if err != nil {
		return nil, err
	}
	t := &Tokenizer{nfc: d.nfc}
	if d.splitsAtSpaces {
		t.words = newWordCache()
	}
	t.library = sync.OnceValues(func() (*tokenizers.Tokenizer, error) {
		library, err := tokenizers.FromBytes(d.forLibrary())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		releaseLibraryMemory()
		return library, nil
	})
	go t.library() //nolint:errcheck // it is kept for the next call
	if t.vocabulary, err = newVocabulary(d); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close frees the library's memory. No other call may be running.
func (t *Tokenizer) Close() {
	if library, err := t.library(); err == nil {
		t.closing.Do(func() { library.Close() })
	}
}
