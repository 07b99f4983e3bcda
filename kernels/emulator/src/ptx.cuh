// The host's version of kernels/cuda/src/ptx/ptx.cuh, which says what each wrapper means.
#pragma once

#include <math.h>

#include <algorithm>
#include <cstring>

#include "machine.h"

#define DEVICE inline

#define KERNEL(name, ...)                                                                                             \
  using name##_class = __VA_ARGS__;                                                                                   \
  static const bool name##_registered =                                                                               \
      emulator::registerKernel(#name, {{name##_class::kThreads, name##_class::kBlocks, sizeof(name##_class::Shared)}, \
                                       sizeof(name##_class::Params),                                                  \
                                       [](const void* params, void* shared) {                                         \
                                         name##_class::run(*static_cast<const name##_class::Params*>(params),         \
                                                           *static_cast<name##_class::Shared*>(shared));              \
                                       }});

#define threadIdx emulator::threadIndex
#define blockIdx emulator::blockIndex
#define gridDim emulator::gridSize

using emulator::sharedAddress;
using emulator::Site;
using std::max;
using std::min;

constexpr bool kHopper = true;

struct alignas(8) float2 {
  float x, y;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

namespace emulator {
uint64_t exchange(uint64_t value, int lane);
void waitCopies(int pending);
void waitWgmma(int pending);
void wgmma(float* sums, int columns, const uint32_t* registers, uint64_t a, uint64_t b);
}  // namespace emulator

inline void followPreviousKernel() {}

inline void syncBlock(Site site = Site::here()) {
  if (!emulator::removed(site)) emulator::meetBlock();
}

inline void syncWarp(Site site = Site::here()) {
  if (!emulator::removed(site)) emulator::meetWarp(nullptr, nullptr);
}

template <typename T>
T shuffle(T value, int lane) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof(T));
  bits = emulator::exchange(bits, lane & 31);
  memcpy(&value, &bits, sizeof(T));
  return value;
}

template <typename T>
T shuffleXor(T value, int mask) {
  return shuffle(value, threadIdx.x ^ mask);
}

inline float asFloat(uint32_t bits) { return __builtin_bit_cast(float, bits); }
inline uint32_t asBits(float value) { return __builtin_bit_cast(uint32_t, value); }

inline uint32_t pack(float low, float high) {
  const auto round = [](float x) { return x != x ? 0x7fffu : (asBits(x) + 0x7fff + (asBits(x) >> 16 & 1)) >> 16; };
  return round(low) | round(high) << 16;
}

inline float fastExp2(float x) { return x < -126.0f ? 0.0f : exp2f(x); }
inline float fastReciprocal(float x) { return 1.0f / x; }
inline float fastRsqrt(float x) { return 1.0f / sqrtf(x); }
inline float fastSin(float x) { return sinf(x); }
inline float fastCos(float x) { return cosf(x); }

void copyAsyncOrZero(void* to, const void* from, bool present);
inline void copyAsync(void* to, const void* from) { copyAsyncOrZero(to, from, true); }
void commitCopies();

template <int kPending>
void waitCopies(Site site = Site::here()) {
  if (!emulator::removed(site)) emulator::waitCopies(kPending);
}

void loadMatrices(uint32_t (&r)[4], const void* row);
void loadMatricesTransposed(uint32_t (&r)[4], const void* row);
void mma(float* c, const uint32_t (&a)[4], uint32_t b0, uint32_t b1);

void initBarrier(uint64_t* barrier, int arrivals);
void publishShared(Site site = Site::here());
void publishBarriers(Site site = Site::here());
void arriveExpecting(uint64_t* barrier, int bytes);
inline void arrive(uint64_t* barrier) { arriveExpecting(barrier, 0); }
void waitBarrier(uint64_t* barrier, int parity, Site site = Site::here());
void copyTile(void* to, const TensorMap* map, int row, int column, uint64_t* barrier);
void beginWgmma();
void commitWgmma();
inline void pinRegister(float&) {}
inline void pinRegister(uint32_t&) {}

template <int kCount>
void raiseRegisters() {}

template <int kCount>
void lowerRegisters() {}

template <int kPending>
void waitWgmma(Site site = Site::here()) {
  if (!emulator::removed(site)) emulator::waitWgmma(kPending);
}

template <typename Block, int kBlocks>
void wgmma(Block (&d)[kBlocks], uint64_t a, uint64_t b) {
  emulator::wgmma(d[0].v, 16 * kBlocks, nullptr, a, b);
}

template <typename Block>
void wgmmaFromRegisters(Block (&d)[16], const uint32_t (&a)[4], uint64_t b) {
  emulator::wgmma(d[0].v, 256, a, 0, b);
}
