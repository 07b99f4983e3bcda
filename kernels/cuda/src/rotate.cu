// Attention's first half: normalises and turns queries and keys, and stores keys and values in their slots.
// One warp takes one head of one row.
#include "rotate.cuh"

template <int kSize>
struct Rotate {
  using Params = AttentionParams;
  using Shared = NoShared;
  static constexpr int kThreads = 256, kBlocks = 4, kPerLane = kSize / 32;

  static DEVICE void normalise(float (&x)[kPerLane], const float* scales, float eps) {
    if (!scales) return;
    float scale[kPerLane];
    load(scale, scales + kPerLane * laneIndex());
    const float factor = inverseRms(sumLanes(sumSquares(x)), kSize, eps);
#pragma unroll
    for (int i = 0; i < kPerLane; i++) x[i] *= factor * scale[i];
  }

  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    const int task = blockIdx.x * (kThreads / 32) + warpIndex(), perRow = p.heads + 2 * p.kvHeads;
    const int row = task / perRow, head = task % perRow, offset = kPerLane * laneIndex();
    if (row >= p.pass->positions.count) return;
    const int position = itemsOf<int32_t>(p.pass, p.pass->positions)[row];
    const int slot = itemsOf<int32_t>(p.pass, p.pass->slots)[row];
    const bool query = head < p.heads, value = head >= p.heads + p.kvHeads;

    float x[kPerLane];
    const int gatesBefore = p.gated ? min(head, p.heads) : 0;
    load(x, rowOf(p.in, row, p.inPitch) + (head + gatesBefore) * kSize + offset);
    if (!value) {
      normalise(x, query ? p.queryScale : p.keyScale, query ? p.queryEps : p.keyEps);
      turn(x, p, position);
    }
    if (query) {
      store(rowOf(p.queries, row, p.heads * kSize) + head * kSize + offset, x);
    } else {
      const int kvHead = (head - p.heads) % p.kvHeads;
      store(rowOf(value ? p.values : p.keys, slot, p.kvHeads * kSize) + kvHead * kSize + offset, x);
    }
  }
};

KERNEL(rotate_64, Rotate<64>)
KERNEL(rotate_128, Rotate<128>)
KERNEL(rotate_256, Rotate<256>)
