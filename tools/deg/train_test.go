package main

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"deg/engine/model/synthetic"
	"deg/weights"
)

const (
	refundSchema = `{"required":["desk","total"],"properties":{"desk":{"enum":["cards","cash"]},"total":{"type":["number","null"]}}}`
	refundTable  = "text,desk,total\nRefund 12.50 to my card at the café,cards,12.5\nI paid 7 in coins,cash,7\nWhere is my new bank card?,cards,\n"
)

func tunedIn(t *testing.T, dir string) *weights.Tuned {
	t.Helper()
	tuned, err := weights.FindTuned(dir)
	if err != nil || tuned == nil {
		t.Fatalf("%s holds no tuned model: %v", dir, err)
	}
	return tuned
}

func training(t *testing.T) invocation {
	return deg("train", "--model", modelFolder(t, synthetic.TinyLlama), "--threads", "1", "--schema", refundSchema, "--epochs", "1")
}

// started runs deg until a line of its standard error matches, and gives the match's last group.
func (i invocation) started(t *testing.T, pattern string) (signal func(os.Signal) string, found string) {
	command := i.command(t)
	stderr, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	printed := bufio.NewReader(stderr)
	for seen := ""; ; {
		line, err := printed.ReadString('\n')
		if match := regexp.MustCompile(pattern).FindStringSubmatch(line); match != nil {
			return func(s os.Signal) string {
				_ = command.Process.Signal(s) // the caller checks what came of it
				rest, _ := io.ReadAll(printed)
				_ = command.Wait()
				return seen + line + string(rest)
			}, match[len(match)-1]
		} else if seen += line; err != nil {
			t.Fatalf("deg %q printed no %q:\n%s", i.arguments, pattern, seen)
		}
	}
}

func TestATableAsSpreadsheetsSaveItTrainsTheSameModel(t *testing.T) {
	train := training(t)
	saved := strings.NewReplacer(",12.5", ";12,5", ",", ";", "\n", "\r\n").Replace(refundTable + ",,\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(refundTable, ",", "\t"))
	want := ""
	for _, table := range []string{refundTable, "\ufeff" + saved, utf16} {
		out := t.TempDir()
		train.with("--data", savedFile(t, table), "--out", out).output(t)
		tuned := tunedIn(t, out)
		if seen := (weights.Seen{File: "file", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(table))), Records: 3, Use: "train"}); !slices.Equal(tuned.Data, []weights.Seen{seen}) {
			t.Errorf("the manifest has %+v, want %+v", tuned.Data, seen)
		}
		if want == "" {
			want = tuned.Checksum
		} else if tuned.Checksum != want {
			t.Errorf("%q trains another model", table)
		}
	}
}

func TestTrainingKeepsEvaluationSetsOut(t *testing.T) {
	const secret = "The parcel with 40 of the blue lamps never came to our shop in the old town"
	held := "text,desk,total\n" + secret + ",cash,40\n"
	train := deg("train", "--model", modelFolder(t, synthetic.TinyLlama), "--schema", "-", "--epochs", "1", "--eval", savedFile(t, held)).reading(refundSchema)
	out := t.TempDir()
	for _, files := range [][]string{{"--data", savedFile(t, held)}, {"--data", savedFile(t, refundTable), "--validation", savedFile(t, held)}} {
		if _, stderr, err := train.with("--out", out).with(files...).run(t); err == nil || !strings.Contains(stderr, "must not be trained on") {
			t.Errorf("a copy of the evaluation set gives %v: %s", err, stderr)
		}
	}
	_, stderr, err := train.with("--out", out, "--data", savedFile(t, refundTable+"Hello. "+strings.ToUpper(secret)+"!,cash,40\nI paid 9,cash,10\n")).run(t)
	for _, want := range []string{"containing an evaluation text: 1 of 5", `file:6: "/total": the label 10 is not in the text`} {
		if err != nil || !strings.Contains(stderr, want) {
			t.Fatalf("got %v and %s\nwant %s", err, stderr, want)
		}
	}
	if seen := tunedIn(t, out).Data[0]; seen.Records != 4 {
		t.Errorf("the manifest has %+v", seen)
	}
}

func TestAKilledTrainingResumesToTheSameModel(t *testing.T) {
	train, whole, stopped := training(t).with("--data", savedFile(t, refundTable), "--epochs", "24"), t.TempDir(), t.TempDir()
	train.with("--out", whole).output(t)
	train = train.with("--out", stopped)
	signal, _ := train.started(t, "training loss")
	if printed := signal(os.Interrupt); !strings.Contains(printed, "repeat the command") {
		t.Fatalf("an interrupted run printed %s", printed)
	}
	signal, _ = train.started(t, "training loss")
	if printed := signal(os.Kill); !strings.Contains(printed, "Resuming after step") {
		t.Fatalf("the second run printed %s", printed)
	}
	train.output(t)
	if files, _ := os.ReadDir(stopped); tunedIn(t, stopped).Hash != tunedIn(t, whole).Hash || len(files) != 2 {
		t.Errorf("the resumed run wrote another model, in %v", files)
	}
}

func TestServeTakesOneModelOrSeveral(t *testing.T) {
	base, tuned := modelFolder(t, synthetic.TinyLlama), filepath.Join(t.TempDir(), "cards,cash")
	training(t).with("--model", base, "--data", savedFile(t, refundTable), "--out", tuned).output(t)
	serve := invocation{arguments: []string{"serve", "--port", "0", "--threads", "1"}, environment: []string{"DEG_MODEL=" + tuned}}
	for want, i := range map[string]invocation{
		"cards,cash:true":                  serve,
		"tiny-llama:false cards,cash:true": serve.with("--model", base, "-m", tuned),
	} {
		signal, url := i.started(t, `"ready","url":"(.*?)"`)
		response, err := http.Get(url + "/v1/models")
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		signal(os.Kill)
		var got []string
		for _, match := range regexp.MustCompile(`"id":"([^"]*)@.*?"tuned":(\w+)`).FindAllStringSubmatch(string(body), -1) {
			got = append(got, match[1]+":"+match[2])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("deg %q lists %s, want %s", i.arguments, body, want)
		}
	}
}
