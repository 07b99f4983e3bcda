// Runs ahead through long contexts to leave checkpoints of the state, from which delta_chains can start on many
// chunks and all branches at once. delta_prepare does all chunks in parallel, so that delta_advance, the only
// sequential part, is left with three products a chunk. Both round exactly as delta_chains does.
#include "delta_state.cuh"

DEVICE Prepared* preparedStep(const DeltaParams& p, int step, int head) {
  return static_cast<Prepared*>(p.prepared) + (step * p.valueHeads + head);
}

struct DeltaPrepare {
  using Params = DeltaParams;
  using Shared = ChunkShared;
  static constexpr int kThreads = kChunkThreads, kBlocks = 2;

  static DEVICE void run(const Params& p, Shared& shared) {
    followPreviousKernel();
    for (int task = blockIdx.x; task < p.pass->trunkSteps.count * p.valueHeads; task += gridDim.x) {
      const int step = task / p.valueHeads, head = task % p.valueHeads;
      const int chunk = itemsOf<TrunkStep>(p.pass, p.pass->trunkSteps)[step].chunk;
      prepareChunk<false>(shared, p, itemsOf<Chunk>(p.pass, p.pass->chunks)[chunk], head, kChunkBlocks);
      syncBlock();
      float4* to = reinterpret_cast<float4*>(preparedStep(p, step, head));
      for (int i = threadIdx.x; i < kPreparedBytes / 16; i += kThreads)
        to[i] = reinterpret_cast<float4*>(&shared.prepared)[i];
      syncBlock();
    }
  }
};

// A block of DeltaAdvance takes half of a head's value columns through one trunk.
struct DeltaAdvance {
  using Params = DeltaParams;
  static constexpr int kThreads = 128, kBlocks = 2, kStages = 3;

  // Stage is a Prepared with one panel of its values.
  struct Stage {
    HeadTile keys;
    SquareTile solve;
    Gates gates;
    Tile<kCell, 64> values;
  };

  struct Shared {
    Stage stages[kStages];
  };

  template <int kBytes>
  static DEVICE void fetchBytes(void* to, const void* from) {
#pragma unroll
    for (int first = 0; first < kBytes; first += 16 * kThreads) {
      const int at = first + 16 * threadIdx.x;
      if (at < kBytes) copyAsync(static_cast<char*>(to) + at, static_cast<const char*>(from) + at);
    }
  }

  static DEVICE void runTrunk(const Params& p, Shared& shared, const Trunk trunk, int head, int panel, int firstStage) {
    const auto fetch = [&](int step) {
      if (step < trunk.steps) {
        const Prepared* from = preparedStep(p, trunk.first + step, head);
        Stage& to = shared.stages[(firstStage + step) % kStages];
        fetchBytes<sizeof(Stage) - sizeof(to.values)>(&to, from);
        fetchBytes<sizeof(to.values)>(&to.values, from->values.panels[panel]);
      }
      commitCopies();
    };
    for (int step = 0; step < kStages - 1; step++) fetch(step);
    const TrunkStep* steps = itemsOf<TrunkStep>(p.pass, p.pass->trunkSteps) + trunk.first;
    const int valueBlock = 4 * panel + warpIndex();
    Slice state;
    state.read(originState(p, trunk.origin, head), valueBlock);

#pragma unroll 1
    for (int step = 0; step < trunk.steps; step++) {
      const bool checkpoint = steps[step].checkpoint;
      waitCopies<kStages - 2>();
      syncBlock();
      fetch(step + kStages - 1);
      Stage& now = shared.stages[(firstStage + step) % kStages];
      Operand rounded[kHeadBlocks];
      state.round(rounded);
      const Half earlier = correct({}, 0, rounded, now, 16 * warpIndex());
      const Half later = correct(earlier, kHalf, rounded, now, 16 * warpIndex());
      state.decay(now.gates);
      state.absorb(earlier, 0, now.keys, now.gates);
      state.absorb(later, kHalf, now.keys, now.gates);
      if (checkpoint) state.write(headState(p.checkpoints, trunk.first + step, p.valueHeads, head), valueBlock);
    }
  }

  static DEVICE void run(const Params& p, Shared& shared) {
    followPreviousKernel();
    int stage = 0;  // carries over, so that a trunk's first steps go where no warp still reads the last one's
    for (int task = blockIdx.x; task < p.pass->trunks.count * p.valueHeads * 2; task += gridDim.x) {
      const Trunk trunk = itemsOf<Trunk>(p.pass, p.pass->trunks)[task / 2 / p.valueHeads];
      runTrunk(p, shared, trunk, task / 2 % p.valueHeads, task % 2, stage);
      stage = (stage + trunk.steps) % kStages;
    }
  }
};

KERNEL(delta_prepare, DeltaPrepare)
KERNEL(delta_advance, DeltaAdvance)
