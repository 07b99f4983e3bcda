package leak

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"deg/engine/records"
)

func save(t *testing.T, folder, name, content string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLeaks(t *testing.T) {
	folder := t.TempDir()
	save(t, folder, "records.jsonl", `{"context":"The zebra doesn't pay.","schema":{},"expect":{}}`+"\n"+`{"context":"Hello!","expect":{}}`)
	save(t, folder, "jev.jsonl", `{"state":{"ask":"feed\nthe okapi"},"expected":"no"}`)
	save(t, folder, "decision.jsonl", `{"decision":"a","question":{}}`+"\n"+`{"state":"请给我退款吧","expect":null}`)
	save(t, folder, "table.csv", "Words;label\nwhere is my llama;a\n")
	save(t, folder, "LICENSE.txt", "not a set")
	guard, err := NewWithTable(records.Table{Column: "words"}, folder)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"the  ZEBRA does n't pay": true, "Hi. Ｔhe zebra doesn’t\npay, sadly": true, "The zebra doesn't payroll": false, "Bathe zebra doesn't pay": false,
		"hello": true, "hello there my friend": false, "": false, "not a set": false, "你好请给我退款吧谢谢": true, "So: where is my llama?": true,
		"{\n  \"ask\": \"feed\\nthe okapi\"\n}": true, "ask: feed the okapi": true,
	} {
		if guard.Leaks(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestIndexAgreesWithAPlainSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	phrase := func(most int) (text string) {
		for range 1 + random.IntN(most) {
			text += []string{"abc ", "abd ", "xyz ", "qrs "}[random.IntN(4)]
		}
		return text
	}
	for range 200 {
		var set []string
		var fingerprints []fingerprint
		for i := range 10 {
			set = append(set, phrase(7))
			fingerprints = append(fingerprints, normalise(set[i]).fingerprint())
		}
		guard, text := Guard{index: newIndex(fingerprints)}, phrase(12)
		want := slices.ContainsFunc(set, func(s string) bool {
			return s == text || strings.Count(s, " ") >= leastWords && strings.Contains(text, s)
		})
		if guard.Leaks(text) != want {
			t.Fatalf("%q in %q: want %v", set, text, want)
		}
	}
}

func TestCheckPath(t *testing.T) {
	folder, content := t.TempDir(), "text,label\nthe first of two,a\nthe second of two,b\n"
	set, link := save(t, folder, "set.csv", content), filepath.Join(folder, "link.csv")
	if err := os.Symlink(set, link); err != nil {
		t.Fatal(err)
	}
	guard, err := New(set)
	if err != nil {
		t.Fatal(err)
	}
	for path, refused := range map[string]bool{
		set: true, link: true, folder: true, save(t, folder, "copy.csv", content): true,
		save(t, folder, "part.jsonl", `{"context":"The second of two.","expect":{}}`): true,
		save(t, folder, "mixed.csv", content+"something else,a\n"):                    false,
	} {
		if err := guard.CheckPath(path); (err != nil) != refused {
			t.Errorf("%s: got %v", path, err)
		}
	}
	for _, path := range []string{filepath.Join(folder, "none"), save(t, folder, "bad.jsonl", `{"text":"a"}`+"\n{"), t.TempDir()} {
		if _, err := New(path); err == nil {
			t.Errorf("%s was taken for an evaluation set", path)
		}
	}
}

func TestPublicSetsAreGuardedByDefault(t *testing.T) {
	data := filepath.Join("..", "..", "..", "shared", "data")
	if _, err := os.Stat(data); err != nil {
		t.Skip("the public evaluation sets are not here")
	}
	sets := []string{filepath.Join(data, "dev"), filepath.Join(data, "jevbench")}
	if fresh, err := Fingerprints(sets...); err != nil || !bytes.Equal(fresh, builtIn) {
		t.Errorf("fingerprints.bin is stale: %v", err)
	}
	guard, _ := New()
	files, _ := filepath.Glob(filepath.Join(sets[0], "*.jsonl"))
	for _, file := range append(files, filepath.Join(sets[1], "hard-subset.jsonl")) {
		if guard.CheckPath(file) == nil {
			t.Errorf("%s was not refused", file)
		}
	}
}

func BenchmarkLeaks(b *testing.B) {
	guard, _ := New()
	var text strings.Builder
	for i := range 20 {
		fmt.Fprintf(&text, "I would like to know why order %d was charged twice. ", i)
	}
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		guard.Leaks(text.String())
	}
}
