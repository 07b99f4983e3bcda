// Attention backward, in float32. With P the weights, O the output before its gate, and a prime for a slope:
//
//   P' = O' Vᵀ      S' = P ⊙ (P' - mean), where mean = Σ P ⊙ P' over a query's keys
//   Q' = S' K       K' = S'ᵀ Q       V' = Pᵀ O'
//
// backward_queries walks each query's keys. backward_keys then walks the queries that saw each live key, so no two
// warps add to one place. Both take 32 of those at a time: a lane first scores one, and then sums its part of all.
#include "backward.cuh"
#include "rotate.cuh"

template <int kSize>
struct AttentionSlopes {
  using Params = AttentionSlopeParams;
  static constexpr int kWarps = 4, kThreads = 32 * kWarps, kBlocks = 3, kPerLane = kSize / 32;
  using Part = float[kPerLane];

  // Scratch has a query and its O', or a key and its value, and then what each lane made of its partner.
  struct alignas(16) Scratch {
    float scored[kSize], mixed[kSize], weights[32], slopes[32];
  };

  struct Shared {
    Scratch warps[kWarps];
  };

  static DEVICE int offset() { return kPerLane * laneIndex(); }

  static DEVICE void share(float* to, const Part& values) {
#pragma unroll
    for (int i = 0; i < kPerLane; i++) to[offset() + i] = values[i];
  }

  template <typename T>
  static DEVICE float dotWhole(const float* shared, const T* other) {
    float sum = 0.0f;
#pragma unroll 4
    for (int i = 0; i < kSize; i += 8) {
      float a[8], b[8];
      load(a, shared + i);
      load(b, other + i);
      sum = dot(a, b, sum);
    }
    return sum;
  }

  // finish takes the slope of a query or key back through the scores' scale, its turn and its norm.
  static DEVICE void finish(Part& slope, const Params& p, int row, int column, const float* scale, float eps) {
    const AttentionParams& f = p.forward;
    scaleBy(slope, f.scoreScale * (1.0f / kLog2E));
    turn(slope, f, -static_cast<int64_t>(itemsOf<int32_t>(f.pass, f.pass->positions)[row]));
    if (scale) {
      Part x;
      load(x, rowOf(f.in, row, f.inPitch) + column + offset());
      multiplyBy(slope, scale + offset());
      unnormalise(slope, x, eps);
    }
    addScaled(rowOf(p.inSlopes, row, f.inPitch) + column + offset(), slope);
  }
};

// QuerySlopes leaves O' in place of the output's slope, and each query's log-sum-exp and mean in summaries.
template <int kSize>
struct QuerySlopes : AttentionSlopes<kSize> {
  using Base = AttentionSlopes<kSize>;
  using Part = typename Base::Part;

  // Sums are weighted by exp2(score - peak). The scalars are of the lane's own keys.
  struct Sums {
    float peak, total, slope;
    Part values, keys, slopedKeys;
  };

  static DEVICE void visit(Sums& sums, const AttentionParams& f, typename Base::Scratch& scratch, const KeyBlock& block,
                           int visible, int kvHead) {
    const auto at = [&](int key) { return (static_cast<int64_t>(block.slots[key]) * f.kvHeads + kvHead) * kSize; };
    float score = -INFINITY, slope = 0.0f;
    if (laneIndex() < visible) {
      score = Base::dotWhole(scratch.scored, f.keys + at(laneIndex())) * f.scoreScale;
      slope = Base::dotWhole(scratch.mixed, f.values + at(laneIndex()));
    }
    const float peak = fmaxf(sums.peak, maxLanes(score));
    const float shrink = fastExp2(sums.peak - peak), weight = fastExp2(score - peak);
    sums.peak = peak, sums.total = fmaf(sums.total, shrink, weight),
    sums.slope = fmaf(sums.slope, shrink, weight * slope);
    scaleBy(sums.values, shrink), scaleBy(sums.keys, shrink), scaleBy(sums.slopedKeys, shrink);
    scratch.weights[laneIndex()] = weight, scratch.slopes[laneIndex()] = weight * slope;
    syncWarp();
    for (int i = 0; i < visible; i++) {
      Part key, value;
      load(key, f.keys + at(i) + Base::offset());
      load(value, f.values + at(i) + Base::offset());
      addScaled(sums.values, value, scratch.weights[i]);
      addScaled(sums.keys, key, scratch.weights[i]);
      addScaled(sums.slopedKeys, key, scratch.slopes[i]);
    }
    syncWarp();
  }

  static DEVICE void run(const AttentionSlopeParams& p, typename Base::Shared& shared) {
    followPreviousKernel();
    const AttentionParams& f = p.forward;
    const int task = blockIdx.x * Base::kWarps + uniformWarp(), row = task / f.heads, head = task % f.heads;
    if (row >= f.pass->positions.count) return;
    const int column = (f.gated ? 2 : 1) * head * kSize, gateColumn = column + kSize + Base::offset();
    auto& scratch = shared.warps[warpIndex()];

    float* outSlopes = rowOf(p.outSlopes, row, f.outPitch) + head * kSize;
    Part query, outSlope, gate = {};
    load(query, rowOf(f.queries, task, kSize) + Base::offset());
    load(outSlope, outSlopes + Base::offset());
    if (f.gated) {
      load(gate, rowOf(f.in, row, f.inPitch) + gateColumn);
#pragma unroll
      for (int i = 0; i < Base::kPerLane; i++) outSlope[i] *= sigmoid(gate[i]);
      Base::share(outSlopes, outSlope);
    }
    Base::share(scratch.scored, query);
    Base::share(scratch.mixed, outSlope);
    syncWarp();

    const KeyBlock* blocks = itemsOf<KeyBlock>(f.pass, f.pass->keyBlocks);
    const int position = itemsOf<int32_t>(f.pass, f.pass->positions)[row];
    Sums sums = {-1e30f};
    for (int b = p.paths[row].newest; b != kNone; b = blocks[b].previous) {
      const int visible = min(blocks[b].count, position - blocks[b].position + 1);
      if (visible > 0) visit(sums, f, scratch, blocks[b], visible, head / (f.heads / f.kvHeads));
    }
    const float total = sumLanes(sums.total), inverse = fastReciprocal(total), mean = sumLanes(sums.slope) * inverse;
    if (laneIndex() == 0)
      p.summaries[2 * task] = fmaf(logf(total), kLog2E, sums.peak), p.summaries[2 * task + 1] = mean;
    if (f.gated) {
#pragma unroll
      for (int i = 0; i < Base::kPerLane; i++) outSlope[i] *= sums.values[i] * sigmoid(-gate[i]);
      addScaled(rowOf(p.inSlopes, row, f.inPitch) + gateColumn, outSlope, inverse);
    }
    addScaled(sums.slopedKeys, sums.keys, -mean);
    scaleBy(sums.slopedKeys, inverse);
    Base::finish(sums.slopedKeys, p, row, column, f.queryScale, f.queryEps);
  }
};

template <int kSize>
struct KeySlopes : AttentionSlopes<kSize> {
  using Base = AttentionSlopes<kSize>;
  using Part = typename Base::Part;

  struct Query {
    const bf16* values;
    const float *outSlopes, *summary;
  };

  static DEVICE void run(const AttentionSlopeParams& p, typename Base::Shared& shared) {
    followPreviousKernel();
    const AttentionParams& f = p.forward;
    const int task = blockIdx.x * Base::kWarps + uniformWarp(), row = task / f.kvHeads, kvHead = task % f.kvHeads;
    if (row >= f.pass->positions.count) return;
    auto& scratch = shared.warps[warpIndex()];
    const int slot = itemsOf<int32_t>(f.pass, f.pass->slots)[row];
    Part x;
    load(x, rowOf(f.keys, slot, f.kvHeads * kSize) + kvHead * kSize + Base::offset());
    Base::share(scratch.scored, x);
    load(x, rowOf(f.values, slot, f.kvHeads * kSize) + kvHead * kSize + Base::offset());
    Base::share(scratch.mixed, x);

    const int group = f.heads / f.kvHeads, step = p.paths[row].step, queries = (p.walk[step].end - step) * group;
    const auto queryAt = [&](int i) {
      const int later = p.walk[step + i / group].row, head = kvHead * group + i % group, index = later * f.heads + head;
      return Query{rowOf(f.queries, index, kSize), rowOf(p.outSlopes, later, f.outPitch) + head * kSize,
                   p.summaries + 2 * index};
    };
    Part keySlope = {}, valueSlope = {};
    for (int first = 0; first < queries; first += 32) {
      const int count = min(32, queries - first);
      syncWarp();
      if (laneIndex() < count) {
        const Query query = queryAt(first + laneIndex());
        const float weight = fastExp2(Base::dotWhole(scratch.scored, query.values) * f.scoreScale - query.summary[0]);
        scratch.weights[laneIndex()] = weight;
        scratch.slopes[laneIndex()] = weight * (Base::dotWhole(scratch.mixed, query.outSlopes) - query.summary[1]);
      }
      syncWarp();
      for (int i = 0; i < count; i++) {
        const Query query = queryAt(first + i);
        load(x, query.values + Base::offset());
        addScaled(keySlope, x, scratch.slopes[i]);
        load(x, query.outSlopes + Base::offset());
        addScaled(valueSlope, x, scratch.weights[i]);
      }
    }
    const int column = ((f.gated ? 2 : 1) * f.heads + kvHead) * kSize;
    addScaled(rowOf(p.inSlopes, row, f.inPitch) + column + f.kvHeads * kSize + Base::offset(), valueSlope);
    Base::finish(keySlope, p, row, column, f.keyScale, f.keyEps);
  }
};

KERNEL(backward_queries_64, QuerySlopes<64>)
KERNEL(backward_queries_128, QuerySlopes<128>)
KERNEL(backward_queries_256, QuerySlopes<256>)
KERNEL(backward_keys_64, KeySlopes<64>)
KERNEL(backward_keys_128, KeySlopes<128>)
KERNEL(backward_keys_256, KeySlopes<256>)
