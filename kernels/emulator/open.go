//go:build cuda

package emulator

import (
	"os"
	"testing"

	"deg/kernels/cuda"
)

// Pose makes the driver show cards of those compute capabilities, such as "80,90", for the rest of a test. It skips
// the test where the driver is not the emulator.
func Pose(t *testing.T, capabilities string) {
	t.Helper()
	if os.Getenv("DEG_EMULATOR") == "" {
		t.Skip("needs the emulator: run ./build.sh cuda test")
	}
	t.Setenv("DEG_EMULATOR_DEVICES", capabilities)
}

// Open gives an emulated card of that compute capability, which closes when the test ends.
func Open(t *testing.T, capability string, options cuda.Options) *cuda.Device {
	t.Helper()
	Pose(t, capability)
	d, err := cuda.Open(0, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}
