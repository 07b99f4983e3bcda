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
