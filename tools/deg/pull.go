package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"deg/weights"
)

// checkpointFlags name a checkpoint.
type checkpointFlags struct {
	Model    string `short:"m" default:"${latest}" help:"A Hugging Face name or a folder. The default, ${latest}, is ${latest_repository}."`
	Revision string `help:"A branch, tag or commit of a Hugging Face model."`
}

type pullCommand struct {
	checkpointFlags
	Name string `arg:"" optional:"" name:"model" help:"The same as --model."`
}

func (c *pullCommand) Run(ctx context.Context) error {
	location, err := weights.Fetch(ctx, cmp.Or(c.Name, c.Model), weights.FetchOptions{Revision: c.Revision, Refresh: true, Progress: os.Stderr})
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, location.ID(), "is ready")
	_, err = fmt.Println(location.Dir)
	return err
}
