package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"deg/weights"
)

type pullCommand struct {
	checkpointFlags
	Name string `arg:"" optional:"" name:"model" help:"The same as --model."`
}

func (*pullCommand) Help() string {
	return `It prints the model's folder. Examples:

	deg pull HuggingFaceTB/SmolLM2-135M-Instruct
	HF_HOME=/models deg pull deg-latest`
}

func (c *pullCommand) Run() error {
	location, err := weights.Fetch(context.Background(), cmp.Or(c.Name, c.Model),
		weights.FetchOptions{Revision: c.Revision, Refresh: true, Progress: os.Stderr})
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, location.ID(), "is ready")
	_, err = fmt.Println(location.Dir)
	return err
}
