//go:build cuda

package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"deg/kernels/cuda"
)

// sanitize runs the self-test under each tool of compute-sanitizer, for two variants that have every kernel between them.
func (s *settings) sanitize(ctx context.Context, r *report) {
	sanitizer, err := exec.LookPath("compute-sanitizer")
	if err != nil {
		sanitizer, err = exec.LookPath(filepath.Join(cmp.Or(os.Getenv("CUDA_HOME"), "/usr/local/cuda"), "bin", "compute-sanitizer"))
	}
	if err != nil {
		r.skip("compute-sanitizer", "it is not installed")
		return
	}
	var running sync.WaitGroup
	defer running.Wait()
	for _, variant := range []cuda.Variant{cuda.MMA, cuda.WGMMAAttentionPDL} {
		for _, tool := range []string{"memcheck", "racecheck", "synccheck"} {
			if !slices.Contains(s.Variants, variant) {
				continue
			}
			running.Go(func() {
				name, started := fmt.Sprintf("compute-sanitizer %s, %s", tool, variant), time.Now()
				command := append([]string{sanitizer, "--tool", tool, "--error-exitcode", "1"}, s.part("self-test", variant)...)
				if output, err := execute(ctx, 100*time.Second, command...); bytes.Contains(output, []byte("Device not supported")) {
					r.skip(name, "it does not support this device")
				} else {
					r.finish(name, started, output, err)
				}
			})
		}
	}
}

//go:embed peers.py
var peersScript string

// peers has PyTorch time the rows that deg's timings made. Each table gets a process, since a failed graph capture
// can spoil one.
func (s *settings) peers(ctx context.Context, r *report) {
	if _, err := execute(ctx, time.Minute, s.Python, "-c", "import torch"); err != nil {
		r.skip("peers", fmt.Sprintf("%s cannot import torch: %v", s.Python, err))
		return
	}
	for _, peer := range []struct{ name, table string }{{"cuBLAS and PyTorch's attention", launchTable}, {"transformers", passTable}} {
		rows, _ := r.axes(peer.table)
		if len(rows) == 0 {
			r.skip(peer.name, "deg has no timings to set it beside")
			continue
		}
		task, _ := json.Marshal(map[string]any{"table": peer.table, "rows": rows, "model": s.folder(s.models()[0]), "gpu": s.GPU, "tiny": s.Tiny})
		r.run(ctx, peer.name, 90*time.Second, s.Python, "-c", peersScript, string(task))
	}
}
