// Tree attention with mma.sync. Each warp works alone, and skips key blocks that none of its rows sees.
#include "attention.cuh"

struct MmaProducts {
  static constexpr bool kWarpsAlone = true;

  static DEVICE void afterCopies() {}
  static DEVICE void afterLastBlock() {}

  template <int kSize>
  static DEVICE void score(Sums (&scores)[kKeyBlock / 16], Tile<kQueryTile, kSize>& queries,
                           Tile<kKeyBlock, kSize>& keys) {
#pragma unroll
    for (int depth = 0; depth < kSize; depth += 16) {
      const Operand left = queries.left(16 * warpIndex(), depth);
#pragma unroll
      for (int j = 0; j < kKeyBlock / 16; j++) multiplyAdd(scores[j], left, keys.transposedRight(16 * j, depth));
    }
  }

  template <int kSize>
  static DEVICE void mix(Sums (&out)[kSize / 16], Operand (&weights)[kKeyBlock / 16], Tile<kKeyBlock, kSize>& values) {
#pragma unroll
    for (int j = 0; j < kKeyBlock / 16; j++) {
#pragma unroll
      for (int i = 0; i < kSize / 16; i++) multiplyAdd(out[i], weights[j], values.right(16 * j, 16 * i));
    }
  }
};

KERNEL(attention_64, Attention<64, MmaProducts>)
KERNEL(attention_128, Attention<128, MmaProducts>)
KERNEL(attention_256, Attention<256, MmaProducts>)
