//go:build cuda

package cuda

// #include "abi.h"
import "C"

import (
	"embed"
	"fmt"
	"unsafe"

	"gorgonia.org/cu"
)

// fatbins has each file of src compiled for every architecture, by toolchain.sh.
//
//go:embed fatbin/*.fatbin
var fatbins embed.FS

type kernel struct {
	name     string
	function cu.Function
	shape    C.KernelShape
	// resident is how many blocks the whole device runs at once, or 0 if one needs more shared memory than it has.
	resident int
}

// warpBlocks is the grid that gives each task a warp.
func (k *kernel) warpBlocks(tasks int) int { return divideUp(tasks, int(k.shape.threads)/32) }

// kernel loads a kernel from the module of its source file, on first use.
func (c *card) kernel(file, name string) (*kernel, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.kernels[name] == nil {
		k, err := c.loadKernel(file, name)
		if err != nil {
			return nil, fmt.Errorf("loading kernel %s: %w", name, err)
		}
		c.kernels[name] = k
	}
	return c.kernels[name], nil
}

func (c *card) loadKernel(file, name string) (*kernel, error) {
	module, loaded := c.modules[file]
	if !loaded {
		image, err := fatbins.ReadFile("fatbin/" + file + ".fatbin")
		if err != nil {
			return nil, err
		}
		if module, err = cu.LoadData(string(image)); err != nil {
			return nil, fmt.Errorf("%w; the driver supports CUDA %s, and cards after Hopper need one for 12.9", err, DriverVersion())
		}
		c.modules[file] = module
	}
	function, err := module.Function(name)
	if err != nil {
		return nil, err
	}
	global, size, err := module.Global(name + "_shape")
	if err != nil {
		return nil, err
	}
	var shape C.KernelShape
	if err := cu.MemcpyDtoH(unsafe.Pointer(&shape), global, size); err != nil {
		return nil, err
	}
	k := &kernel{name: name, function: function, shape: shape}
	shared := int(k.shape.sharedBytes)
	if shared > c.sharedPerBlock {
		return k, nil
	}
	const reservedPerBlock = 1024
	k.resident = c.processors * min(int(k.shape.blocksPerProcessor), c.sharedPerProcessor/(shared+reservedPerBlock))
	return k, allowSharedBytes(function, shared)
}

func divideUp(n, unit int) int { return (n + unit - 1) / unit }
func roundUp(n, unit int) int  { return divideUp(n, unit) * unit }
