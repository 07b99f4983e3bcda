package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"deg/bench/load"
	"deg/bench/process"
	"deg/engine/records"
)

// server is a running deg or llama-server on the loopback interface.
type server struct {
	*process.Server
	// fill gives a record's value as JSON.
	fill func(context.Context, records.Record) ([]byte, error)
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

// startPeer serves constrained JSON. A context of 0 is the model's own reach.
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
		err := s.post(ctx, load.ChatPath, load.ConstrainedChat(r.Context, schema.Bytes(), b.MaxTokens), &reply)
		return []byte(reply.Choices[0].Message.Content), err
	}
	return s, nil
}

func start(ctx context.Context, program string, arguments ...string) (*server, error) {
	s, err := process.Start(ctx, program, arguments...)
	return &server{Server: s}, err
}

func (s *server) post(ctx context.Context, path string, body, reply any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+path, bytes.NewReader(data))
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
