//go:build cuda

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"deg/kernels/emulator"
)

// TestMain lets the test binary serve as the command's parts.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "--part") {
		main()
		return
	}
	os.Exit(m.Run())
}

// There is no deg-cuda beside the test binary, so the HTTP part fails, and the parts after it must still be reached.
func TestReportGoesOnPastAFailedPart(t *testing.T) {
	emulator.Pose(t, "89")
	t.Setenv("CUDA_HOME", t.TempDir())
	t.Setenv("PATH", "")
	s := settings{Out: filepath.Join(t.TempDir(), "report.md"), Limit: 8 * time.Minute, Python: "python3", Tiny: true}
	if err := s.runAll(t.Context()); err == nil || err.Error() != "these parts failed: HTTP, mma" {
		t.Errorf("got %v", err)
	}
	report, err := os.ReadFile(s.Out)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"# deg on Emulated sm_89", "| mma.sync | agrees |", "| kernel parity, mma | passed", "| model parity, mma | passed",
		"| gradient parity, mma | passed", "| backward through deltanet",
		"| timings, mma | passed", "× delta_chains", "| HTTP, mma | **FAILED**", "| peers | skipped",
	} {
		if !strings.Contains(string(report), want) {
			t.Errorf("the report lacks %q", want)
		}
	}
	if strings.Contains(string(report), "verified.json") {
		t.Error("the emulator must not verify a variant")
	}
}
