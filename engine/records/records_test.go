package records

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const line = `{"id":"a","source":"s","context":"café","schema":{"z":1,"a":2},"expect":{"x":null}}`

func save(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, name, content string) ([]Record, error) {
	t.Helper()
	records, err := Read(save(t, name, content))
	for i := range records {
		records[i].Place = ""
	}
	return records, err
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
	record := Record{ID: "a", Source: "s", Context: "café", Schema: json.RawMessage(`{"z":1,"a":2}`), Expect: json.RawMessage(`{"x":null}`)}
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
		{"a.jsonl", `{"format_version":2,"context":[]}`, "format version 2"},
		{"a.jsonl", `{"context":"","schema":{},"expect":{},"soft":{"a":{"true":2}}}`, "no probability"},
		{"a.jsonl", `{"context":"","schema":{},"expect":{},"soft":{"a":0.5}}`, `"soft" must map`},
		{"a.jsonl", `{"deg_batch":1,"text":"a","value":{}}`, "output of deg batch"},
		{"a.csv", "text,a\nb,c\n", "needs a --schema"},
		{"a.jsonl.gz", line, "gzip"},
		{"a.jsonl.gz", zipped(line)[:40], "unexpected EOF"},
	} {
		if _, err := read(t, c.name, c.content); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.content, err, c.want)
		}
	}
}

func TestWrittenRecordsReadBack(t *testing.T) {
	record := Record{
		ID: "a", Context: "<é>\n", Schema: []byte(`{"z":1,"a":2}`), Expect: []byte(`{"x":true}`), Soft: []byte(`{"x":{"true":0.9,"false":0.1}}`),
		License: "MIT", URL: "https://example.com", LabelledBy: ModelLabelled,
	}
	for _, name := range []string{"a.jsonl", "a.jsonl.gz"} {
		path := filepath.Join(t.TempDir(), name)
		writer, err := Create(path)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(writer.Write(record), writer.Write(record), writer.Close()); err != nil {
			t.Fatal(err)
		}
		record.Place = path + ":2"
		if got, err := Read(path); err != nil || len(got) != 2 || !reflect.DeepEqual(got[1], record) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
