//go:build cuda

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"deg/kernels/cuda"
)

// beside is the path of a program in this one's folder.
func beside(name string) string {
	self, _ := os.Executable() // without it, the program is not found and the report says so
	return filepath.Join(filepath.Dir(self), name)
}

// serve starts the real server on a variant, and puts it under load.
func (s *settings) serve(ctx context.Context, r *report, variant cuda.Variant) {
	name, started := "HTTP, "+string(variant), time.Now()
	ctx, cancel := context.WithTimeout(ctx, 70*time.Second)
	defer cancel()
	port, err := freePort()
	if err != nil {
		r.finish(name, started, nil, err)
		return
	}
	var log bytes.Buffer
	server := exec.CommandContext(ctx, beside("deg-cuda"), "serve", "--model", s.folder(s.models()[0]),
		"--device", fmt.Sprint("cuda:", s.GPU), "--host", "127.0.0.1", "--port", port)
	server.Env = append(os.Environ(), cuda.VariantSetting+"="+string(variant), "DEG_API_KEY=")
	server.Stdout, server.Stderr = &log, &log
	ended := make(chan error, 1)
	go func() {
		ended <- server.Run()
		cancel()
	}()

	url := "http://127.0.0.1:" + port
	if err = awaitHealth(ctx, url); err == nil {
		r.note(cell{Table: httpTable, Row: "start to healthy, s", Column: string(variant), Value: time.Since(started).Seconds()})
	}
	cancel()
	if ending := <-ended; err != nil {
		err = errors.Join(err, ending)
	}
	r.finish(name, started, log.Bytes(), err)
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}

func awaitHealth(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/health", nil)
	if err != nil {
		return err
	}
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if reply, err := http.DefaultClient.Do(request); err == nil {
			reply.Body.Close()
			if reply.StatusCode == http.StatusOK {
				return nil
			}
		}
	}
	return errors.New("the server never became healthy")
}
