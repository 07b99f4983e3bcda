// One emulated thread block, and the seam between it, the instruction wrappers and the driver.
#pragma once

#include <cstdint>

#include "abi.h"

namespace emulator {

struct Index {
  unsigned x;
};

extern Index threadIndex, blockIndex, gridSize;

// Site is the place in a kernel's source that calls a wrapper.
struct Site {
  const char* file;
  int line;

  static constexpr Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) { return {file, line}; }
};

struct Kernel {
  KernelShape shape;
  int paramBytes;
  void (*run)(const void* params, void* shared);
};

bool registerKernel(const char* name, const Kernel& kernel);
const Kernel* findKernel(const char* name);

enum class Fault { kNone, kIllegalAddress, kMisaligned, kIllegalInstruction, kDeadlock };

// runGrid runs all blocks of a launch, and stops at the first fault.
Fault runGrid(const Kernel& kernel, int blocks, const void* params);

// The rest is for code that runs in a fiber.

[[noreturn]] void fail(Fault fault, const char* why);

// removed reports whether DEG_EMULATOR_REMOVE names the site.
bool removed(Site site);

// meetWarp returns once all 32 lanes have called it and action, if any, has seen their arguments.
using WarpAction = void (*)(void* const* arguments);
void meetWarp(WarpAction action, void* argument);
void meetBlock();

// sleep suspends the fiber until some other calls wakeSleepers.
void sleep();
void wakeSleepers();

// Shared addresses start at 1,024, as on a device, where the driver keeps the first kibibyte.
uint32_t sharedAddress(const void* pointer);
char* sharedPointer(uint32_t address, int bytes);

// spreadLeft puts a lane's part of a left factor in its places.
void spreadLeft(float (&a)[16][16], int lane, const uint32_t* registers);

// unpublishedCopies is set while the thread has finished a cp.async that no proxy fence has followed.
bool& unpublishedCopies();

// These drop what the last block left unfinished.
void resetCopies();
void resetHopper();

// Tensor is what the emulator keeps in a TensorMap: a bf16 matrix, and boxes of 64 columns with the 128-byte swizzle.
struct Tensor {
  const char* base;
  uint64_t columns, rows, pitchBytes;
  uint32_t boxRows;
};

}  // namespace emulator
