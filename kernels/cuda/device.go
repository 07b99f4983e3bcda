//go:build cuda

package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"sync"

	"gorgonia.org/cu"

	"deg/kernels"
)

// Options are a device's settings. The zero value is the default variant with estimated tiles.
type Options struct {
	// Variant overrides the default, which is the best that has passed on real hardware.
	Variant Variant
	// Tune has Load time the tiles of each matrix product, and keep the fastest. It never changes a result.
	Tune bool
}

// Device is one GPU. Load runs the self-test of each kernel that it has not used before.
type Device struct {
	*card
	variant  Variant
	verified bool
	tune     bool
	// testing marks the copy that the self-test loads its own programs on, and only, if set, is its one tile.
	testing bool
	only    *tile
}

type card struct {
	device                             cu.Device
	context                            cu.CUContext
	model                              string
	capability, processors             int
	sharedPerBlock, sharedPerProcessor int

	mutex   sync.Mutex
	modules map[string]cu.Module
	kernels map[string]*kernel
	passed  sync.Map // the names of self-tests
}

// DriverVersion is the newest CUDA version that the driver supports, such as "12.9".
func DriverVersion() string { return fmt.Sprintf("%d.%d", cu.Version()/1000, cu.Version()%1000/10) }

// Open prepares the GPU of that number, counted as CUDA_VISIBLE_DEVICES lists them.
func Open(ordinal int, options Options) (*Device, error) {
	c, err := describe(ordinal)
	if err != nil {
		return nil, fmt.Errorf("cuda:%d: %w", ordinal, err)
	}
	d := &Device{card: c, tune: options.Tune}
	if d.variant, d.verified, err = chooseVariant(options.Variant, c.capability, verifiedJSON); err == nil {
		c.context, err = c.device.RetainPrimaryCtx()
	}
	if err != nil {
		return nil, fmt.Errorf("cuda:%d (%s): %w", ordinal, c.model, err)
	}
	return d, nil
}

func describe(ordinal int) (*card, error) {
	count, err := cu.NumDevices()
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= count {
		return nil, fmt.Errorf("no such GPU: the driver shows %d, numbered from 0", count)
	}
	if cu.Version() < 12000 {
		return nil, fmt.Errorf("the driver supports CUDA %s, and deg needs 12.0 (driver 525) or later", DriverVersion())
	}
	c := &card{modules: map[string]cu.Module{}, kernels: map[string]*kernel{}}
	if c.device, err = cu.GetDevice(ordinal); err != nil {
		return nil, err
	}
	c.model, err = c.device.Name()
	attribute := func(a cu.DeviceAttribute) int {
		value, failure := c.device.Attribute(a)
		err = errors.Join(err, failure)
		return value
	}
	major, minor := attribute(cu.ComputeCapabilityMajor), attribute(cu.ComputeCapabilityMinor)
	c.capability, c.processors = 10*major+minor, attribute(cu.MultiprocessorCount)
	c.sharedPerBlock, c.sharedPerProcessor = attribute(sharedBytesPerBlock), attribute(cu.MaxSharedMemoryPerMultiprocessor)
	if err == nil && c.capability < ampere {
		err = fmt.Errorf("%s has compute capability %d.%d, and deg needs 8.0 or later (A100, A10, L4, H100); use --device cpu",
			c.model, major, minor)
	}
	return c, err
}

// inContext runs f on a thread where the card's context is current.
func (c *card) inContext(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cu.SetCurrentContext(c.context); err != nil {
		return err
	}
	return f()
}

// loopingGrid sizes the grid of a kernel whose blocks take tasks in turn. The self-test's few tasks all go to one, so
// that it also tests the step from one task to the next.
func (d *Device) loopingGrid(blocks int) int {
	if d.testing {
		return 1
	}
	return blocks
}

// Close releases the card. Its runners must be closed first.
func (d *Device) Close() {
	_ = d.inContext(func() error {
		for _, module := range d.modules {
			_ = module.Unload() // fails only after a fault, when releasing the context frees it
		}
		return d.device.ReleasePrimaryCtx()
	})
}

// Card gives the GPU's name and compute capability, as major · 10 + minor.
func (d *Device) Card() (name string, capability int) { return d.model, d.capability }

// Name implements kernels.Device.
func (d *Device) Name() string {
	caveat := ""
	if !d.verified {
		caveat = ", not yet verified on hardware"
	}
	return fmt.Sprintf("cuda:%d (%s, %s%s)", int(d.device), d.model, d.variant, caveat)
}

// Tolerance implements kernels.Device. Factors are rounded to bf16, up to five times over in DeltaNet.
func (*Device) Tolerance() float64 { return 0.01 }

// Load implements kernels.Device.
func (d *Device) Load(p *kernels.Program, c kernels.Capacity) (kernels.Runner, error) {
	r, err := d.load(p, c, false)
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (d *Device) load(p *kernels.Program, c kernels.Capacity, learns bool) (*Runner, error) {
	if err := supported(p); err != nil {
		return nil, fmt.Errorf("%s: %w", d.Name(), err)
	}
	if !d.testing {
		if err := d.selfTest(p, learns); err != nil {
			return nil, err
		}
	}
	r := &Runner{device: d}
	if err := d.inContext(func() error { return r.load(p, c, learns) }); err != nil {
		r.Close()
		return nil, fmt.Errorf("%s: %w", d.Name(), err)
	}
	return r, nil
}
