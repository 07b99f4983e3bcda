// Command cpu measures deg's CPU path beside llama.cpp, and prints Markdown tables with a verdict on each target.
//
//	./build.sh && ./build.sh go run ./bench/cpu --peers DIR --data DIR
package main

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"deg/bench/llamacpp"
)

func main() {
	var flags struct {
		Parts []string `arg:"" optional:"" enum:"${parts},train" help:"What to measure, of ${enum}. The default is all but train."`
		llamacpp.Settings
	}
	command := kong.Parse(&flags, kong.Description("Measure deg's CPU path beside llama.cpp."), llamacpp.Vars)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b, err := llamacpp.Open(flags.Settings)
	command.FatalIfErrorf(err)
	if len(flags.Parts) == 0 {
		flags.Parts = strings.Split(llamacpp.Vars["parts"], ",")
	}
	for _, part := range flags.Parts {
		command.FatalIfErrorf(b.Run(ctx, part), part)
	}
	b.PrintTargets()
}
