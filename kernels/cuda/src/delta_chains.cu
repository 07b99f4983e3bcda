// Gated DeltaNet from the projected row to the gated output, in one kernel:
//
//   O = diag(exp G) Q S + (Q Kᵀ ⊙ D) U        out = norm(O) ⊙ silu(z)
//
// A block takes one value head through one Chain. It reads the state where the chain's origin keeps it, and writes
// one only if the node stores it or another chunk follows.
#include "delta_state.cuh"

struct DeltaChains {
  using Params = DeltaParams;
  using Shared = ChunkShared;
  // Two blocks leave 128 registers a thread, which is enough only with Hopper's instructions.
  static constexpr int kThreads = kChunkThreads, kBlocks = kHopper ? 2 : 1;

  // step leaves O in place of the warp's own columns of V. The chunk's last half starts at token last.
  static DEVICE void step(Shared& shared, const Operand (&rounded)[kHeadBlocks], int last, const float* from,
                          float* to) {
    Prepared& prepared = shared.prepared;
    const int column = 16 * warpIndex();
    Half earlier = {}, u = {};
#pragma unroll 1
    for (int first = 0; first <= last; first += kHalf) {
      earlier = u;
      u = correct(earlier, first, rounded, prepared, column);
      Sums out[2];
      recall(out, rounded, shared.queries, first);
#pragma unroll
      for (int i = 0; i < 2; i++) {
        const Sums decay = perToken(prepared.gates.fromStart + first + 16 * i);
#pragma unroll
        for (int e = 0; e < 8; e++) out[i].v[e] *= decay.v[e];
#pragma unroll
        for (int j = 0; j <= i; j++)
          multiplyAdd(out[i], u.blocks[j], shared.scores.transposedRight(first + 16 * i, first + 16 * j));
      }
      addEarlier(out, earlier, shared.scores, first);
      syncWarp();
#pragma unroll
      for (int i = 0; i < 16; i++) {
        bf16* inFirstBlock = prepared.values.at(columnOfSum(i % 8), column + rowOfSum(i % 8));
        inFirstBlock[(first + i / 8 * 16) * 64] = narrow(out[i / 8].v[i % 8]);
      }
    }
    if (!to) return;
    Slice state;  // read again, from cache, since holding it would halve the blocks that fit
    state.read(from, warpIndex());
    state.decay(prepared.gates);
    if (last > 0) state.absorb(earlier, 0, prepared.keys, prepared.gates);
    state.absorb(u, last, prepared.keys, prepared.gates);
    state.write(to, warpIndex());
  }

  static DEVICE void writeOutput(const Params& p, Shared& shared, const Chunk& chunk, int head) {
    const int first = 8 * uniformWarp(), column = head * kDeltaHead + 4 * laneIndex();
    const int firstOwned = shuffle(chunk.firstOwned, 0), len = shuffle(chunk.len, 0);
    if (first >= len || first + 8 <= firstOwned) return;
    int rows[8];
    Narrow<4> gates[8] = {};
#pragma unroll
    for (int t = 0; t < 8; t++) {
      rows[t] = first + t >= firstOwned ? chunk.sources[kWindow + first + t] : kNone;
      if (rows[t] != kNone) gates[t] = loadNarrow<4>(rowOf(p.in, rows[t], p.inPitch) + convolvedWidth(p) + column);
    }
    float scale[4];
    load(scale, p.scale + 4 * laneIndex());
#pragma unroll
    for (int t = 0; t < 8; t++) {
      float x[4];
      load(x, shared.prepared.values.at(first + t, 4 * laneIndex()));
      const float factor = inverseRms(sumLanes(sumSquares(x)), kDeltaHead, p.eps);
#pragma unroll
      for (int c = 0; c < 4; c++) x[c] *= factor * scale[c] * silu(gates[t][c]);
      if (rows[t] != kNone) store(rowOf(p.out, rows[t], p.outPitch) + column, x);
    }
  }

  static DEVICE void runChain(const Params& p, Shared& shared, const Chain chain, int head) {
    const float* from = originState(p, chain.origin, head);
#pragma unroll 1
    for (int left = chain.depth - 1; left >= 0; left--) {
      // Chunks link to their parents, which keeps the lists linear in size however the tree forks.
      const Chunk* chunks = itemsOf<Chunk>(p.pass, p.pass->chunks);
      int index = chain.last;
      for (int i = 0; i < left; i++) index = chunks[index].parent;
      const Chunk& chunk = chunks[index];
      const int last = chunk.len > kHalf ? kHalf : 0;
      prepareChunk<true>(shared, p, chunk, head, (last + kHalf) / 16);

      const bool owned = left < chain.owned;
      float* to = left > 0 ? rowOf(p.carried, blockIdx.x, kHeadState) : nullptr;
      if (owned && chunk.state != kNone) to = headState(p.states, chunk.state, p.valueHeads, head);
      Slice state;
      Operand rounded[kHeadBlocks];
      state.read(from, warpIndex());
      state.round(rounded);
      syncBlock();
      step(shared, rounded, last, from, to);
      from = to;
      syncBlock();
      // No barrier follows, since the next chunk's values replace only what the same lane has read.
      if (owned) writeOutput(p, shared, chunk, head);
    }
  }

  // keepRows saves traces and convolution windows. It starts from the last block, which has the least to do.
  static DEVICE void keepRows(const Params& p) {
    for (int i = gridDim.x - 1 - blockIdx.x; i < p.pass->keeps.count; i += gridDim.x) {
      const Keep keep = itemsOf<Keep>(p.pass, p.pass->keeps)[i];
      bf16* to = rowOf(p.kept, keep.kept, p.inPitch);
      for (int column = 8 * threadIdx.x; column < p.inPitch; column += 8 * kThreads) {
        Narrow<8> piece = {};
        if (keep.source != kNone) piece = loadNarrow<8>(sourceRow(p, keep.source) + column);
        *reinterpret_cast<Narrow<8>*>(to + column) = piece;
      }
    }
  }

  static DEVICE void run(const Params& p, Shared& shared) {
    followPreviousKernel();
    for (int task = blockIdx.x; task < p.pass->chains.count * p.valueHeads; task += gridDim.x) {
      runChain(p, shared, itemsOf<Chain>(p.pass, p.pass->chains)[task / p.valueHeads], task % p.valueHeads);
    }
    keepRows(p);
  }
};

KERNEL(delta_chains, DeltaChains)
