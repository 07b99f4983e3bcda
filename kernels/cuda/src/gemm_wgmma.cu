// out = epilogue(in weightsᵀ) on Hopper. Blocks stay resident and take tiles in turn. One thread keeps a ring of
// stages filled through TMA, running ahead into the next tile, and each warpgroup multiplies 64 rows with wgmma.
// Each output is one chain of 16-deep steps in order, so every tile gives the same bits.
#include "epilogue.cuh"
#include "wgmma.cuh"

template <int kRows, int kColumns, int kStages, int kResident>
struct HopperGemm {
  using Params = HopperGemmParams;
  using Order = TileOrder<kRows, kColumns>;
  static constexpr int kMathWarps = kRows / 16, kThreads = 32 * kMathWarps + 128, kBlocks = kResident;
  // The widest tile starts with 168 registers a thread, and moves most of the copying warpgroup's to the other two.
  static constexpr bool kMovesRegisters = kColumns == 256;

  struct Shared {
    Tile<kRows, kDepthStep> in[kStages];
    Tile<kColumns, kDepthStep> weights[kStages];
    uint64_t filled[kStages], emptied[kStages];
  };

  struct Ring {
    int stage = 0, parity = 0;

    DEVICE void advance() {
      if (++stage == kStages) stage = 0, parity ^= 1;
    }
  };

  static DEVICE void produce(const Params& p, Shared& shared, const Order& order) {
    Ring ring;
    for (int tile = blockIdx.x; tile < order.count(); tile += gridDim.x) {
      int row, column;
      order.locate(tile, row, column);
      for (int depth = 0; depth < p.gemm.depth; depth += kDepthStep, ring.advance()) {
        uint64_t* filled = &shared.filled[ring.stage];
        waitBarrier(&shared.emptied[ring.stage], ring.parity ^ 1);
        arriveExpecting(filled, sizeof(shared.in[0]) + sizeof(shared.weights[0]));
        copyTile(&shared.in[ring.stage], &p.in, row, depth, filled);
        copyTile(&shared.weights[ring.stage], &p.weights, column, depth, filled);
      }
    }
  }

  static DEVICE void consume(const GemmParams& p, Shared& shared, const Order& order, int rows, int warp) {
    Ring ring;
    for (int tile = blockIdx.x; tile < order.count(); tile += gridDim.x) {
      int row, column;
      order.locate(tile, row, column);
      row += 16 * warp;
      float factors[2];
      rowFactors(factors, p, row + rowOfSum(0), 8);
      Strip<kColumns / 16> strip;
      strip.begin(p, rows, row, column);
      pinSums(strip.blocks);

      // One step stays in flight, so a stage is handed back a step late.
      int previous = kNone, depth = 0;
#pragma unroll 1
      do {
        waitBarrier(&shared.filled[ring.stage], ring.parity);
        beginWgmma();
#pragma unroll
        for (int slice = 0; slice < kDepthStep; slice += 16) {
          wgmma(strip.blocks, describe(shared.in[ring.stage], warp / 4 * 64, slice),
                describe(shared.weights[ring.stage], 0, slice));
        }
        commitWgmma();
        waitWgmma<1>();
        if (previous != kNone && laneIndex() == 0) arrive(&shared.emptied[previous]);
        previous = ring.stage;
        ring.advance();
      } while ((depth += kDepthStep) < p.depth);
      waitWgmma<0>();
      pinSums(strip.blocks);
      if (laneIndex() == 0) arrive(&shared.emptied[previous]);
      strip.finish(p, rows, row, column, factors);
    }
  }

  static DEVICE void run(const Params& p, Shared& shared) {
    if (threadIdx.x == 0) {
      for (int stage = 0; stage < kStages; stage++) {
        initBarrier(&shared.filled[stage], 1);
        initBarrier(&shared.emptied[stage], kMathWarps);
      }
      publishBarriers();
    }
    syncBlock();
    followPreviousKernel();
    const int rows = liveRows(p.gemm);
    const Order order(rows, p.gemm.columns);
    const int warp = uniformWarp();
    if (warp < kMathWarps) {
      if constexpr (kMovesRegisters) raiseRegisters<232>();
      consume(p.gemm, shared, order, rows, warp);
    } else {
      if constexpr (kMovesRegisters) lowerRegisters<40>();
      if (threadIdx.x == 32 * kMathWarps) produce(p, shared, order);
    }
  }
};

KERNEL(gemm_wgmma_64x64, HopperGemm<64, 64, 6, 2>)
KERNEL(gemm_wgmma_64x128, HopperGemm<64, 128, 4, 2>)
KERNEL(gemm_wgmma_128x128, HopperGemm<128, 128, 6, 1>)
KERNEL(gemm_wgmma_128x256, HopperGemm<128, 256, 4, 1>)
