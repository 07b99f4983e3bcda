// out[r] = in[r], or in[rows[r]], between bf16 and float32 and with an optional RMS norm. One warp takes a row.
// It embeds tokens, gathers the rows to read, and feeds products whose input no residual has staged.
#include "common.cuh"

struct Stage {
  using Params = StageParams;
  using Shared = NoShared;
  static constexpr int kThreads = 128, kBlocks = 8;

  static DEVICE void read(float (&values)[8], const Params& p, int row, int column) {
    if (p.inWide) {
      load(values, rowOf(static_cast<const float*>(p.in), row, p.inPitch) + column);
    } else {
      load(values, rowOf(static_cast<const bf16*>(p.in), row, p.inPitch) + column);
    }
  }

  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    const int row = blockIdx.x * (kThreads / 32) + warpIndex();
    if (row >= p.rows->count) return;
    const int from = p.gather ? itemsOf<int32_t>(p.pass, *p.rows)[row] : row;

    float values[8], factor = 1.0f;
    if (p.scale) {
      float squares = 0.0f;
      for (int column = 8 * laneIndex(); column < p.width; column += 256) {
        read(values, p, from, column);
        squares = sumSquares(values, squares);
      }
      factor = inverseRms(sumLanes(squares), p.width, p.eps);
    }
    for (int column = 8 * laneIndex(); column < p.width; column += 256) {
      read(values, p, from, column);
      if (p.scale) {
        float scale[8];
        load(scale, p.scale + column);
#pragma unroll
        for (int i = 0; i < 8; i++) values[i] *= factor * scale[i];
      }
      if (p.outWide) {
        store(rowOf(static_cast<float*>(p.out), row, p.outPitch) + column, values);
      } else {
        store(rowOf(static_cast<bf16*>(p.out), row, p.outPitch) + column, values);
      }
    }
  }
};

KERNEL(stage, Stage)
