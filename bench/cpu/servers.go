package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"time"

	"deg/engine/records"
)

// server is a running deg or llama-server on the loopback interface.
type server struct {
	// fill gives a record's value as JSON.
	fill    func(context.Context, records.Record) ([]byte, error)
	address string
	process *exec.Cmd
	exited  chan struct{}
}

// errRefused is a server's answer with a status other than 200.
var errRefused = errors.New("refused")

type object = map[string]any

func (b *bench) startDeg(ctx context.Context, model, device string) (*server, error) {
	s, err := start(ctx, b.Deg, "serve", "--model", b.folder(model), "--device", device, "--threads", strconv.Itoa(b.Threads))
	if err != nil {
		return nil, err
	}
	s.fill = func(ctx context.Context, r records.Record) ([]byte, error) {
		reply, err := s.askDeg(ctx, r)
		return reply.Value, err
	}
	return s, nil
}

type degReply struct {
	Value json.RawMessage
	Meta  map[string]struct{ Probabilities map[string]float64 }
}

func (s *server) askDeg(ctx context.Context, r records.Record) (reply degReply, err error) {
	err = s.post(ctx, "/v1/fill", object{"context": r.Context, "schema": r.Schema}, &reply)
	return reply, err
}

// startPeer serves constrained JSON: greedy decoding under the schema's grammar, with the schema in the system
// prompt, where the server caches it. A context of 0 is the model's own reach.
func (b *bench) startPeer(ctx context.Context, model string, contextTokens int) (*server, error) {
	s, err := start(ctx, b.llamaCpp("build/bin/llama-server"), "--model", b.gguf(model), "--threads", strconv.Itoa(b.Threads),
		"--ctx-size", strconv.Itoa(contextTokens), "--parallel", "1")
	if err != nil {
		return nil, err
	}
	s.fill = func(ctx context.Context, r records.Record) ([]byte, error) {
		var schema bytes.Buffer
		if err := json.Compact(&schema, r.Schema); err != nil {
			return nil, err
		}
		var reply struct {
			Choices [1]struct{ Message struct{ Content string } }
		}
		err := s.post(ctx, "/v1/chat/completions", object{
			"temperature": 0, "max_tokens": b.MaxTokens,
			"response_format": object{"type": "json_schema", "json_schema": object{"name": "value", "schema": r.Schema}},
			"messages": []object{
				{"role": "system", "content": "Read the user's text and answer with JSON that follows this JSON Schema:\n" + schema.String()},
				{"role": "user", "content": r.Context},
			},
		}, &reply)
		return []byte(reply.Choices[0].Message.Content), err
	}
	return s, nil
}

// start runs a server on a free port and waits until it is healthy.
func start(ctx context.Context, program string, arguments ...string) (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	listener.Close()
	s := &server{address: "http://127.0.0.1:" + port, exited: make(chan struct{})}
	s.process = exec.CommandContext(ctx, program, append(arguments, "--host", "127.0.0.1", "--port", port)...)
	var log bytes.Buffer
	s.process.Stderr = &log
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = s.process.Wait() // the log says more than the status
		close(s.exited)
	}()
	for {
		select {
		case <-s.exited:
			return nil, fmt.Errorf("%s ended before it was healthy:\n%s", program, &log)
		case <-time.After(10 * time.Millisecond):
		}
		if response, err := http.Get(s.address + "/health"); err == nil {
			if response.Body.Close(); response.StatusCode == http.StatusOK {
				return s, nil
			}
		}
	}
}

func (s *server) stop() {
	_ = s.process.Process.Kill() // it may have ended already
	<-s.exited
}

func (s *server) post(ctx context.Context, path string, body, reply any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.address+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if data, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%w with %s: %.200s", errRefused, response.Status, data)
	}
	return json.Unmarshal(data, reply)
}
