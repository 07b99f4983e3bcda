// Small pieces that all kernels use. Everything is compiled without contraction, so a fused multiply-add happens
// only where fmaf is written and one function rounds alike wherever it is inlined.
#pragma once

#include <ptx.cuh>

constexpr float kLog2E = 1.4426950408889634f;

struct NoShared {};

DEVICE int laneIndex() { return threadIdx.x % 32; }
DEVICE int warpIndex() { return threadIdx.x / 32; }

// uniformWarp is warpIndex in a form that the compiler knows all lanes agree on, for branches around collectives.
DEVICE int uniformWarp() { return shuffle(warpIndex(), 0); }

DEVICE int divideUp(int a, int b) { return (a + b - 1) / b; }

template <typename T>
DEVICE const T* itemsOf(const PassIndex* pass, const List& list) {
  return reinterpret_cast<const T*>(reinterpret_cast<const char*>(pass) + list.offset);
}

template <typename T>
DEVICE T* rowOf(T* matrix, int row, int pitch) {
  return matrix + static_cast<int64_t>(row) * pitch;
}

DEVICE float sigmoid(float x) { return fastReciprocal(1.0f + fastExp2(-kLog2E * x)); }
DEVICE float silu(float x) { return x * sigmoid(x); }

// sumLanes gives each of kLanes neighbouring lanes their total.
template <int kLanes = 32, typename T>
DEVICE T sumLanes(T value) {
#pragma unroll
  for (int mask = 1; mask < kLanes; mask *= 2) value += shuffleXor(value, mask);
  return value;
}

template <int kLanes = 32>
DEVICE float maxLanes(float value) {
#pragma unroll
  for (int mask = 1; mask < kLanes; mask *= 2) value = fmaxf(value, shuffleXor(value, mask));
  return value;
}

// Narrow is kCount bf16 values that move in one access.
template <int kCount>
struct alignas(2 * kCount) Narrow {
  uint32_t pairs[kCount / 2];

  DEVICE float operator[](int i) const { return asFloat(i % 2 ? pairs[i / 2] & 0xffff0000u : pairs[i / 2] << 16); }
};

template <int kCount>
DEVICE Narrow<kCount> loadNarrow(const bf16* from) {
  return *reinterpret_cast<const Narrow<kCount>*>(from);
}

DEVICE float widen(bf16 value) { return asFloat(static_cast<uint32_t>(value) << 16); }
DEVICE bf16 narrow(float value) { return static_cast<bf16>(pack(value, 0.0f)); }

template <int kCount>
DEVICE void load(float (&values)[kCount], const bf16* from) {
  const Narrow<kCount> packed = loadNarrow<kCount>(from);
#pragma unroll
  for (int i = 0; i < kCount; i++) values[i] = packed[i];
}

template <int kCount>
DEVICE void store(bf16* to, const float (&values)[kCount]) {
  Narrow<kCount> packed;
#pragma unroll
  for (int i = 0; i < kCount; i += 2) packed.pairs[i / 2] = pack(values[i], values[i + 1]);
  *reinterpret_cast<Narrow<kCount>*>(to) = packed;
}

template <int kCount>
DEVICE void load(float (&values)[kCount], const float* from) {
  if constexpr (kCount == 2) {
    const float2 two = *reinterpret_cast<const float2*>(from);
    values[0] = two.x, values[1] = two.y;
  } else {
#pragma unroll
    for (int i = 0; i < kCount; i += 4) {
      const float4 four = *reinterpret_cast<const float4*>(from + i);
      values[i] = four.x, values[i + 1] = four.y, values[i + 2] = four.z, values[i + 3] = four.w;
    }
  }
}

template <int kCount>
DEVICE void store(float* to, const float (&values)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; i += 4) {
    *reinterpret_cast<float4*>(to + i) = float4{values[i], values[i + 1], values[i + 2], values[i + 3]};
  }
}

template <int kCount>
DEVICE float sumSquares(const float (&values)[kCount], float sum = 0.0f) {
#pragma unroll
  for (int i = 0; i < kCount; i++) sum = fmaf(values[i], values[i], sum);
  return sum;
}

DEVICE float inverseRms(float squares, int count, float eps) {
  return fastRsqrt(fmaf(squares, fastReciprocal(static_cast<float>(count)), eps));
}
