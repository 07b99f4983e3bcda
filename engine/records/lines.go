package records

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxRowBytes bounds a row or a text file, and so the memory that reading takes.
const maxRowBytes = 32 << 20

var (
	errEncoding = errors.New(`the text is not valid UTF-8; save the file as UTF-8 ("CSV UTF-8" in Excel), or name its encoding, as in --encoding windows-1252`)
	errTooLong  = fmt.Errorf("the text is longer than the limit of %d MiB", maxRowBytes>>20)
)

// lines reads a text file's lines, however they end, with as much lookahead as is asked for.
type lines struct {
	io.Closer
	path    string
	scanner *bufio.Scanner
	ahead   []string
	passed  int
}

func openLines(path, encoding string) (*lines, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	text, err := decode(file, encoding)
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	scanner := bufio.NewScanner(text)
	scanner.Buffer(nil, maxRowBytes)
	scanner.Split(splitLines())
	return &lines{Closer: file, path: path, scanner: scanner}, nil
}

func compressed(path string) bool { return strings.EqualFold(filepath.Ext(path), ".gz") }

// Extension is a path's extension in lower case, not counting .gz.
func Extension(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

// decode gives a file's text as UTF-8. With no byte order mark and no encoding named, bytes pass unchanged.
func decode(file *os.File, encoding string) (in io.Reader, err error) {
	in = file
	if compressed(file.Name()) {
		if in, err = gzip.NewReader(file); err != nil {
			return nil, fmt.Errorf("not a gzip file: %w", err)
		}
	}
	var decoder transform.Transformer = transform.Nop
	if encoding != "" {
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, fmt.Errorf("%q is no known encoding; examples are windows-1252, shift_jis and utf-16le", encoding)
		}
		if named != unicode.UTF8 { // whose decoder would hide bad bytes
			decoder = named.NewDecoder()
		}
	}
	raw := bufio.NewReader(in)
	head, _ := raw.Peek(headBytes) // an error comes again with the next read
	if err := refuseKnownFormat(head); err != nil {
		return nil, err
	}
	text := bufio.NewReader(transform.NewReader(raw, unicode.BOMOverride(decoder)))
	head, _ = text.Peek(headBytes)
	// A stray NUL in a cell is text. Many, or one among bytes of no encoding, are not.
	nuls := bytes.Count(head, []byte{0})
	if nuls > 1+len(head)/16 || nuls > 0 && bytes.Count(bytes.ToValidUTF8(head, []byte("\ufffd")), []byte("\ufffd")) > utf8.UTFMax {
		return nil, errors.New("this is a binary file, or UTF-16 without a byte order mark; save it as UTF-8 text")
	}
	return text, nil
}

const headBytes = 1024

var binaryFormats = []struct{ start, what string }{
	{"%PDF-", "a PDF; extract its text first, as with pdftotext"},
	{"PK\x03\x04", "a zip archive, as xlsx, ods and docx files are; save it as CSV or plain text"},
	{"\xd0\xcf\x11\xe0", "a binary Office file, such as xls or doc; save it as CSV or plain text"},
	{`{\rtf`, "an RTF document; save it as plain text"},
	{"\x89PNG", "a PNG image"},
	{"\xff\xd8\xff", "a JPEG image"},
	{"PAR1\x15", "a Parquet file; export it as CSV or JSON Lines"},
	{"SQLite format 3\x00", "an SQLite database; export it as CSV or JSON Lines"},
	{"\x1f\x8b", "compressed with gzip; end its name in .gz"},
}

func refuseKnownFormat(head []byte) error {
	for _, format := range binaryFormats {
		if bytes.HasPrefix(head, []byte(format.start)) {
			return errors.New("deg reads only text, and this file is " + format.what)
		}
	}
	return nil
}

// splitLines ends a line at LF, CRLF or CR. It remembers how far it has searched, which keeps long lines linear.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEnd bool) (int, []byte, error) {
		end := len(data)
		if i := bytes.IndexAny(data[searched:], "\r\n"); i >= 0 {
			end = searched + i
		}
		if len(data) == 0 || !atEnd && (end == len(data) || end == len(data)-1 && data[end] == '\r') {
			searched = end
			return 0, nil, nil
		}
		if searched = 0; bytes.HasPrefix(data[end:], []byte("\r\n")) {
			return end + 2, data[:end], nil
		}
		return min(end+1, len(data)), data[:end], nil
	}
}

// peek gives the line that is i past the next.
func (l *lines) peek(i int) (string, bool) {
	for len(l.ahead) <= i {
		// After a failed read the scanner would still give what it has of the last line.
		if !l.scanner.Scan() || l.scanner.Err() != nil {
			return "", false
		}
		l.ahead = append(l.ahead, l.scanner.Text())
	}
	return l.ahead[i], true
}

// skip moves past lines that peek has given.
func (l *lines) skip(count int) {
	clear(l.ahead[:count])
	l.ahead, l.passed = l.ahead[count:], l.passed+count
}

// place is where the next line stands.
func (l *lines) place() string { return l.path + ":" + strconv.Itoa(l.passed+1) }

// err says why the lines ended early.
func (l *lines) err() error {
	err := l.scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		err = errTooLong
	}
	if err != nil {
		return fmt.Errorf("%s:%d: %w", l.path, l.passed+len(l.ahead)+1, err)
	}
	return nil
}

// first is the first line that is not blank, trimmed.
func (l *lines) first() string {
	for i := range headerLines {
		if line, _ := l.peek(i); strings.TrimSpace(line) != "" {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// delimited tells CSV and TSV from JSON Lines.
func (l *lines) delimited() bool {
	switch Extension(l.path) {
	case ".csv", ".tsv":
		return true
	case ".jsonl", ".ndjson", ".json":
		return false
	}
	return l.first() != "" && !strings.HasPrefix(l.first(), "{")
}
