//go:build cuda

package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"gorgonia.org/cu"

	"deg/kernels"
)

// Runner is a program loaded on a GPU. A pass is one upload, one graph, the readout's launches and its downloads, all
// on one stream. After an error, every later pass fails with it.
type Runner struct {
	device  *Device
	queue   queue
	memory  memory
	program *compiled
	graphs  map[bucket]graph
	plan    plan

	// flights is a ring with one entry for each pass that may be in flight.
	flights         []flight
	started, waited int
	err             error
}

// flight is the pinned memory of one pass, and the event that marks its end.
type flight struct {
	upload, results, features []byte
	done                      cu.Event
}

func (r *Runner) load(p *kernels.Program, c kernels.Capacity, learns bool) error {
	needed, err := r.device.measure(p, c, learns)
	if err != nil {
		return err
	}
	free, total, err := cu.MemInfo()
	if err != nil {
		return err
	}
	if int64(needed) > free {
		return fmt.Errorf("the model and its working memory need %d MiB, and %d of the card's %d MiB are free; "+
			"stop other programs on it or choose a smaller model", needed>>20, free>>20, total>>20)
	}
	if r.queue.Stream, err = cu.MakeStream(cu.NonBlocking); err != nil {
		return err
	}
	r.queue.pdl = r.device.variant.pdl()
	r.memory.queue = r.queue
	if r.program, err = compile(r.device, &r.memory, p, c, learns); err != nil {
		return err
	}

	r.flights = make([]flight, c.InFlight)
	for i := range r.flights {
		f, errs := &r.flights[i], [4]error{}
		f.upload, errs[0] = allocatePinned(r.program.limits.uploadBytes())
		f.results, errs[1] = allocatePinned(r.program.limits.resultBytes())
		f.done, errs[2] = cu.MakeEvent(cu.DisableTiming)
		if bytes := r.program.limits.featureBytes(c.Rows); bytes > 0 {
			f.features, errs[3] = allocatePinned(bytes)
		}
		if err := errors.Join(errs[:]...); err != nil {
			return err
		}
	}

	var sizes []int
	for rows := 1; rows <= c.Rows; rows = bucketRows(rows) + 1 {
		sizes = append(sizes, bucketRows(rows))
	}
	if r.device.tune {
		if err := r.tune(sizes); err != nil {
			return fmt.Errorf("timing matrix products: %w", err)
		}
	}
	r.graphs = map[bucket]graph{}
	for _, rows := range sizes {
		for _, b := range []bucket{{rows, false}, {rows, true}} {
			if b.trunks && !p.Recurrent() {
				continue
			}
			if r.graphs[b], err = r.queue.capture(r.program.launches(b)); err != nil {
				return err
			}
		}
	}
	return r.queue.Synchronize()
}

// Start implements kernels.Runner.
func (r *Runner) Start(p *kernels.Pass) {
	if r.started-r.waited == len(r.flights) {
		r.err = cmp.Or(r.err, fmt.Errorf("more than %d passes in flight", len(r.flights)))
	}
	f := &r.flights[r.started%len(r.flights)]
	r.started++
	if r.err == nil {
		r.err = r.plan.build(p, r.program.limits)
	}
	if r.err == nil {
		r.err = r.device.inContext(func() error { return r.enqueue(p, f) })
	}
}

func (r *Runner) enqueue(p *kernels.Pass, f *flight) error {
	upload := r.plan.write(f.upload, p)
	if err := cu.MemcpyHtoDAsync(cu.DevicePtr(r.program.pass), unsafe.Pointer(&upload[0]), int64(len(upload)), r.queue.Stream); err != nil {
		return err
	}
	if err := r.queue.replay(r.graphs[r.plan.bucket()]); err != nil {
		return err
	}
	if err := r.queue.run(r.program.readout.launches(&r.plan.reads)...); err != nil {
		return err
	}
	if len(p.Reads) > 0 {
		if err := r.queue.download(f.results[:(len(p.Reads)+len(p.Listed))*wideBytes], r.program.readout.results); err != nil {
			return err
		}
	}
	if bytes := r.program.limits.featureBytes(len(p.Tapped)); bytes > 0 {
		if err := r.queue.download(f.features[:bytes], r.program.features); err != nil {
			return err
		}
	}
	return f.done.Record(r.queue.Stream)
}

// Wait implements kernels.Runner.
func (r *Runner) Wait(p *kernels.Pass) error {
	f := &r.flights[r.waited%len(r.flights)]
	r.waited++
	if r.err == nil {
		r.err = r.device.inContext(f.done.Synchronize)
	}
	if r.err == nil {
		copy(bytesOf(p.Features), f.features)
		r.err = collect(p, f.results)
	}
	if r.err != nil {
		return fmt.Errorf("%s: %w", r.device.Name(), r.err)
	}
	return nil
}

// collect copies out a pass's answers. NaN is an error, since it means that the weights or the card are broken.
func collect(p *kernels.Pass, results []byte) error {
	sampled := unsafe.Slice((*int32)(unsafe.Pointer(&results[0])), len(p.Reads))
	copy(bytesOf(p.Scores), results[len(sampled)*wideBytes:])
	for i, read := range p.Reads {
		valid := true
		if read.Kind == kernels.Sample {
			p.Sampled[i], valid = sampled[i], sampled[i] != kernels.None
		} else if read.Count > 0 {
			valid = p.Scores[read.First] == p.Scores[read.First] // one NaN spreads to all of a read's scores
		}
		if !valid {
			return errors.New("the logits are not numbers")
		}
	}
	return nil
}

// Inspect implements kernels.Runner.
func (r *Runner) Inspect(which kernels.Buffer, rows int) ([]float32, error) {
	b := r.program.buffers[which]
	if rows < 1 || rows > r.program.capacity.Rows {
		return nil, fmt.Errorf("cannot inspect %d rows of %d", rows, r.program.capacity.Rows)
	}
	padded, packed := make([]float32, rows*b.pitch), make([]uint16, rows*b.pitch)
	into := bytesOf(packed)
	if b.wide {
		into = bytesOf(padded)
	}
	if err := r.device.inContext(func() error { return r.queue.read(into, b.values) }); err != nil {
		return nil, fmt.Errorf("%s: %w", r.device.Name(), err)
	}
	for i := 0; !b.wide && i < len(packed); i++ {
		padded[i] = widen(packed[i])
	}
	values := make([]float32, 0, rows*b.width)
	for row := range rows {
		values = append(values, padded[row*b.pitch:][:b.width]...)
	}
	return values, nil
}

// Close implements kernels.Runner. Its calls fail only after a fault, when closing the device frees everything.
func (r *Runner) Close() {
	if r.queue.Stream == cu.NoStream {
		return
	}
	_ = r.device.inContext(func() error {
		_ = r.queue.Synchronize()
		for _, g := range r.graphs {
			g.destroy()
		}
		for _, f := range r.flights {
			freePinned(f.upload, f.results, f.features)
			if f.done != (cu.Event{}) {
				_ = cu.DestroyEvent(&f.done)
			}
		}
		r.memory.free()
		return r.queue.Destroy()
	})
}
