// The part of a Gated DeltaNet chunk that depends on the incoming state S:
//
//   U = (I + L)⁻¹ diag(beta) (V - diag(exp G) K S)        S' = exp(G[last]) S + Kᵀ diag(exp(G[last] - G)) U
//
// Everything is transposed, and a warp owns 16 value columns from start to end. Each result is then the left factor
// of the next product and stays in registers, and warps never wait for one another. S is float32, and is rounded
// only as a factor. In memory it lies as the lanes hold it: [value block][key block][half][lane][4].
#pragma once

#include "delta_chunk.cuh"

constexpr int kHeadState = kDeltaHead * kDeltaHead, kHalf = kCell / 2;

DEVICE float* headState(float* states, int index, int heads, int head) {
  return rowOf(states, index, heads * kHeadState) + head * kHeadState;
}

// originState is null for the zero state.
DEVICE const float* originState(const DeltaParams& p, int origin, int head) {
  if (origin == kNone) return nullptr;
  return origin >= 0 ? headState(p.states, origin, p.valueHeads, head)
                     : headState(p.checkpoints, -2 - origin, p.valueHeads, head);
}

// perToken gives each of a lane's sums the value of its column's token.
DEVICE Sums perToken(const float* values) {
  float low[2], high[2];
  load(low, values + columnOfSum(0));
  load(high, values + columnOfSum(4));
  return {{low[0], low[1], low[0], low[1], high[0], high[1], high[0], high[1]}};
}

// Half is a warp's 16 value columns of Uᵀ for half a chunk. Short branches skip the second.
struct Half {
  Operand blocks[2];
};

// Slice is a warp's 16 value columns of Sᵀ.
struct Slice {
  Sums blocks[kHeadBlocks];

  static DEVICE int start(int valueBlock) { return valueBlock * 16 * kDeltaHead + 4 * laneIndex(); }

  DEVICE void read(const float* state, int valueBlock) {
    if (!state) {
      *this = {};
      return;
    }
    const float* from = state + start(valueBlock);
#pragma unroll
    for (int i = 0; i < 2 * kHeadBlocks; i++) {
      float values[4];
      load(values, from + 128 * i);
#pragma unroll
      for (int e = 0; e < 4; e++) blocks[i / 2].v[i % 2 * 4 + e] = values[e];
    }
  }

  DEVICE void write(float* state, int valueBlock) const {
    float* to = state + start(valueBlock);
#pragma unroll
    for (int i = 0; i < 2 * kHeadBlocks; i++) {
      const float* v = blocks[i / 2].v + i % 2 * 4;
      store<4>(to + 128 * i, {v[0], v[1], v[2], v[3]});
    }
  }

  DEVICE void round(Operand (&rounded)[kHeadBlocks]) const {
#pragma unroll
    for (int i = 0; i < kHeadBlocks; i++) rounded[i] = asLeft(blocks[i]);
  }

  // decay and then absorb, for each half in turn, take the state to the chunk's end.
  DEVICE void decay(const Gates& gates) {
    const float factor = gates.fromStart[kCell - 1];
#pragma unroll
    for (int i = 0; i < 8 * kHeadBlocks; i++) blocks[i / 8].v[i % 8] *= factor;
  }

  DEVICE void absorb(const Half& u, int first, HeadTile& keys, const Gates& gates) {
#pragma unroll
    for (int j = 0; j < 2; j++) {
      const uint32_t* pairs = u.blocks[j].r;
      const Narrow<8> corrections = {{pairs[0], pairs[1], pairs[2], pairs[3]}};
      Sums decayed = perToken(gates.toEnd + first + 16 * j);
#pragma unroll
      for (int e = 0; e < 8; e++) decayed.v[e] *= corrections[e];
      const Operand left = asLeft(decayed);
#pragma unroll
      for (int i = 0; i < kHeadBlocks; i++) multiplyAdd(blocks[i], left, keys.right(first + 16 * j, 16 * i));
    }
  }
};

// recall gives (rows S)ᵀ for the half that starts at first.
DEVICE void recall(Sums (&sums)[2], const Operand (&state)[kHeadBlocks], HeadTile& rows, int first) {
  sums[0] = sums[1] = {};
#pragma unroll
  for (int depth = 0; depth < kHeadBlocks; depth++) {
#pragma unroll
    for (int i = 0; i < 2; i++) multiplyAdd(sums[i], state[depth], rows.transposedRight(first + 16 * i, 16 * depth));
  }
}

// addEarlier adds (square U)ᵀ over the first half of U, if the sums are of the second.
DEVICE void addEarlier(Sums (&sums)[2], const Half& earlier, SquareTile& square, int first) {
  if (first == 0) return;
#pragma unroll
  for (int j = 0; j < 2; j++) {
#pragma unroll
    for (int i = 0; i < 2; i++) multiplyAdd(sums[i], earlier.blocks[j], square.transposedRight(kHalf + 16 * i, 16 * j));
  }
}

// correct gives a half of Uᵀ by forward substitution. The warp's values start at a column of the chunk's tile.
template <typename Parts>
DEVICE Half correct(const Half& earlier, int first, const Operand (&state)[kHeadBlocks], Parts& chunk, int column) {
  Sums errors[2];
  recall(errors, state, chunk.keys, first);
#pragma unroll
  for (int i = 0; i < 2; i++) {
    const int row = first + 16 * i;
    const Operand v = chunk.values.right(row, column);
    const Narrow<8> transposed = {{v.r[0], v.r[2], v.r[1], v.r[3]}};  // in the order of Sums
    const Sums decay = perToken(chunk.gates.fromStart + row), beta = perToken(chunk.gates.beta + row);
#pragma unroll
    for (int e = 0; e < 8; e++) errors[i].v[e] = beta.v[e] * fmaf(-decay.v[e], errors[i].v[e], transposed[e]);
  }
  addEarlier(errors, earlier, chunk.solve, first);
  Half u;
#pragma unroll
  for (int i = 0; i < 2; i++) {
    const int row = first + 16 * i;
    if (i == 1) multiplyAdd(errors[1], u.blocks[0], chunk.solve.transposedRight(row, first));
    Sums solved = {};
    multiplyAdd(solved, asLeft(errors[i]), chunk.solve.transposedRight(row, row));
    u.blocks[i] = asLeft(solved);
  }
  return u;
}
