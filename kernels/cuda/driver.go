//go:build cuda

package cuda

// The driver calls that gorgonia.org/cu lacks.

/*
#cgo LDFLAGS: -lcuda
#include <cuda.h>
#include <string.h>
#include "abi.h"

static CUresult launch(CUfunction function, int blocks, KernelShape shape, void* params, CUstream stream, int early) {
  CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  attribute.value.programmaticStreamSerializationAllowed = 1;
  CUlaunchConfig config = {blocks, 1, 1, shape.threads, 1, 1, shape.sharedBytes, stream, &attribute, early};
  return cuLaunchKernelEx(&config, function, &params, NULL);
}

// The driver wants the map aligned to 64 bytes, which Go does not promise.
static CUresult encodeMap(void* to, uint64_t base, uint64_t rows, uint64_t columns, uint32_t boxRows) {
  _Alignas(64) CUtensorMap map;
  const cuuint64_t sizes[] = {columns, rows}, strides[] = {sizeof(bf16) * columns};
  const cuuint32_t box[] = {64, boxRows}, steps[] = {1, 1};
  const CUresult result = cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, (void*)base, sizes,
      strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
      CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  memcpy(to, &map, sizeof map);
  return result;
}
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"gorgonia.org/cu"
)

// address is a device pointer, as parameters hold it.
type address = C.uint64_t

const sharedBytesPerBlock = cu.DeviceAttribute(C.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)

// asResult converts a code to cu's error type, which cu does not export.
func asResult[Result ~int](_ Result, code C.CUresult) Result { return Result(code) }

func check(call string, code C.CUresult) error {
	if code == C.CUDA_SUCCESS {
		return nil
	}
	return fmt.Errorf("%s: %w", call, asResult(cu.Success, code))
}

// cu's handles are structs that hold the driver's and nothing else.
func streamHandle(s cu.Stream) C.CUstream       { return *(*C.CUstream)(unsafe.Pointer(&s)) }
func functionHandle(f cu.Function) C.CUfunction { return *(*C.CUfunction)(unsafe.Pointer(&f)) }

func allowSharedBytes(f cu.Function, bytes int) error {
	return check("cuFuncSetAttribute",
		C.cuFuncSetAttribute(functionHandle(f), C.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, C.int(bytes)))
}

func allocatePinned(bytes int) ([]byte, error) {
	var memory unsafe.Pointer
	if err := check("cuMemHostAlloc", C.cuMemHostAlloc(&memory, C.size_t(bytes), 0)); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(memory), bytes), nil
}

func freePinned(allocations ...[]byte) {
	for _, pinned := range allocations {
		if pinned != nil {
			_ = cu.MemFreeHost(unsafe.Pointer(&pinned[0])) // fails only after a fault, when releasing the context frees it
		}
	}
}

// encodeMap describes a bf16 matrix to TMA, in boxes of 64 columns.
func encodeMap(to *C.TensorMap, base address, rows, columns, boxRows int) error {
	return check("cuTensorMapEncodeTiled",
		C.encodeMap(unsafe.Pointer(to), base, C.uint64_t(rows), C.uint64_t(columns), C.uint32_t(boxRows)))
}

func bytesOf[T any](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(items[0])))
}

// launch is one kernel call, ready to be queued.
type launch struct {
	label  string // the operation's shape, for profiles
	kernel *kernel
	blocks int
	params unsafe.Pointer
	err    error // from preparing it
}

func newLaunch[Params any](label string, k *kernel, blocks int, params Params) launch {
	return launch{label: label, kernel: k, blocks: blocks, params: unsafe.Pointer(&params)}
}

// queue is a stream. Its methods need the device's context to be current.
type queue struct {
	cu.Stream
	pdl bool
}

// run queues launches. The first starts only when all before it is done, since that may be a copy.
func (q queue) run(launches ...launch) error {
	for i, l := range launches {
		if l.err != nil {
			return l.err
		}
		var early C.int
		if q.pdl && i > 0 {
			early = 1
		}
		code := C.launch(functionHandle(l.kernel.function), C.int(l.blocks), l.kernel.shape, l.params, streamHandle(q.Stream), early)
		if err := check(l.kernel.name, code); err != nil {
			return err
		}
	}
	return nil
}

// write copies ordinary memory to the device and waits.
func (q queue) write(to address, data []byte) error {
	defer runtime.KeepAlive(data)
	return errors.Join(cu.MemcpyHtoDAsync(cu.DevicePtr(to), unsafe.Pointer(&data[0]), int64(len(data)), q.Stream), q.Synchronize())
}

// download queues a copy from the device to pinned memory.
func (q queue) download(to []byte, from address) error {
	return cu.MemcpyDtoHAsync(unsafe.Pointer(&to[0]), cu.DevicePtr(from), int64(len(to)), q.Stream)
}

// read waits for the stream and copies from the device to ordinary memory.
func (q queue) read(data []byte, from address) error {
	if err := q.Synchronize(); err != nil {
		return err
	}
	return cu.MemcpyDtoH(unsafe.Pointer(&data[0]), cu.DevicePtr(from), int64(len(data)))
}

type graph struct{ handle C.CUgraphExec }

// capture makes a graph of launches, and sends it to the device so that its first run is as fast as the rest.
func (q queue) capture(launches []launch) (g graph, err error) {
	stream := streamHandle(q.Stream)
	if err := check("cuStreamBeginCapture", C.cuStreamBeginCapture(stream, C.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)); err != nil {
		return g, err
	}
	var captured C.CUgraph
	err = errors.Join(q.run(launches...), check("cuStreamEndCapture", C.cuStreamEndCapture(stream, &captured)))
	if captured != nil {
		defer C.cuGraphDestroy(captured)
	}
	if err != nil {
		return g, err
	}
	if err := check("cuGraphInstantiate", C.cuGraphInstantiateWithFlags(&g.handle, captured, 0)); err != nil {
		return g, err
	}
	return g, check("cuGraphUpload", C.cuGraphUpload(g.handle, stream))
}

func (q queue) replay(g graph) error {
	return check("cuGraphLaunch", C.cuGraphLaunch(g.handle, streamHandle(q.Stream)))
}

func (g graph) destroy() {
	if g.handle != nil {
		C.cuGraphExecDestroy(g.handle)
	}
}
