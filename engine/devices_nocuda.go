//go:build !cuda

package engine

import (
	"fmt"

	"deg/kernels"
)

func openCUDA(name string) ([]kernels.Device, error) {
	return nil, fmt.Errorf("this build has no GPU kernels for %s; run ./build.sh cuda and use bin/deg-cuda", name)
}
