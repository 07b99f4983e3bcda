package main

import (
	"fmt"
	"os"
	"slices"

	"deg/engine/prompt"
	"deg/engine/readout"
	"deg/schema"
	"deg/weights"
)

// history is what a tuned model's folder says of its training.
type history struct{ weights.Manifest }

// history is empty for a server's model and for any that is no tuned folder. It spares reading the tensors twice, and
// leaves a broken folder for loading to report.
func (f checkpointFlags) history(url string) (h history) {
	if url == "" && f.Model != weights.Mini {
		h.Manifest, _ = weights.ReadManifest(os.DirFS(f.Model))
	}
	return h
}

// onlySchema gives the schema of a model that was trained for exactly one.
func (h history) onlySchema() string {
	if len(h.Schemas) != 1 {
		return ""
	}
	return h.Schemas[0].Schema
}

// noteOtherSchema says when a plan will miss the heads that the model was trained for, which its answers would not show.
func (h history) noteOtherSchema(plan *schema.Plan) {
	var fewest []*schema.Field
	for _, specialty := range h.Schemas {
		trained, err := schema.Compile([]byte(specialty.Schema))
		if err != nil {
			return
		}
		known := map[string]bool{}
		for _, f := range readout.Questions(trained.Root) {
			known[prompt.FieldKey(f)] = true
		}
		others := slices.DeleteFunc(readout.Questions(plan.Root), func(f *schema.Field) bool { return known[prompt.FieldKey(f)] })
		if len(others) == 0 {
			return
		}
		if fewest == nil || len(others) < len(fewest) {
			fewest = others
		}
	}
	// A lone decision has no name, and the engine matches it by its wording.
	if fewest != nil && fewest[0].Pointer != "" {
		fmt.Fprintf(os.Stderr, "deg: note: %s is new or has changed since training, so no field uses the heads trained for that schema\n",
			printable(fewest[0].Pointer))
	}
}

// trainedOn reports whether a file's bytes were among the training data.
func (h history) trainedOn(file weights.Seen) bool {
	return file.SHA256 != "" && slices.ContainsFunc(h.Data, func(old weights.Seen) bool { return old.SHA256 == file.SHA256 && old.Use == "train" })
}
