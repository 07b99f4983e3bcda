// Command deg reads a text once and fills a JSON Schema from it.
package main

import (
	"context"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/alecthomas/kong"
	kongcompletion "github.com/jotaen/kong-completion"

	"deg/engine"
	"deg/engine/train"
	"deg/weights"
)

type commands struct {
	Fill      fillCommand      `cmd:"" help:"Fill a schema from a text and print the value."`
	Batch     batchCommand     `cmd:"" help:"Fill a schema from every row of a table, or every file of a folder."`
	Plan      planCommand      `cmd:"" help:"Print each field's pointer and mode, without loading a model."`
	Pull      pullCommand      `cmd:"" help:"Download a model, or update and verify a downloaded one."`
	Train     trainCommand     `cmd:"" help:"Train a model on labelled texts."`
	Serve     serveCommand     `cmd:"" help:"Serve a model over HTTP."`
	Eval      evalCommand      `cmd:"" help:"Score a model or a server on labelled data, or replay a decision file."`
	Bench     benchCommand     `cmd:"" help:"Run the frozen suite, JevBench, or deg beside other systems."`
	Check     checkCommand     `cmd:"" help:"Check the device's kernels and the whole model against the reference."`
	Calibrate calibrateCommand `cmd:"" help:"Fit a model's probabilities to labelled data, and find the min_confidence for an error budget."`

	Datagen datagenCommand `cmd:"" help:"Have a larger model write and cross-check training records."`

	Completion kongcompletion.Completion `cmd:"" help:"Set up tab completion for bash, zsh or fish."`
	Version    versionCommand            `cmd:"" help:"Print the version, the platform and the commit."`
	// Images and CI jobs often have a DEG_VERSION of their own.
	VersionFlag kong.VersionFlag `name:"version" env:"-" hidden:""`
}

func main() {
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	parser := kong.Must(&commands{},
		kong.Name("deg"),
		kong.Description("Read a text once and fill a JSON Schema from it."),
		kong.DefaultEnvars("DEG"),
		kong.Vars{
			"version":           version(),
			"latest":            weights.Latest,
			"latest_repository": weights.LatestRepository,
			"context_tokens":    strconv.Itoa(engine.DefaultLimits.ContextTokens),
			"learning_rate":     strconv.FormatFloat(train.DefaultLearningRate, 'g', -1, 64),
			"array_rows":        strconv.Itoa(engine.DefaultLimits.Rows),
			"generated_tokens":  strconv.Itoa(engine.DefaultLimits.GeneratedTokens),
		},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindToProvider(untilSignal),
	)
	kongcompletion.Register(parser)
	command, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(err)
	parser.FatalIfErrorf(command.Run())
}

// untilSignal is the context of a command whose Run asks for one: the first signal ends it, and a second one the
// process. Other commands have nothing to finish, and end on the first.
func untilSignal() (context.Context, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, nil
}
