package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"deg/bench/load"
	"deg/engine"
	"deg/engine/model/synthetic"
	"deg/server"
)

func startServer(t *testing.T) string {
	folder := t.TempDir()
	var config server.Config
	_, err := kong.Must(&config).Parse([]string{"--port=0", "--api-key=k"})
	if err != nil || synthetic.Write(folder, synthetic.TinyLlama) != nil {
		t.Fatal("no server could be set up", err)
	}
	s, err := server.Listen(config, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() {
		ended <- s.Serve(t.Context(), []string{"tiny"}, func(ctx context.Context, _ func(engine.PassStats)) (server.Engine, error) {
			return engine.Open(ctx, engine.Config{Model: folder, Threads: 1, Limits: engine.Limits{Work: 1 << 30}})
		})
	}()
	for ; len(ended) == 0; time.Sleep(5 * time.Millisecond) {
		if response, err := http.Get(s.URL() + "/health"); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return s.URL()
		}
	}
	t.Fatal(<-ended)
	return ""
}

func loadgen(t *testing.T, arguments ...string) (string, error) {
	var c command
	var out strings.Builder
	_, err := parser(&c).Parse(arguments)
	if err == nil {
		err = c.run(t.Context(), &out)
	}
	return out.String(), err
}

func TestAgainstDeg(t *testing.T) {
	url := startServer(t)
	for name, api := range load.APIs {
		api.Path = "/v1/plan"
		for jobName, job := range load.Jobs {
			if o := (load.Target{URL: url, Key: "k", API: api}).Source(job, 1, 0)(3)(t.Context()); o.Status != http.StatusOK {
				t.Errorf("%s through %s gave %d %s %v", jobName, name, o.Status, o.Body, o.Err)
			}
		}
		out, err := loadgen(t, "--url", url, "--key=k", "--api", name, "--clients=1,2", "--requests=3", "--json")
		var report struct{ Runs []load.Report }
		if err != nil || json.Unmarshal([]byte(out), &report) != nil || len(report.Runs) != 2 || report.Runs[1].Answered != 3 || report.Runs[1].TokensPerSecond == 0 {
			t.Errorf("%s gave %v and %s", name, err, out)
		}
	}

	chart := filepath.Join(t.TempDir(), "chart.svg")
	out, err := loadgen(t, "--url", url, "--key=k", "--rate=50,100", "--requests=2", "--chart", chart)
	if drawn, _ := os.ReadFile(chart); err != nil || !strings.Contains(out, "100/s") || !strings.Contains(string(drawn), "100/s") {
		t.Errorf("got %v, the table %s and a chart of %d bytes", err, out, len(drawn))
	}
	for flag, want := range map[string]string{
		"--key=wrong": "401", "--clients=0": "above 0", "--rate=-1": "above 0", "--chart=x.gif": ".svg", "--url=127.0.0.1": "http://",
	} {
		if _, err := loadgen(t, "--url", url, flag); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", flag, err)
		}
	}
}
