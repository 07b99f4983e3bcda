package llamacpp

import (
	"context"
	"os"
	"strconv"

	"deg/bench/process"
	"deg/bench/target"
	"deg/schema"
)

// Server is a running deg or llama-server on the loopback interface.
type Server struct {
	*process.Server
	target.System
	remote target.Server
}

// DegModel is what deg calls a model: its folder among the peers if it has one, and otherwise the name as it is.
func (b *Bench) DegModel(name string) string {
	if _, err := os.Stat(b.folder(name)); err == nil {
		return b.folder(name)
	}
	return name
}

// StartDeg runs deg serve.
func (b *Bench) StartDeg(ctx context.Context, model, device string) (*Server, error) {
	return start(ctx, func(s target.Server) target.System { return target.Deg(s, "", schema.Options{}) },
		b.Deg, "serve", "--model", b.DegModel(model), "--device", device, "--threads", strconv.Itoa(b.Threads))
}

// StartPeer serves constrained JSON. Slots of 0 tokens have the model's own reach.
func (b *Bench) StartPeer(ctx context.Context, model string, slots, slotTokens int, flags ...string) (*Server, error) {
	return start(ctx, func(s target.Server) target.System { return target.Chat(s, "", b.MaxTokens) },
		b.llamaCpp("build/bin/llama-server"), append([]string{
			"--model", b.gguf(model), "--threads", strconv.Itoa(b.Threads),
			"--ctx-size", strconv.Itoa(slots * slotTokens), "--parallel", strconv.Itoa(slots),
		}, flags...)...)
}

func start(ctx context.Context, system func(target.Server) target.System, program string, arguments ...string) (*Server, error) {
	s, err := process.Start(ctx, program, arguments...)
	if err != nil {
		return nil, err
	}
	remote, err := target.Dial(s.URL, "", 0)
	if err != nil {
		s.Stop()
		return nil, err
	}
	return &Server{s, system(remote), remote}, nil
}
