// The calls of the CUDA driver API that deg makes. A stream does nothing until something waits for it, so a host
// buffer that is reused too early shows as a wrong answer. A fault stays with its context, as on a device.
#include <cuda.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#include "machine.h"

using Work = std::function<CUresult()>;

struct CUctx_st {
  int capability = 0, references = 0;
  size_t used = 0;
  CUresult fault = CUDA_SUCCESS;
  std::map<CUdeviceptr, size_t> allocations;
};

struct CUfunc_st {
  CUcontext context;
  const emulator::Kernel* kernel;
  int sharedLimit;
};

struct CUmod_st {
  std::deque<CUfunc_st> functions;
};

struct CUgraph_st {
  std::vector<Work> work;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
  CUcontext context;
  std::deque<Work> queue;
  CUgraph capture;
};

struct CUevent_st {
  CUstream stream;
  int pending;
  std::chrono::steady_clock::time_point time;
};

namespace {

constexpr size_t kPage = 4096, kPoisonedBytes = 16 << 20;
constexpr int kProcessors = 2;  // few, so that blocks loop over their work lists in small tests too

std::mutex lock;
std::map<CUdevice, CUctx_st> contexts;
thread_local CUcontext current;

std::string setting(const char* name, const char* otherwise) {
  const char* value = getenv(name);
  return value && *value ? value : otherwise;
}

std::vector<int> capabilities() {
  std::vector<int> all;
  std::istringstream list(setting("DEG_EMULATOR_DEVICES", "90"));
  for (std::string item; getline(list, item, ',');) all.push_back(atoi(item.c_str()));
  return all;
}

int capabilityOf(CUdevice device) { return size_t(device) < capabilities().size() ? capabilities()[device] : 0; }
size_t memoryBytes() { return std::stoull(setting("DEG_EMULATOR_MEMORY", "4096")) << 20; }
size_t roundUp(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }
int sharedLimit(int capability) {
  return (capability == 80 ? 163 : capability == 90 || capability == 100 ? 227 : 99) << 10;
}

// inContext runs a call that needs a healthy current context.
CUresult inContext(const Work& call) {
  const std::lock_guard<std::mutex> held(lock);
  if (!current || !current->references) return CUDA_ERROR_INVALID_CONTEXT;
  return current->fault ? current->fault : call();
}

CUresult enqueue(CUstream stream, const Work& work) {
  if (!stream || stream->context != current) return CUDA_ERROR_INVALID_HANDLE;
  stream->capture ? stream->capture->work.push_back(work) : stream->queue.push_back(work);
  return CUDA_SUCCESS;
}

CUresult drain(CUstream stream, const std::function<bool()>& more) {
  if (stream->capture) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  for (; !current->fault && more(); stream->queue.pop_front()) current->fault = stream->queue.front()();
  return current->fault;
}

CUresult copyAsync(void* to, const void* from, CUdeviceptr onDevice, size_t bytes, CUstream stream) {
  return inContext([&] {
    auto allocation = current->allocations.upper_bound(onDevice);
    if (allocation == current->allocations.begin()) return CUDA_ERROR_INVALID_VALUE;
    if (--allocation; onDevice + bytes > allocation->first + allocation->second) return CUDA_ERROR_INVALID_VALUE;
    return enqueue(stream, [=] { return memcpy(to, from, bytes), CUDA_SUCCESS; });
  });
}

CUresult resultOf(emulator::Fault fault) {
  constexpr CUresult results[] = {CUDA_SUCCESS, CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_MISALIGNED_ADDRESS,
                                  CUDA_ERROR_ILLEGAL_INSTRUCTION, CUDA_ERROR_LAUNCH_TIMEOUT};
  return results[static_cast<int>(fault)];
}

const emulator::Kernel* kernelFor(CUcontext context, const std::string& name) {
  const bool hopperOnly = name.find("wgmma") != name.npos;
  return hopperOnly && context->capability != 90 ? nullptr : emulator::findKernel(name.c_str());
}

}  // namespace

// Devices and contexts.

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return *count = capabilities().size(), CUDA_SUCCESS; }

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return capabilityOf(ordinal) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return snprintf(name, size, "Emulated sm_%d", capabilityOf(device)), CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const int capability = capabilityOf(device);
  const std::map<CUdevice_attribute, int> known = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capability % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, kProcessors},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, sharedLimit(capability)},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, sharedLimit(capability) + 1024},
  };
  if (!known.count(attribute)) return CUDA_ERROR_INVALID_VALUE;
  return *value = known.at(attribute), CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  const std::lock_guard<std::mutex> held(lock);
  *context = &contexts[device];
  if ((*context)->references++ == 0) (*context)->capability = capabilityOf(device);
  return CUDA_SUCCESS;
}

static void unmap(CUdeviceptr pointer, size_t bytes) {
  munmap(reinterpret_cast<void*>(pointer + bytes - roundUp(bytes, kPage) - kPage), roundUp(bytes, kPage) + 2 * kPage);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  const std::lock_guard<std::mutex> held(lock);
  CUctx_st& context = contexts[device];
  if (context.references == 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (--context.references == 0) {
    for (const auto& [pointer, bytes] : context.allocations) unmap(pointer, bytes);
    context = {};
  }
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) { return current = context, CUDA_SUCCESS; }

// Memory.

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return inContext([&] { return *total = memoryBytes(), *free = *total - current->used, CUDA_SUCCESS; });
}

// An allocation ends where a guard page starts, at the price of being aligned to 16 bytes and not 256.
CUresult cuMemAlloc(CUdeviceptr* pointer, size_t bytes) {
  return inContext([&] {
    if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    bytes = roundUp(bytes, 16);
    if (current->used + bytes > memoryBytes()) return CUDA_ERROR_OUT_OF_MEMORY;
    const size_t pages = roundUp(bytes, kPage);
    char* mapping = static_cast<char*>(
        mmap(nullptr, pages + 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    if (mapping == MAP_FAILED || mprotect(mapping + kPage, pages, PROT_READ | PROT_WRITE))
      return CUDA_ERROR_OUT_OF_MEMORY;
    char* start = mapping + kPage + pages - bytes;
    memset(start, 0xff, std::min(bytes, kPoisonedBytes));
    *pointer = reinterpret_cast<CUdeviceptr>(start);
    current->allocations[*pointer] = bytes, current->used += bytes;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemFree(CUdeviceptr pointer) {
  return inContext([&] {
    const auto allocation = current->allocations.extract(pointer);
    if (!allocation) return CUDA_ERROR_INVALID_VALUE;
    unmap(pointer, allocation.mapped());
    return current->used -= allocation.mapped(), CUDA_SUCCESS;
  });
}

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned) {
  return inContext([&] { return (*pointer = malloc(bytes)) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY; });
}

CUresult cuMemFreeHost(void* pointer) {
  return inContext([&] { return free(pointer), CUDA_SUCCESS; });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return copyAsync(reinterpret_cast<void*>(to), from, to, bytes, stream);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copyAsync(to, reinterpret_cast<void*>(from), from, bytes, stream);
}

// Like the real one, this does not wait for non-blocking streams.
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return inContext([&] { return memcpy(to, reinterpret_cast<void*>(from), bytes), CUDA_SUCCESS; });
}

// The checks are those of the driver's manual, narrowed to the one kind of map that is emulated.
CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* base,
                                const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion, CUtensorMapFloatOOBfill fill) {
  if (reinterpret_cast<uintptr_t>(map) % 64 || reinterpret_cast<uintptr_t>(base) % 16 || rank != 2 ||
      type != CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 || !sizes[0] || !sizes[1] || strides[0] % 16 ||
      strides[0] < 2 * sizes[0] || box[0] != 64 || !box[1] || box[1] > 256 || steps[0] != 1 || steps[1] != 1 ||
      interleave != CU_TENSOR_MAP_INTERLEAVE_NONE || swizzle != CU_TENSOR_MAP_SWIZZLE_128B ||
      fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const emulator::Tensor tensor = {static_cast<const char*>(base), sizes[0], sizes[1], strides[0], box[1]};
  return memcpy(map, &tensor, sizeof tensor), CUDA_SUCCESS;
}

// Modules and launches. A module's image only has to be a fatbin: every kernel is linked into this library.

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return inContext([&] {
    if (*static_cast<const uint32_t*>(image) != 0xba55ed50) return CUDA_ERROR_INVALID_IMAGE;
    if (current->capability < 80) return CUDA_ERROR_NO_BINARY_FOR_GPU;
    return *module = new CUmod_st, CUDA_SUCCESS;
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return inContext([&] { return delete module, CUDA_SUCCESS; });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return inContext([&] {
    const emulator::Kernel* kernel = kernelFor(current, name);
    if (!kernel) return CUDA_ERROR_NOT_FOUND;
    return *function = &module->functions.emplace_back(CUfunc_st{current, kernel, 48 << 10}), CUDA_SUCCESS;
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* pointer, size_t* bytes, CUmodule, const char* name) {
  return inContext([&] {
    const emulator::Kernel* kernel = kernelFor(current, std::string(name).substr(0, std::string(name).rfind("_shape")));
    if (!kernel) return CUDA_ERROR_NOT_FOUND;
    return *pointer = reinterpret_cast<CUdeviceptr>(&kernel->shape), *bytes = sizeof kernel->shape, CUDA_SUCCESS;
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return inContext([&] {
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > sharedLimit(current->capability)) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    return function->sharedLimit = value, CUDA_SUCCESS;
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void**) {
  return inContext([&] {
    const emulator::Kernel& kernel = *function->kernel;
    const int blocks = config->gridDimX, shared = config->sharedMemBytes;
    if (function->context != current) return CUDA_ERROR_INVALID_HANDLE;
    if (config->numAttrs && current->capability < 90) return CUDA_ERROR_NOT_SUPPORTED;
    if (blocks < 1 || int(config->blockDimX) != kernel.shape.threads || shared < kernel.shape.sharedBytes ||
        shared > function->sharedLimit ||
        config->gridDimY * config->gridDimZ * config->blockDimY * config->blockDimZ != 1) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    std::vector<TensorMap> params(kernel.paramBytes / sizeof(TensorMap) + 1);  // for its alignment
    memcpy(params.data(), arguments[0], kernel.paramBytes);
    return enqueue(config->hStream, [=, &kernel] {
      if (setting("DEG_EMULATOR_FAULT", "0") != "0") return CUDA_ERROR_ECC_UNCORRECTABLE;
      return resultOf(emulator::runGrid(kernel, blocks, params.data()));
    });
  });
}

// Streams, events and graphs.

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  return inContext([&] { return *stream = new CUstream_st{current, {}, nullptr}, CUDA_SUCCESS; });
}

CUresult cuStreamDestroy(CUstream stream) {
  return inContext([&] { return delete stream, CUDA_SUCCESS; });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return inContext([&] { return drain(stream, [&] { return !stream->queue.empty(); }); });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return inContext([&] { return *event = new CUevent_st{}, CUDA_SUCCESS; });
}

CUresult cuEventDestroy(CUevent event) {
  return inContext([&] { return delete event, CUDA_SUCCESS; });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return inContext([&] {
    event->stream = stream, event->pending++;
    return enqueue(stream,
                   [=] { return event->pending--, event->time = std::chrono::steady_clock::now(), CUDA_SUCCESS; });
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return inContext(
      [&] { return event->pending ? drain(event->stream, [&] { return event->pending > 0; }) : CUDA_SUCCESS; });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return inContext([&] {
    if (start->pending || end->pending) return CUDA_ERROR_NOT_READY;
    return *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count(), CUDA_SUCCESS;
  });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  return inContext(
      [&] { return stream->capture ? CUDA_ERROR_ILLEGAL_STATE : (stream->capture = new CUgraph_st, CUDA_SUCCESS); });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return inContext([&] {
    return *graph = stream->capture, stream->capture = nullptr, *graph ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  return inContext([&] { return *executable = new CUgraphExec_st{*graph}, CUDA_SUCCESS; });
}

CUresult cuGraphUpload(CUgraphExec, CUstream stream) {
  return inContext([&] { return enqueue(stream, [] { return CUDA_SUCCESS; }); });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return inContext([&] {
    for (const Work& work : executable->work) {
      if (const CUresult result = enqueue(stream, work)) return result;
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return inContext([&] { return delete graph, CUDA_SUCCESS; });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return inContext([&] { return delete executable, CUDA_SUCCESS; });
}
