// Rotary positions, for a head that a warp holds with kPerLane neighbouring values to a lane.
#pragma once

#include "common.cuh"

// Angles are kept in fixed point, where whole turns drop out exactly at any position. Its negative undoes a turn.
template <int kPerLane>
DEVICE void turn(float (&x)[kPerLane], const AttentionParams& p, uint64_t position) {
  const int lane = laneIndex(), lanes = p.rotated / 2 / kPerLane;
  const bool second = lane >= lanes;
#pragma unroll
  for (int i = 0; i < kPerLane; i++) {
    const float other = shuffle(x[i], second ? lane - lanes : lane + lanes);
    if (lane >= 2 * lanes) continue;
    const uint64_t phase = position * p.turns[(second ? lane - lanes : lane) * kPerLane + i];
    const float angle = static_cast<float>(static_cast<int32_t>(phase >> 32)) * (3.14159265358979f / 2147483648.0f);
    x[i] = fmaf(second ? other : -other, fastSin(angle), x[i] * fastCos(angle));
  }
}
