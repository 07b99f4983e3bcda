package records

import (
	"encoding/csv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// summary gives "id=text" for each row, and "id!error" for a bad one.
func summary(path string, table Table) (rows []string, err error) {
	for row, err := range Rows(path, table) {
		if err != nil {
			return rows, err
		}
		if row.Err != nil {
			rows = append(rows, row.ID.Text+"!"+row.Err.Error())
		} else {
			rows = append(rows, row.ID.Text+"="+row.Text.Text)
		}
	}
	return rows, nil
}

func TestRowsHoweverSaved(t *testing.T) {
	const clean = "id,text\n1,\"café, \"\"x\"\";\"\n2,\"two\nlines\"\n"
	separated := func(by string) string { return strings.NewReplacer("id,", "id"+by, `,"`, by+`"`).Replace(clean) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(separated("\t"))
	want := []string{`1=café, "x";`, "2=two\nlines"}
	for name, content := range map[string]string{
		"clean.csv": clean, "bom.CSV": "\ufeff" + clean, "unicode.txt": utf16, "packed.csv.gz": zipped(clean),
		"crlf.csv": strings.ReplaceAll(clean, "\n", "\r\n"), "cr.csv": strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons.csv": separated(";"), "tabs.csv": separated("\t"), "spaced.csv": separated(", "), "sep.csv": "sep=^\n" + separated("^"),
		"header.csv": strings.Replace(clean, "id,text", " ID , Text ,", 1), "empty.csv": strings.Replace(clean, "\n2", "\n,\n \n2", 1) + ",,\n",
		"title.csv": "Tickets,\n" + clean, "details.csv": "Exported,today\nBy,me\n\n" + clean,
		"one.csv":     "text\ncafé, \"x\";\n\"two\nlines\"",
		"lines.jsonl": `{"id":1,"Text":"café, \"x\";"}` + "\r\n\r\n" + `{"context":"two\nlines"}`,
		"nfd.csv":     strings.Replace(clean, "é", "e\u0301", 1),
		"1252.csv":    strings.Replace(clean, "é", "\xe9", 1),
	} {
		table := Table{Encoding: map[string]string{"1252.csv": "windows-1252"}[name]}
		if got, err := summary(save(t, name, content), table); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestABadRowCostsOnlyItself(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"a.csv", "id,text\n1,\"open\n2,\"b\"\n", "1!a cell opens with"},
		{"a.csv", "id,text\n1,\"open\n2,b\n", "1!a cell opens with"},
		{"a.csv", "id,text\n1,a,c\n2,b\n", "1!the row has 3 cells"},
		{"a.csv", "id,text\n1\n2,b\n", "1!the row has 1 cells"},
		{"a.csv", "id,text\n1,\n2,b\n", "1!the text is empty"},
		{"a.csv", "id,text\n1,\xe9\n2,b\n", "1!the text is not valid UTF-8"},
		{"a.tsv", "id\ttext\n1\t\"Hi\" she said\n2\tb\n", `1="Hi" she said`},
		{"a.jsonl", "{\"text\":\n{\"text\":\"b\"}", "1!not valid JSON"},
		{"a.jsonl", "{\"text\":\"a\"} x\n{\"text\":\"b\"}", "1!not valid JSON"},
		{"a.jsonl", "{\"a\":1}\n{\"text\":\"b\"}", "1!no column is plainly the text"},
		{"a.jsonl", "{\"text\":null}\n{\"text\":\"b\"}", "1!the text is empty"},
	} {
		got, err := summary(save(t, c.name, c.content), Table{})
		if err != nil || len(got) != 2 || !strings.HasPrefix(got[0], c.want) || got[1] != "2=b" {
			t.Errorf("%q: got %q, %v", c.content, got, err)
		}
	}
}

func TestFilesAreRefusedByName(t *testing.T) {
	for _, c := range []struct{ name, content, column, want string }{
		{"a.csv", "%PDF-1.7\ntext\n", "", "a.csv: deg reads only text, and this file is a PDF"},
		{"a.xlsx", "PK\x03\x04", "", "xlsx"},
		{"a.csv", "t\x00e\x00x\x00t\x00", "", "UTF-16 without"},
		{"a.csv", "", "", "no header"},
		{"a.json", `[{"text":"a"}]`, "", "one JSON document"},
		{"a.csv", "id;kind;words\n1;text;a\n", "", `the columns are "id", "kind", "words"`},
		{"a.csv", "id,text\n1,a\n", "body", `a.csv:1: there is no column "body"`},
		{"a.csv", "text,context\na,b\n", "", `both "text" and "context"`},
		{"a.csv", "text\n" + strings.Repeat("a", maxRowBytes+1), "", "a.csv:2: the text is longer"},
	} {
		if _, err := summary(save(t, c.name, c.content), Table{Column: c.column}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.content, err, c.want)
		}
	}
}

func TestFolder(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{"b/c.md": "\ufeffone\r\ntwo\r\n", "a.txt": "a", "d.pdf": "%PDF-1.7", ".DS_Store": "x", ".git/HEAD": "x"} {
		path := filepath.Join(folder, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	got, err := summary(folder, Table{})
	if err != nil || len(got) != 3 || got[0] != "a.txt=a" || got[1] != "b/c.md=one\ntwo" || !strings.Contains(got[2], "d.pdf!deg reads only text, and this file is a PDF") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRowsReadWhatEncodingCSVWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`"`, ",", ";", "\t", "\n", " ", "é", "'", "=", "text"}
	for _, separator := range ",;\t" {
		var file strings.Builder
		writer := csv.NewWriter(&file)
		writer.Comma, writer.UseCRLF = separator, separator == ';'
		rows, want := [][]string{{"id", "text", BatchMark}}, []string{}
		for range 500 {
			text := ""
			for range random.IntN(8) {
				text += pieces[random.IntN(len(pieces))]
			}
			if text = strings.TrimSpace(text); text != "" {
				rows, want = append(rows, []string{"a", EscapeFormula(text), "1"}), append(want, "a="+text)
			}
		}
		if err := writer.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		if got, err := summary(save(t, "a.csv", file.String()), Table{}); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: the rows differ: %v", separator, err)
		}
	}
}
