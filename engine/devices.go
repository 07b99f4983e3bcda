package engine

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"deg/kernels"
	"deg/kernels/conformance"
	"deg/kernels/cpu"
	"deg/kernels/reference"
)

// processors is read before anything can raise it. Go takes it from the container's CPU quota.
var processors = runtime.GOMAXPROCS(0)

func openDevices(name string, threads int) ([]kernels.Device, error) {
	if threads < 0 {
		return nil, fmt.Errorf("threads must be positive, not %d", threads)
	}
	threads = cmp.Or(threads, processors)
	kind, which, _ := strings.Cut(cmp.Or(name, "cpu"), ":")
	switch kind {
	case "cuda":
		return openCUDA(name)
	case "cpu":
		for _, device := range cpu.Devices(threads) {
			if which == "" || which == device.Set() {
				return []kernels.Device{device}, nil
			}
		}
		if which != "" {
			return nil, fmt.Errorf("this CPU cannot run the kernels %q; the sets are avx2, avx512 (with VNNI) and neon (with dot products)", which)
		}
		fallthrough
	case "reference":
		return []kernels.Device{reference.Device{Threads: threads}}, nil
	}
	return nil, fmt.Errorf("there is no device %q; use cpu, cuda, cuda:1, cuda:0,1 or reference", name)
}

// closeDevices gives back those that hold a GPU.
func closeDevices(devices []kernels.Device) {
	for _, device := range devices {
		if gpu, ok := device.(interface{ Close() }); ok {
			gpu.Close()
		}
	}
}

// selfTest runs each kernel that the program will use. A CPU's are the same at any shape, so small ones do.
func selfTest(device kernels.Device, p *kernels.Program) error {
	switch device.(type) {
	case reference.Device:
		return nil
	case cpu.Device:
		return conformance.SelfTest(device, conformance.Quick(p))
	}
	return conformance.SelfTest(device, conformance.For(p))
}
