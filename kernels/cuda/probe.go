//go:build cuda

package cuda

// #include "abi.h"
import "C"

import (
	"errors"
	"fmt"
	"math"

	"gorgonia.org/cu"
)

// InstructionCheck says whether an instruction did what the PTX manual says.
type InstructionCheck struct {
	Instruction string
	Err         error
}

// expectation gives the words [first, first+count) that each thread of a probe should write.
type expectation struct {
	instruction  string
	first, count int
	word         func(thread, i int) uint32
}

const probeSide = 64

// probed is the probes' matrix. Neighbours differ in both directions, and products are exact.
func probed(row, column int) float32 { return float32((row*37+column*11+row*column)%61 - 30) }

// CheckInstructions runs the instructions that the variant relies on, one at a time. When a kernel is wrong on a
// card and right on the emulator, it tells which layout was misread.
func (d *Device) CheckInstructions() (checks []InstructionCheck, err error) {
	err = d.inContext(func() (err error) {
		m := &memory{}
		if m.queue.Stream, err = cu.MakeStream(cu.NonBlocking); err != nil {
			return err
		}
		defer m.queue.Destroy() //nolint:errcheck // it fails only after an error that is reported
		defer m.free()
		matrix, words := make([]uint16, probeSide*probeSide), make([]uint32, 128*C.kProbeWords)
		for i := range matrix {
			matrix[i] = narrow(probed(i/probeSide, i%probeSide))
		}
		in, out := constant(m, matrix), constant(m, words)

		probe := func(file, name string, prepare func(*kernel) launch, expectations []expectation) error {
			k, err := d.kernel(file, name)
			if err = errors.Join(err, m.err); err != nil {
				return err
			}
			if err := errors.Join(m.queue.run(prepare(k)), m.queue.read(bytesOf(words), out)); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			for _, e := range expectations {
				checks = append(checks, InstructionCheck{e.instruction, e.compare(words, int(k.shape.threads))})
			}
			return nil
		}
		plain := func(k *kernel) launch { return newLaunch("", k, 1, C.ProbeParams{in: in, out: out}) }
		err = probe("probe", "probe", plain, ampereExpectations())
		if err != nil || !d.variant.wgmma() {
			return err
		}
		params := C.HopperProbeParams{out: out}
		if err := encodeMap(&params.in, in, probeSide, probeSide, probeSide); err != nil {
			return err
		}
		err = probe("probe_wgmma", "probe_wgmma", func(k *kernel) launch { return newLaunch("", k, 1, params) }, hopperExpectations())
		if err != nil || d.variant != WGMMAAttentionPDL {
			return err
		}
		return probe("probe_wgmma", "probe_wgmma_rows", plain, []expectation{{"wgmma, transposed and from registers", 0, 64, rowsProduct}})
	})
	return checks, err
}

func (e expectation) compare(words []uint32, threads int) error {
	for thread := range threads {
		for i := range e.count {
			if got, want := words[thread*C.kProbeWords+e.first+i], e.word(thread, i); got != want {
				return fmt.Errorf("thread %d, word %d is %#08x and should be %#08x", thread, i, got, want)
			}
		}
	}
	return nil
}

func pair(low, high float32) uint32 { return uint32(narrow(low)) | uint32(narrow(high))<<16 }

// sumPlace is where a thread's sum i lies in the result of mma.m16n8k16 or wgmma.m64nNk16.
func sumPlace(thread, i int) (row, column int) {
	return thread/32*16 + thread%32/4 + i/2%2*8, i/4*8 + thread%4*2 + i%2
}

func ampereExpectations() []expectation {
	copied := func(row, column int) float32 {
		if row == 15 {
			return 0
		}
		return probed(row, column)
	}
	return []expectation{
		{"cp.async, ldmatrix", 0, 4, func(lane, i int) uint32 {
			row, column := lane/4+i%2*8, 16+lane%4*2+i/2*8
			return pair(copied(row, column), copied(row, column+1))
		}},
		{"ldmatrix.trans", 4, 4, func(lane, i int) uint32 {
			row, column := lane%4*2+i%2*8, 32+lane/4+i/2*8
			return pair(copied(row, column), copied(row+1, column))
		}},
		{"mma.sync", 8, 8, func(lane, i int) uint32 {
			row, column := sumPlace(lane, i)
			sum := float32(1)
			for k := range 16 {
				sum += copied(row, 16+k) * copied(k, 32+column)
			}
			return math.Float32bits(sum)
		}},
		{"cvt.rn.bf16x2", 16, 1, func(lane, _ int) uint32 { return pair(1+float32(lane)/256, -2) }},
		{"shfl.sync", 17, 1, func(lane, _ int) uint32 { return uint32(lane ^ 5) }},
	}
}

func rowsProduct(thread, i int) uint32 {
	row, column := sumPlace(thread, i+i/32*64)
	var sum float32
	for k := range 16 {
		sum += probed(row%16, row/16*16+k) * probed(16+k+column/64*2, column%64)
	}
	return math.Float32bits(sum)
}

func hopperExpectations() []expectation {
	return []expectation{
		{"TMA, mbarrier", 32, 32, func(thread, i int) uint32 {
			row, place := thread/2, thread%2*32+i
			return uint32(narrow(probed(row, (place/8^row%8)*8+place%8)))
		}},
		{"wgmma", 0, 32, func(thread, i int) uint32 {
			row, column := sumPlace(thread, i)
			var sum float32
			for k := range 16 {
				sum += probed(row, 16+k) * probed(column, 48+k)
			}
			return math.Float32bits(sum)
		}},
	}
}
