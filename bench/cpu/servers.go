package main

import (
	"context"
	"strconv"

	"deg/bench/process"
	"deg/bench/target"
	"deg/schema"
)

// server is a running deg or llama-server on the loopback interface.
type server struct {
	*process.Server
	target.System
}

func (b *bench) startDeg(ctx context.Context, model, device string) (*server, error) {
	return start(ctx, func(s target.Server) target.System { return target.Deg(s, "", schema.Options{}) },
		b.Deg, "serve", "--model", b.folder(model), "--device", device, "--threads", strconv.Itoa(b.Threads))
}

// startPeer serves constrained JSON. A context of 0 is the model's own reach.
func (b *bench) startPeer(ctx context.Context, model string, contextTokens int) (*server, error) {
	return start(ctx, func(s target.Server) target.System { return target.Chat(s, "", b.MaxTokens) },
		b.llamaCpp("build/bin/llama-server"), "--model", b.gguf(model), "--threads", strconv.Itoa(b.Threads),
		"--ctx-size", strconv.Itoa(contextTokens), "--parallel", "1")
}

func start(ctx context.Context, system func(target.Server) target.System, program string, arguments ...string) (*server, error) {
	s, err := process.Start(ctx, program, arguments...)
	if err != nil {
		return nil, err
	}
	remote, err := target.Dial(s.URL, "", 0)
	if err != nil {
		s.Stop()
		return nil, err
	}
	return &server{s, system(remote)}, nil
}
