package main

import (
	"context"
	"os"

	"deg/engine"
)

type checkCommand struct{ modelFlags }

func (c *checkCommand) Run() error { return engine.Check(context.Background(), c.config(), os.Stdout) }
