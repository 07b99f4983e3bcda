// Command deg reads a text once and fills a JSON Schema from it.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"deg/weights"
)

type commands struct {
	Plan planCommand `cmd:"" help:"Print each field's pointer and mode, without loading a model."`
	Pull pullCommand `cmd:"" help:"Download a model, or update and verify a downloaded one."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks a command to finish, and a second one ends the process.
	context.AfterFunc(ctx, stop)
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	command := kong.Parse(&commands{},
		kong.Name("deg"),
		kong.Description("Read a text once and fill a JSON Schema from it."),
		kong.DefaultEnvars("DEG"),
		kong.Vars{"latest": weights.Latest, "latest_repository": weights.LatestRepository},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	command.FatalIfErrorf(command.Run())
}
