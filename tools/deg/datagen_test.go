package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"deg/engine/records"
)

func TestDatagenLabelsAFolderAndKeepsTheKeyToItself(t *testing.T) {
	const key = "sk-not-for-files"
	teacher := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key {
			http.Error(w, "no key", http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"echo":%q,"choices":[{"message":{"content":%q}}]}`, key, `{"department":"billing","urgent":true,"order_id":"AB-1234"}`)
	}))
	defer teacher.Close()
	corpus, out := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(corpus, "ticket.txt"), []byte(ticketText), 0o666); err != nil {
		t.Fatal(err)
	}
	label := deg("datagen", "extract", "--schema", ticketSchema, "--corpus", corpus, "--out", out, "--teacher")
	label.environment = []string{"TEACHER_KEY=" + key}
	address := "url=" + teacher.URL + ",model=big"
	var printed string
	for _, c := range []struct {
		invocation
		want  string
		fails bool
	}{
		{label.with(address), "key_env=VARIABLE", true},
		{label.with(address + ",key=" + key), "key_env=", true},
		{label.with(address+",key_env=TEACHER_KEY", "--audit"), "kept 1 of 1 attempts", false},
		{deg("datagen", "--audit", out), "audited 1 records", false},
		{deg("datagen", "--audit", out, "--eval", filepath.Join(out, "train.jsonl")), "train.jsonl:1: the text contains", true},
	} {
		stdout, stderr, err := c.run(t)
		if printed += stdout + stderr; !strings.Contains(stdout+stderr, c.want) || (err != nil) != c.fails {
			t.Errorf("deg %q: %v\n%s%s", c.arguments, err, stdout, stderr)
		}
	}
	for path := range records.Files(out) {
		data, _ := os.ReadFile(path)
		printed += string(data)
	}
	if strings.Contains(printed, key) || !strings.Contains(printed, `"expect":{"department":"billing","urgent":true,"order_id":"AB-1234"}`) {
		t.Errorf("the key is shown, or the record is not:\n%s", printed)
	}
}
