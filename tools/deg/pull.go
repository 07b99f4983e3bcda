package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"deg/weights"
)

type pullCommand struct {
	checkpointFlags
	Name string `arg:"" optional:"" name:"model" help:"The same as --model."`
}

func (*pullCommand) Help() string {
	return `It prints the folder of the model, or of a tuned model's base. Examples:

	deg pull deg-mini
	HF_HOME=/models deg pull deg-latest`
}

func (c *pullCommand) Run() error {
	wanted := weights.Base{Model: cmp.Or(c.Name, c.Model), Revision: c.Revision}
	tuned, err := weights.FindTuned(wanted.Model)
	if err != nil {
		return err
	}
	if tuned != nil {
		if wanted = tuned.Base; filepath.IsAbs(wanted.Model) {
			wanted.Revision = c.Revision
		} else if c.Revision != "" {
			return fmt.Errorf("%s is a tuned model, which names its own base; leave the revision out", tuned.Name)
		}
	}
	location, err := weights.Fetch(context.Background(), wanted.Model, weights.FetchOptions{Revision: wanted.Revision, Refresh: true, Progress: os.Stderr})
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, location.ID(), "is ready")
	_, err = fmt.Println(location.Dir)
	return err
}
