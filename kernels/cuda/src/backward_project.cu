// What the backward pass of a projection needs around its matrix products.
#include "backward.cuh"

struct Clear : Elementwise<ClearParams> {
  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    if (threadTask() < p.count / 8) store<8>(p.out + 8 * threadTask(), {});
  }
};

// Transpose makes the weights of a backward product from the stored ones. A thread writes 8 values.
struct Transpose : Elementwise<TransposeParams> {
  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    const int row = threadTask() % p.outRows, column = threadTask() / p.outRows * 8;
    if (column >= p.outColumns) return;
    float values[8] = {};
#pragma unroll
    for (int i = 0; i < 8; i++) {
      if (row < p.inColumns)
        values[i] = widen(rowOf(p.in, (column & ~31) + p.inOrder[column % 32 + i], p.inColumns)[row]);
    }
    store(rowOf(p.out, (row & ~31) + p.outOrder[row % 32], p.outColumns) + column, values);
  }
};

// Unstage is stage.cu backward: it adds the slopes of rows, or of their norms, to those of the input.
struct Unstage : Elementwise<UnstageParams> {
  static DEVICE void read(float (&slope)[8], float (&x)[8], const Params& p, int row, int to, int column) {
    load(slope, rowOf(p.normedSlopes, row, p.normedPitch) + column);
    if (!p.scale) return;
    multiplyBy(slope, p.scale + column);
    if (p.inWide) {
      load(x, rowOf(static_cast<const float*>(p.in), to, p.inPitch) + column);
    } else {
      load(x, rowOf(static_cast<const bf16*>(p.in), to, p.inPitch) + column);
    }
  }

  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    const int row = warpTask();
    if (row >= p.rows->count) return;
    const int to = p.scatter ? itemsOf<int32_t>(p.pass, *p.rows)[row] : row;

    float slope[8], x[8] = {}, factor = 1.0f, along = 0.0f;
    if (p.scale) {
      float squares = 0.0f;
      for (int column = 8 * laneIndex(); column < p.width; column += 256) {
        read(slope, x, p, row, to, column);
        squares = sumSquares(x, squares), along = dot(slope, x, along);
      }
      factor = inverseRms(sumLanes(squares), p.width, p.eps);
      along = sumLanes(along) * factor * factor * fastReciprocal(static_cast<float>(p.width));
    }
    for (int column = 8 * laneIndex(); column < p.width; column += 256) {
      read(slope, x, p, row, to, column);
      addScaled(slope, x, -along);
      addScaled(rowOf(p.inSlopes, to, p.inPitch) + column, slope, factor);
    }
  }
};

// Gate gives the slopes of the two factors of silu(gate) up. A thread takes 8 of each.
struct Gate : Elementwise<GateParams> {
  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    if (threadTask() >= p.count / 8) return;
    const int first = 8 * threadTask(), at = first / 16 * 32 + first % 16;
    float slope[8], gate[8], up[8], gateSlope[8];
    load(slope, p.outSlopes + first);
    load(gate, p.factors + at);
    load(up, p.factors + at + 16);
#pragma unroll
    for (int i = 0; i < 8; i++) gateSlope[i] = slope[i] * up[i] * siluSlope(gate[i]), slope[i] *= silu(gate[i]);
    store(p.factorSlopes + at, gateSlope);
    store(p.factorSlopes + at + 16, slope);
  }
};

// Outer is out = leftᵀ right, the gradient of half a term. A block takes 32 columns, and its warps share the rows.
struct Outer {
  using Params = OuterParams;
  static constexpr int kWarps = kRank, kThreads = 32 * kWarps, kBlocks = 1;

  struct Shared {
    float parts[kWarps][kRank][32];
  };

  static DEVICE void run(const Params& p, Shared& shared) {
    followPreviousKernel();
    const int column = 32 * blockIdx.x + laneIndex();  // within the pitch, if not the width
    float sums[kRank] = {};
#pragma unroll 2
    for (int row = warpIndex(); row < p.rows; row += kWarps) {
      float left[kRank];
      load(left, rowOf(p.left, row, kRank));
      addScaled(sums, left, widen(rowOf(p.right, row, p.rightPitch)[column]));
    }
#pragma unroll
    for (int k = 0; k < kRank; k++) shared.parts[warpIndex()][k][laneIndex()] = sums[k];
    syncBlock();
    float sum = 0.0f;
    for (int warp = 0; warp < kWarps; warp++) sum += shared.parts[warp][warpIndex()][laneIndex()];
    if (column < p.width) rowOf(p.out, warpIndex(), p.width)[column] = sum;
  }
};

KERNEL(backward_clear, Clear)
KERNEL(backward_transpose, Transpose)
KERNEL(backward_unstage, Unstage)
KERNEL(backward_gate, Gate)
KERNEL(backward_outer, Outer)
