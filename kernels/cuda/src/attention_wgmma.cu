// Tree attention with wgmma, for heads of 256. With mma.sync each of four warps reads all keys and values from shared
// memory, which then sets the pace; here they are read once. Two blocks share a processor, so that one's softmax
// overlaps the other's products.
#include "attention.cuh"
#include "wgmma.cuh"

struct HopperProducts {
  static constexpr bool kWarpsAlone = false;
  static constexpr int kSize = 256;

  static DEVICE void afterCopies() { publishShared(); }

  // The results replace the queries, and the manual does not promise that a warp's wgmma reads only its own rows.
  static DEVICE void afterLastBlock() { syncBlock(); }

  static DEVICE void score(Sums (&scores)[kKeyBlock / 16], Tile<kQueryTile, kSize>& queries,
                           Tile<kKeyBlock, kSize>& keys) {
    pinSums(scores);
    beginWgmma();
#pragma unroll
    for (int depth = 0; depth < kSize; depth += 16)
      wgmma(scores, describe(queries, 0, depth), describe(keys, 0, depth));
    commitWgmma();
    waitWgmma<0>();
    pinSums(scores);
  }

  static DEVICE void mix(Sums (&out)[kSize / 16], Operand (&weights)[kKeyBlock / 16], Tile<kKeyBlock, kSize>& values) {
    pinSums(out);
#pragma unroll
    for (int i = 0; i < kKeyBlock / 4; i++) pinRegister(weights[i / 4].r[i % 4]);
    beginWgmma();
#pragma unroll
    for (int j = 0; j < kKeyBlock / 16; j++) wgmmaFromRegisters(out, weights[j].r, describeRows(values, 16 * j));
    commitWgmma();
    waitWgmma<0>();
    pinSums(out);
  }
};

KERNEL(attention_wgmma_256, Attention<256, HopperProducts>)
