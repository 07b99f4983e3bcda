//go:build cuda

package cuda_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"deg/kernels/conformance"
	"deg/kernels/cuda"
	"deg/kernels/emulator"
)

func TestSuite(t *testing.T) {
	for _, tc := range []struct {
		capability string
		variant    cuda.Variant
		// only limits the cases to those that the variant changes.
		only []string
	}{{"80", cuda.MMA, nil}, {"90", cuda.WGMMAAttentionPDL, []string{"project", "tap", "attention", "readout"}}} {
		t.Run(fmt.Sprintf("sm_%s %s", tc.capability, tc.variant), func(t *testing.T) {
			d := emulator.Open(t, tc.capability, cuda.Options{Variant: tc.variant})
			for _, c := range conformance.Suite() {
				if kind, _, _ := strings.Cut(c.Name, " "); tc.only != nil && !slices.Contains(tc.only, kind) {
					continue
				}
				t.Run(c.Name, func(t *testing.T) {
					worst, err := c.Accuracy(d)
					if err != nil {
						t.Fatal(err)
					}
					t.Logf("largest error %.2g", worst)
					if err := c.Invariance(d); err != nil {
						t.Error(err)
					}
				})
			}
		})
	}
}

func TestInstructions(t *testing.T) {
	checks, err := emulator.Open(t, "90", cuda.Options{Variant: cuda.WGMMAAttentionPDL}).CheckInstructions()
	if err != nil || len(checks) != 8 {
		t.Fatalf("got %d checks, %v", len(checks), err)
	}
	for _, c := range checks {
		if c.Err != nil {
			t.Errorf("%s: %v", c.Instruction, c.Err)
		}
	}
}
