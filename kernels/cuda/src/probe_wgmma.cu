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

KERNEL(probe_wgmma, HopperProbe)
