//go:build cuda

package cuda

import (
	"gorgonia.org/cu"

	"deg/kernels"
)

// headroom is left free for graphs, kernels and the driver.
const headroom = 512 << 20

// measure gives the bytes of device memory that Load would allocate.
func (d *Device) measure(p *kernels.Program, c kernels.Capacity, learns bool) (int, error) {
	m := &memory{measuring: true}
	_, err := compile(d, m, p, c, learns)
	return m.bytes, err
}

// Suggest implements kernels.Device. Passes get enough rows to fill the card, and the stores share most of the memory
// that is left, up to sizes beyond which they would lie idle. If little is left, Load says how much is missing.
func (d *Device) Suggest(p *kernels.Program) kernels.Capacity {
	c := passCapacity(min(8192, 128*d.processors), p.Recurrent())
	if supported(p) != nil {
		return c
	}
	_ = d.inContext(func() error { // Load meets the same errors, and can report them
		free, _, err := cu.MemInfo()
		if err != nil {
			return err
		}
		size := func(c kernels.Capacity) int {
			bytes, _ := d.measure(p, c, false)
			return bytes
		}
		available, smallest := int(free)*9/10-headroom, passCapacity(2*kernels.Cell, p.Recurrent())
		for c.Rows > smallest.Rows && size(c)-size(smallest) > (available-size(smallest))/2 {
			c = passCapacity(roundUp(c.Rows/2, smallest.Rows), p.Recurrent())
		}

		spare := max(0, available-size(c))
		grow := func(store *int, unit, most, share int) {
			before := size(c)
			*store += unit
			perUnit := size(c) - before
			*store -= unit
			if perUnit > 0 {
				units := min(share/perUnit, (most-*store)/unit)
				*store, spare = *store+units*unit, spare-units*perUnit
			}
		}
		grow(&c.States, 1, max(32, c.Rows/16), spare/4)
		grow(&c.Traces, kernels.Cell, max(2048, 4*c.Rows), spare/3)
		grow(&c.Slots, kernels.Cell, 256*c.Rows, spare)
		return nil
	})
	return c
}

// passCapacity has stores just large enough for one pass.
func passCapacity(rows int, recurrent bool) kernels.Capacity {
	c := kernels.Capacity{
		Rows: rows, Nodes: max(8192, 4*rows), Reads: max(1024, rows), Listed: 1 << 20, Masks: 256,
		Slots: 2 * rows, InFlight: 2,
	}
	if recurrent {
		c.Traces, c.States = 2*kernels.Cell, 4
	}
	return c
}
