// As probe.cu, for TMA and wgmma. Each thread writes its sums of one 64x64x16 product, and then 32
// values of shared memory as they lie.
#include "wgmma.cuh"

struct HopperProbe {
  using Params = HopperProbeParams;
  static constexpr int kThreads = 128, kBlocks = 1;

  struct Shared {
    Tile<64, 64> tile;
    uint64_t filled;
  };

  static DEVICE void run(const Params& p, Shared& shared) {
    if (threadIdx.x == 0) {
      initBarrier(&shared.filled, 1);
      publishBarriers();
      arriveExpecting(&shared.filled, sizeof(shared.tile));
      copyTile(&shared.tile, &p.in, 0, 0, &shared.filled);
    }
    syncBlock();
    waitBarrier(&shared.filled, 0);
    Sums sums[4] = {};
    pinSums(sums);
    beginWgmma();
    // Different columns for the two factors, so that the product is not symmetric.
    wgmma(sums, describe(shared.tile, 0, 16), describe(shared.tile, 0, 48));
    commitWgmma();
    waitWgmma<0>();
    pinSums(sums);

    uint32_t* out = p.out + kProbeWords * threadIdx.x;
#pragma unroll
    for (int i = 0; i < 32; i++) out[i] = asBits(sums[i / 8].v[i % 8]);
    for (int i = 0; i < 32; i++) out[32 + i] = shared.tile.panels[0][threadIdx.x / 2][threadIdx.x % 2 * 32 + i];
  }
};

// This one multiplies a factor in registers by 16 rows of a wide tile, which holds the matrix two rows further down in
// each panel. Each thread writes the sums of the first and the last 64 columns.
struct HopperRowsProbe {
  using Params = ProbeParams;
  using Shared = Tile<32, 256>;
  static constexpr int kThreads = 128, kBlocks = 1;

  static DEVICE void run(const Params& p, Shared& tile) {
    for (int piece = threadIdx.x; piece < 32 * 32; piece += kThreads) {
      const int row = piece / 32, column = piece % 32 * 8;
      copyAsync(tile.at(row, column), p.in + (row + column / 64 * 2) * 64 + column % 64);
    }
    commitCopies();
    waitCopies<0>();
    publishShared();
    syncBlock();
    Operand left = tile.left(0, 16 * warpIndex());
    Sums sums[16] = {};
    pinSums(sums);
    beginWgmma();
    wgmmaFromRegisters(sums, left.r, describeRows(tile, 16));
    commitWgmma();
    waitWgmma<0>();
    pinSums(sums);
#pragma unroll
    for (int i = 0; i < 64; i++) p.out[kProbeWords * threadIdx.x + i] = asBits(sums[i / 8 + i / 32 * 8].v[i % 8]);
  }
};

KERNEL(probe_wgmma, HopperProbe)
KERNEL(probe_wgmma_rows, HopperRowsProbe)
