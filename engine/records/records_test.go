package records

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const line = `{"id":"a","source":"s","context":"café","schema":{"z":1,"a":2},"expect":{"x":null}}`

func read(t *testing.T, name, content string) ([]Record, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func zipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(text))
	writer.Close()
	return out.String()
}

func TestReadHoweverSaved(t *testing.T) {
	two := line + "\n" + line + "\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(two)
	record := Record{"a", "s", "café", json.RawMessage(`{"z":1,"a":2}`), json.RawMessage(`{"x":null}`)}
	for name, content := range map[string]string{
		"plain.jsonl": two, "unended.jsonl": strings.TrimSpace(two), "bom.jsonl": "\ufeff" + two, "utf16.jsonl": utf16,
		"crlf.jsonl": strings.ReplaceAll(two, "\n", "\r\n\r\n"), "packed.jsonl.gz": zipped(two),
	} {
		if got, err := read(t, name, content); err != nil || !reflect.DeepEqual(got, []Record{record, record}) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"a.jsonl", line + "\n\n{", "a.jsonl:3: each line"},
		{"a.jsonl", `{"schema":{},"expect":{}}`, `:1: the record has no "context"`},
		{"a.jsonl", `{"context":"","schema":null,"expect":{}}`, `no "schema"`},
		{"a.jsonl", `{"context":"","schema":{}}`, `no "expect"`},
		{"a.jsonl", strings.Replace(line, "é", "\xe9", 1), "not valid UTF-8"},
		{"a.jsonl.gz", line, "gzip"},
		{"a.jsonl.gz", zipped(line)[:40], "unexpected EOF"},
	} {
		if _, err := read(t, c.name, c.content); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.content, err, c.want)
		}
	}
}
