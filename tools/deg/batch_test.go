package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"deg/engine/model/synthetic"
)

const batchSchema = `{"required":["ok","total"],"properties":{"ok":{"type":"boolean"},"total":{"type":"number"}}}`

func (i invocation) background(t *testing.T) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], i.arguments...)
	command.Env = append([]string{runMain + "=1", "HF_HUB_OFFLINE=1"}, i.environment...)
	return command
}

func TestBatchGivesWhatFillGivesInProcessAndOnAServer(t *testing.T) {
	flags := []string{"--model", modelFolder(t, synthetic.TinyLlama), "--max-context-tokens", "50", "--threads", "1"}
	rows := "ID;Body\na;It costs 12 or 14\nb;no digits\nc;" + strings.Repeat("long 1 ", 50) + "\nd;\n"
	batch := deg("batch", "--schema", batchSchema).with(flags...)
	local := batch.with("-").reading(rows).output(t)
	lines := strings.Split(local, "\n")
	fill := strings.Join(strings.Fields(deg("fill", "--schema", batchSchema, "It costs 12 or 14").with(flags...).output(t)), "")
	for i, want := range []string{`"id":"a","text":"It costs 12 or 14","value":` + fill, `"unfillable"`, `"over_limit"`, `"bad_row"`} {
		if len(lines) != 5 || !strings.Contains(lines[i], want) || !json.Valid([]byte(lines[i])) {
			t.Fatalf("line %d lacks %s:\n%s", i+1, want, local)
		}
	}

	server := deg("serve", "--port", "0", "--api-key", "secret").with(flags...).background(t)
	log, err := server.StderrPipe()
	if err != nil || server.Start() != nil {
		t.Fatal("the server did not start")
	}
	t.Cleanup(func() { _ = server.Wait() })
	address := ""
	for lines := bufio.NewScanner(log); address == "" && lines.Scan(); {
		address = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(lines.Text())
	}
	batch = batch.with("--url", "http://"+address, savedFile(t, rows))
	if remote := batch.with("--api-key", "secret").output(t); remote != local {
		t.Errorf("the server gave\n%s\nand the process\n%s", remote, local)
	}
	if _, stderr, err := batch.run(t); err == nil || !strings.Contains(stderr, "DEG_API_KEY") {
		t.Errorf("with no key: %v, %s", err, stderr)
	}
}

func TestBatchResumesAfterAKill(t *testing.T) {
	rows := "text\n"
	for i := range 600 {
		rows += fmt.Sprintf("It costs %d\n", i)
	}
	out := filepath.Join(t.TempDir(), "out.csv")
	batch := deg("batch", "--model", modelFolder(t, synthetic.TinyLlama), "--threads", "1", "--schema", batchSchema, savedFile(t, rows))
	killed := batch.with("--out", out).background(t)
	if err := killed.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if info, err := os.Stat(out); err == nil && info.Size() > 500 {
			break
		}
	}
	_, _ = killed.Process.Kill(), killed.Wait()
	_, stderr, err := batch.with("--out", out).run(t)
	if got, _ := os.ReadFile(out); err != nil || !strings.Contains(stderr, "that were done") || string(got) != batch.with("--csv").output(t) {
		t.Errorf("the resumed output is not that of one run: %v, %s", err, stderr)
	}
}

func TestBatchSummaryNamesTheFlagThatSettlesARow(t *testing.T) {
	batch := deg("batch", "--model", modelFolder(t, synthetic.TinyLlama), "--threads", "1", "--schema", batchSchema, "-")
	if _, stderr, err := batch.reading("text\nPay 1.250\n").run(t); err != nil ||
		!regexp.MustCompile(`1 failed, first /dev/stdin:2: "/total": .* give --decimal-mark`).MatchString(stderr) {
		t.Errorf("got %v and %s", err, stderr)
	}
}
