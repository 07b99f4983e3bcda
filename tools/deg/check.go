package main

import (
	"context"
	"os"

	"deg/engine"
)

type checkCommand struct{ modelFlags }

func (*checkCommand) Help() string {
	return `Examples:

	deg check --model HuggingFaceTB/SmolLM2-135M-Instruct
	deg check --device cuda:1`
}

func (c *checkCommand) Run() error { return engine.Check(context.Background(), c.config(), os.Stdout) }
