// The part of a Gated DeltaNet chunk that does not depend on the state, for one value head and 8 warps. With tokens
// as rows, G the running sum of the log decays and D[i][j] = exp(G[i] - G[j]):
//
//   q, k, v = convolution, SiLU and L2 norms      L = diag(beta) (K Kᵀ ⊙ D) below the diagonal
//   scores  = Q Kᵀ ⊙ D on and below it            solve = -L, but (I + L)⁻¹ in the 16x16 blocks of the diagonal
//
// Rows past the chunk's end are zero, and no row depends on a later one.
#pragma once

#include "tile.cuh"

constexpr int kChunkThreads = 256, kChunkBlocks = kCell / 16, kHeadBlocks = kDeltaHead / 16;

using HeadTile = Tile<kCell, kDeltaHead>;
using SquareTile = Tile<kCell, kCell>;

struct Gates {
  float logDecay[kCell];  // G, in base 2
  float beta[kCell];
  float fromStart[kCell];  // exp(G[i])
  float toEnd[kCell];      // exp(G[last] - G[i])
};

// Prepared is all that it takes to carry a state through a chunk.
struct Prepared {
  HeadTile keys;
  SquareTile solve;
  Gates gates;
  HeadTile values;
};
static_assert(sizeof(Prepared) == kPreparedBytes, "the host sizes the scratch by kPreparedBytes");

struct ChunkShared {
  Prepared prepared;
  HeadTile queries;
  SquareTile scores;
  float diagonal[kChunkBlocks][16][16];
};

DEVICE int convolvedWidth(const DeltaParams& p) { return (2 * p.keyHeads + p.valueHeads) * kDeltaHead; }

DEVICE const bf16* sourceRow(const DeltaParams& p, int source) {
  return rowOf<const bf16>(source >= 0 ? p.in : p.kept, source >= 0 ? source : -2 - source, p.inPitch);
}

// computeGates is run by one warp, two tokens to a lane.
DEVICE void computeGates(Gates& gates, const DeltaParams& p, const Chunk& chunk, int head) {
  const int lane = laneIndex(), column = convolvedWidth(p) + p.valueHeads * kDeltaHead + head;
  float logDecay[2] = {}, beta[2] = {};
#pragma unroll
  for (int i = 0; i < 2; i++) {
    const int source = chunk.sources[kWindow + 2 * lane + i];
    if (source == kNone) continue;
    const bf16* row = sourceRow(p, source) + column;
    const float a = widen(row[p.valueHeads]) + p.dtBias[head];
    beta[i] = sigmoid(widen(row[0]));
    // Nothing survives a decay of 2^-40, and larger terms would swamp the differences between later sums.
    logDecay[i] = fmaxf(-p.decayRate[head] * (a > 20.0f ? a : log1pf(expf(a))), -40.0f);
  }
  float through = logDecay[0] + logDecay[1];
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const float earlier = shuffle(through, max(lane - distance, 0));
    if (lane >= distance) through += earlier;
  }
  const float before = shuffle(through, max(lane - 1, 0)), whole = shuffle(through, 31);
  const float sums[2] = {(lane > 0 ? before : 0.0f) + logDecay[0], through};
#pragma unroll
  for (int i = 0; i < 2; i++) {
    gates.logDecay[2 * lane + i] = sums[i];
    gates.beta[2 * lane + i] = beta[i];
    gates.fromStart[2 * lane + i] = fastExp2(sums[i]);
    gates.toEnd[2 * lane + i] = fastExp2(whole - sums[i]);
  }
}

// Inputs is what a lane convolves: four channels of its warp's 8 tokens and the window before them, and their taps.
struct Inputs {
  Narrow<4> rows[kWindow + 8];
  float taps[4 * (kWindow + 1)];

  // Lane i holds the source of row i.
  DEVICE void read(const DeltaParams& p, int sources, int channel) {
    load(taps, p.conv + channel * (kWindow + 1));
#pragma unroll
    for (int i = 0; i < kWindow + 8; i++) {
      const int source = shuffle(sources, i);
      const bf16* row = sourceRow(p, source) + channel;
      rows[i] = {};
      if (source != kNone) rows[i] = loadNarrow<4>(row);
    }
  }

  DEVICE float convolve(int token, int channel) const {
    float sum = 0.0f;
#pragma unroll
    for (int tap = 0; tap <= kWindow; tap++)
      sum = fmaf(taps[channel * (kWindow + 1) + tap], rows[token + tap][channel], sum);
    return sum;
  }
};

// convolveAll makes the warp's 8 rows of the values, keys and queries. Each is read while the one before is finished.
template <bool kQueries>
DEVICE void convolveAll(ChunkShared& shared, const DeltaParams& p, const Chunk& chunk, int head) {
  constexpr int kQuery = 0, kKey = 1, kValue = 2, kLast = kQueries ? kQuery : kKey;
  static_assert(kDeltaHead == 128, "queries have the length 128^-½");
  const int first = 8 * warpIndex(), column = 4 * laneIndex(), keyHead = head / (p.valueHeads / p.keyHeads);
  const int sources = chunk.sources[first + min(laneIndex(), kWindow + 7)], tokens = chunk.len - first;
  Inputs inputs;
  inputs.read(p, sources, (kValue * p.keyHeads + head) * kDeltaHead + column);
#pragma unroll 1
  for (int part = kValue; part >= kLast; part--) {
    float x[8][4];
#pragma unroll
    for (int i = 0; i < 32; i++) x[i / 4][i % 4] = inputs.convolve(i / 4, i % 4);
    if (part > kLast) inputs.read(p, sources, ((part - 1) * p.keyHeads + keyHead) * kDeltaHead + column);
#pragma unroll
    for (int i = 0; i < 32; i++) x[i / 4][i % 4] = silu(i / 4 < tokens ? x[i / 4][i % 4] : 0.0f);
    if (part != kValue) {
      const float length = part == kKey ? 1.0f : 0.08838834764831845f;
#pragma unroll
      for (int t = 0; t < 8; t++) {
        const float factor = length * fastRsqrt(sumLanes(sumSquares(x[t])) + p.l2Eps);
#pragma unroll
        for (int c = 0; c < 4; c++) x[t][c] *= factor;
      }
    }
    HeadTile& to = part == kValue ? shared.prepared.values : part == kKey ? shared.prepared.keys : shared.queries;
#pragma unroll
    for (int t = 0; t < 8; t++) store(to.at(t, column) + first * 64, x[t]);
  }
}

// decayedProducts gives block (i, j) of (rows Kᵀ ⊙ D), with zeros above the diagonal.
DEVICE Sums decayedProducts(HeadTile& rows, Prepared& prepared, int i, int j) {
  Sums sums = {};
#pragma unroll
  for (int depth = 0; depth < kDeltaHead; depth += 16) {
    multiplyAdd(sums, rows.left(16 * i, depth), prepared.keys.transposedRight(16 * j, depth));
  }
#pragma unroll
  for (int e = 0; e < 8; e++) {
    const int row = 16 * i + rowOfSum(e), column = 16 * j + columnOfSum(e);
    const float decay = fastExp2(prepared.gates.logDecay[row] - prepared.gates.logDecay[column]);
    sums.v[e] = column <= row ? sums.v[e] * decay : 0.0f;
  }
  return sums;
}

DEVICE Sums negatedLower(Prepared& prepared, int i, int j) {
  Sums sums = decayedProducts(prepared.keys, prepared, i, j);
#pragma unroll
  for (int e = 0; e < 8; e++) sums.v[e] *= -prepared.gates.beta[16 * i + rowOfSum(e)];
  return sums;
}

// invertDiagonal works in float32 by forward substitution, one column to a lane.
DEVICE void invertDiagonal(ChunkShared& shared, int i) {
  const Sums lower = negatedLower(shared.prepared, i, i);
#pragma unroll
  for (int e = 0; e < 8; e++) shared.diagonal[i][rowOfSum(e)][columnOfSum(e)] = lower.v[e];
  syncWarp();
  if (laneIndex() >= 16) return;
  float inverse[16];
#pragma unroll
  for (int row = 0; row < 16; row++) {
    float factors[16];
    load(factors, shared.diagonal[i][row]);
    inverse[row] = row == laneIndex() ? 1.0f : 0.0f;
#pragma unroll
    for (int j = 0; j < row; j++) inverse[row] = fmaf(factors[j], inverse[j], inverse[row]);
    *shared.prepared.solve.at(16 * i + row, 16 * i + laneIndex()) = narrow(inverse[row]);
  }
}

// prepareChunk fills the first 16 * blocks rows. A barrier must follow before they are read.
template <bool kQueries>
DEVICE void prepareChunk(ChunkShared& shared, const DeltaParams& p, const Chunk& chunk, int head, int blocks) {
  const int warp = uniformWarp();
  if (warp == 7) computeGates(shared.prepared.gates, p, chunk, head);
  if (warp < 2 * blocks) convolveAll<kQueries>(shared, p, chunk, head);
  syncBlock();

  // Four warps invert the diagonal while the others share the remaining blocks.
  if (warp < kChunkBlocks) {
    if (warp < blocks) invertDiagonal(shared, warp);
  } else {
#pragma unroll 1
    for (int i = 0; i < blocks; i++) {
      // A square's lower half stands for the scores and its mirrored upper half for solve.
      const int j = warp - kChunkBlocks;
      if (j >= blocks) break;
      if (i < j) {
        shared.prepared.solve.put(16 * j, 16 * i, negatedLower(shared.prepared, j, i));
      } else if (kQueries) {
        shared.scores.put(16 * i, 16 * j, decayedProducts(shared.queries, shared.prepared, i, j));
      }
    }
  }
}
