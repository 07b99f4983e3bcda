// Small pieces that the kernels of the backward pass use.
#pragma once

#include "backward.h"
#include "common.cuh"

// Elementwise is the shape of a kernel whose threads or warps work alone.
template <typename ParamsType>
struct Elementwise {
  using Params = ParamsType;
  using Shared = NoShared;
  static constexpr int kThreads = 128, kBlocks = 4;

  static DEVICE int threadTask() { return blockIdx.x * kThreads + threadIdx.x; }
  static DEVICE int warpTask() { return blockIdx.x * (kThreads / 32) + uniformWarp(); }
};

DEVICE float siluSlope(float x) {
  const float open = sigmoid(x);
  return open * fmaf(x, 1.0f - open, 1.0f);
}

template <int kCount>
DEVICE float dot(const float (&a)[kCount], const float (&b)[kCount], float sum = 0.0f) {
#pragma unroll
  for (int i = 0; i < kCount; i++) sum = fmaf(a[i], b[i], sum);
  return sum;
}

template <int kCount>
DEVICE void scaleBy(float (&values)[kCount], float factor) {
#pragma unroll
  for (int i = 0; i < kCount; i++) values[i] *= factor;
}

template <int kCount>
DEVICE void multiplyBy(float (&values)[kCount], const float* factors) {
#pragma unroll
  for (int i = 0; i < kCount; i++) values[i] *= factors[i];
}

template <int kCount>
DEVICE void addScaled(float* to, const float (&values)[kCount], float factor = 1.0f) {
#pragma unroll
  for (int i = 0; i < kCount; i++) to[i] = fmaf(values[i], factor, to[i]);
}

// unnormalise turns the slope of x / rms(x) into that of x, for a vector that a warp holds.
template <int kCount>
DEVICE void unnormalise(float (&slope)[kCount], const float (&x)[kCount], float eps) {
  const float factor = inverseRms(sumLanes(sumSquares(x)), 32 * kCount, eps);
  addScaled(slope, x, -sumLanes(dot(slope, x)) * factor * factor * (1.0f / (32 * kCount)));
  scaleBy(slope, factor);
}
