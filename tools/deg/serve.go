package main

import (
	"context"
	"log/slog"
	"os"
	"runtime"

	"deg/engine"
	"deg/server"
	"deg/weights"
)

type serveCommand struct {
	Models []string `name:"model" short:"m" sep:"none" default:"${latest}" help:"deg-mini, a Hugging Face name or a folder. The default, ${latest}, is ${latest_repository}. Repeat it to serve tuned models of one base together."`
	revisionFlag
	deviceFlags
	answerFlags
	server.Config
	CacheMiB  uint32     `group:"Server" name:"cache-mib" default:"256" help:"Device memory for contexts that may come again. 0 keeps none."`
	LogLevel  slog.Level `group:"Server" default:"info" help:"debug, info, warn or error. From warn up, requests are not logged."`
	LogFormat string     `group:"Server" default:"json" enum:"json,text" help:"One of ${enum}."`
}

func (*serveCommand) Help() string {
	return `The playground is at the server's root. Examples:

	deg serve --model HuggingFaceTB/SmolLM2-135M-Instruct --log-format text
	deg serve --model triage --model invoices
	DEG_API_KEY=secret deg serve --host 0.0.0.0 --drain-delay 10s`
}

func (c *serveCommand) Run(ctx context.Context) error {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	var handler slog.Handler = slog.NewJSONHandler(os.Stderr, options)
	if c.LogFormat == "text" {
		handler = slog.NewTextHandler(os.Stderr, options)
	}
	s, err := server.Listen(c.Config, slog.New(handler))
	if err != nil {
		return err
	}
	if len(c.Models) == 0 { // DEG_MODEL is set and empty
		c.Models = []string{weights.Latest}
	}
	return s.Serve(ctx, c.Models, func(ctx context.Context, observe func(engine.PassStats)) (server.Engine, error) {
		config := engineFlags{modelFlags{checkpointFlags{c.Models[0], c.revisionFlag}, c.deviceFlags}, c.answerFlags}.config()
		config.Also, config.CacheBytes, config.Observe = c.Models[1:], int64(c.CacheMiB)<<20, observe
		loaded, err := engine.Open(ctx, config)
		// The CPU kernels' threads spin while they work, and would leave none for the network.
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
		return loaded, err
	})
}
