// out = epilogue(in weightsᵀ) with mma.sync behind a cp.async pipeline. Both factors are bf16 with depth contiguous,
// and padded to whole tiles. Each output is one chain of 16-deep steps in order, so every tile gives the same bits.
#include "epilogue.cuh"

template <int kRows, int kColumns, int kWarpRows, int kWarpColumns, int kStages, int kResident>
struct MmaGemm {
  using Params = GemmParams;
  static constexpr int kStrips = kWarpRows / 16, kWarpBlocks = kWarpColumns / 16;
  static constexpr int kMathWarps = (kRows / kWarpRows) * (kColumns / kWarpColumns);
  // The smallest tile has warps that only copy, since one warp could not issue the copies fast enough.
  static constexpr int kThreads = 32 * (kMathWarps < 4 ? 4 : kMathWarps), kBlocks = kResident;

  struct Shared {
    Tile<kRows, kDepthStep> in[kStages];
    Tile<kColumns, kDepthStep> weights[kStages];
    float factors[kRows];
  };

  struct Operands {
    Operand in[kStrips], weights[kWarpBlocks];
  };

  // fetch takes the thread's first piece of the tile, and the distance to its next.
  template <int kTileRows>
  static DEVICE void fetch(Tile<kTileRows, kDepthStep>& tile, const bf16* from, int64_t stride) {
    bf16* to = tile.at(threadIdx.x / 8, threadIdx.x % 8 * 8);
#pragma unroll
    for (int below = 0; below < kTileRows; below += kThreads / 8, from += stride)
      copyAsync(to + below * kDepthStep, from);
  }

  static DEVICE void shareFactors(const Params& p, Shared& shared, int row) {
    constexpr int kAtOnce = kThreads / 4, kRounds = (kRows + kAtOnce - 1) / kAtOnce;
    float factors[kRounds];
    rowFactors(factors, p, row + threadIdx.x / 4, kAtOnce);
#pragma unroll
    for (int i = 0; i < kRounds; i++) {
      if (laneIndex() % 4 == 0) shared.factors[i * kAtOnce + threadIdx.x / 4] = factors[i];
    }
  }

  static DEVICE void run(const Params& p, Shared& shared) {
    followPreviousKernel();
    const int rows = liveRows(p), steps = p.depth / kDepthStep;
    const TileOrder<kRows, kColumns> order(rows, p.columns);
    if (static_cast<int>(blockIdx.x) >= order.count()) return;
    int row, column;
    order.locate(blockIdx.x, row, column);
    const int warpRow = warpIndex() % (kRows / kWarpRows) * kWarpRows;
    const int warpColumn = warpIndex() / (kRows / kWarpRows) * kWarpColumns;
    const bool multiplies = kThreads == 32 * kMathWarps || uniformWarp() < kMathWarps;
    const bf16* in = rowOf(p.in, row + threadIdx.x / 8, p.depth) + threadIdx.x % 8 * 8;
    const bf16* weights = rowOf(p.weights, column + threadIdx.x / 8, p.depth) + threadIdx.x % 8 * 8;
    const int64_t stride = p.depth * (kThreads / 8);

    const auto fetchStep = [&](int step, int stage) {
      if (step < steps) {
        fetch(shared.in[stage], in, stride);
        fetch(shared.weights[stage], weights, stride);
        in += kDepthStep, weights += kDepthStep;
      }
      commitCopies();
    };
    const auto loadOperands = [&](Operands& to, int stage, int depth) {
#pragma unroll
      for (int i = 0; i < kStrips; i++) to.in[i] = shared.in[stage].left(warpRow + 16 * i, depth);
#pragma unroll
      for (int j = 0; j < kWarpBlocks; j++)
        to.weights[j] = shared.weights[stage].transposedRight(warpColumn + 16 * j, depth);
    };

    // Fill the pipeline, and meanwhile read what the epilogue needs.
#pragma unroll 1
    for (int step = 0; step < kStages - 1; step++) fetchStep(step, step);
    if (kRows >= kThreads / 4 || uniformWarp() < kRows / 8) shareFactors(p, shared, row);
    Strip<kWarpBlocks> strips[kStrips];
#pragma unroll
    for (int i = 0; i < kStrips; i++)
      strips[i].begin(p, multiplies ? rows : 0, row + warpRow + 16 * i, column + warpColumn);
    const auto multiply = [&](const Operands& now) {
#pragma unroll
      for (int i = 0; i < kStrips; i++) {
#pragma unroll
        for (int j = 0; j < kWarpBlocks; j++) multiplyAdd(strips[i].blocks[j], now.in[i], now.weights[j]);
      }
    };
    int stage = kStages - 1, spent;
    const auto nextStage = [&] {
      waitCopies<kStages - 2>();
      syncBlock();
      spent = stage;
      stage = stage + 1 == kStages ? 0 : stage + 1;
    };

    if constexpr (kThreads > 32 * kMathWarps) {
#pragma unroll 1
      for (int step = 0; step < steps; step++) {
        nextStage();
        fetchStep(step + kStages - 1, spent);
        if (!multiplies) continue;
        Operands operands[4];
#pragma unroll
        for (int slice = 0; slice < 4; slice++) loadOperands(operands[slice], stage, 16 * slice);
#pragma unroll
        for (int slice = 0; slice < 4; slice++) multiply(operands[slice]);
      }
      if (!multiplies) return;
    } else {
      // Operands are loaded one 16-deep slice ahead of their use, across steps too.
      Operands operands[2];
      nextStage();
      loadOperands(operands[0], stage, 0);
#pragma unroll 1
      for (int step = 0; step < steps; step++) {
#pragma unroll
        for (int slice = 0; slice < 4; slice++) {
          if (slice == 3) nextStage();
          loadOperands(operands[(slice + 1) % 2], stage, (slice + 1) % 4 * 16);
          if (slice == 0) fetchStep(step + kStages - 1, spent);
          multiply(operands[slice % 2]);
        }
      }
    }

#pragma unroll
    for (int i = 0; i < kStrips; i++) {
      const float* factors = shared.factors + warpRow + 16 * i + laneIndex() / 4;
      strips[i].finish(p, rows, row + warpRow + 16 * i, column + warpColumn, {factors[0], factors[8]});
    }
  }
};

KERNEL(gemm_mma_16x32, MmaGemm<16, 32, 16, 32, 12, 3>)
KERNEL(gemm_mma_64x64, MmaGemm<64, 64, 32, 32, 6, 2>)
KERNEL(gemm_mma_64x128, MmaGemm<64, 128, 32, 64, 4, 2>)
KERNEL(gemm_mma_128x128, MmaGemm<128, 128, 64, 64, 3, 2>)
KERNEL(gemm_mma_128x256, MmaGemm<128, 256, 64, 64, 3, 1>)
