package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestATunedModelKnowsItsSchemaAndData(t *testing.T) {
	model, seen, unseen := t.TempDir(), savedFile(t, refundTable), filepath.Join(t.TempDir(), "new.csv")
	training(t).with("--data", seen, "--out", model).output(t)
	if err := os.WriteFile(unseen, []byte(refundTable+"I paid 9,cash,9\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	// Some editors save a byte order mark.
	manifest := filepath.Join(model, "deg.json")
	text, err := os.ReadFile(manifest)
	if err := errors.Join(err, os.WriteFile(manifest, append([]byte("\ufeff"), text...), 0o600)); err != nil {
		t.Fatal(err)
	}
	tuned := func(arguments ...string) invocation {
		return deg(arguments...).with("--model", model, "--threads", "1")
	}
	for _, i := range []invocation{tuned("fill", "--details", "I paid 7"), tuned("batch", unseen)} {
		if got, want := i.output(t), i.with("--schema", refundSchema).output(t); got != want {
			t.Errorf("deg %q gives %s\nand with the schema %s", i.arguments, got, want)
		}
	}

	const changed, trainedOn = "/desk is new or has changed", "was trained on"
	grown := strings.Replace(refundSchema, `"cash"`, `"cash","loans"`, 1)
	for _, c := range []struct {
		invocation
		want string
	}{
		{tuned("eval", unseen), ""},
		{tuned("eval", seen, "--schema", refundSchema), trainedOn},
		{tuned("eval", unseen, "--schema", grown), changed},
		{tuned("batch", unseen, "--schema", grown), changed},
		{tuned("fill", "I paid 7", "--schema", grown), changed},
		{tuned("fill", "I paid 7", "--schema", `{"required":["desk"],"properties":{"desk":{"enum":["cash","cards"]}}}`), ""},
	} {
		_, stderr, err := c.run(t)
		for _, note := range []string{"has changed", trainedOn} {
			if err != nil || !strings.Contains(stderr, c.want) || strings.Contains(stderr, note) != strings.Contains(c.want, note) {
				t.Errorf("deg %q: got %v and %q, want %q", c.arguments, err, stderr, c.want)
			}
		}
	}
}
