//go:build cuda

package engine

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"deg/kernels"
	"deg/kernels/cuda"
)

// openCUDA opens the GPUs of "cuda", "cuda:1" or "cuda:0,1".
func openCUDA(name string) ([]kernels.Device, error) {
	numbers := "0"
	if _, list, found := strings.Cut(name, ":"); found {
		numbers = list
	}
	var ordinals []int
	for number := range strings.SplitSeq(numbers, ",") {
		ordinal, err := strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(number), "cuda:"))
		if err != nil || slices.Contains(ordinals, ordinal) {
			return nil, fmt.Errorf("there is no device %q; name each GPU once by number, as in cuda:1 or cuda:0,1", name)
		}
		ordinals = append(ordinals, ordinal)
	}
	tune, err := strconv.ParseBool(cmp.Or(os.Getenv(cuda.TuneSetting), "true"))
	if err != nil {
		return nil, fmt.Errorf("%s is %q, and must be true or false", cuda.TuneSetting, os.Getenv(cuda.TuneSetting))
	}

	var devices []kernels.Device
	for _, ordinal := range ordinals {
		device, err := cuda.Open(ordinal, cuda.Options{Variant: cuda.Variant(os.Getenv(cuda.VariantSetting)), Tune: tune})
		if err != nil {
			closeDevices(devices)
			return nil, err
		}
		devices = append(devices, device)
	}
	return devices, nil
}
