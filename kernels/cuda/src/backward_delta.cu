// Gated DeltaNet backward, token by token in float32, and without keeping any token's state. With a prime for a slope:
//
//   forward    R = decay S       miss = v - Rᵀk       S = R + beta k missᵀ       out = Sᵀq
//   backward   S' += q out'ᵀ     u' = S'ᵀk            R' = S' - beta k u'ᵀ       S' = decay R'
//              q' = S out'       k' = beta (S' miss - R u')       v' = beta u'       beta' = u' · miss
//
// No line needs both S and S', so four sweeps do: each way with a column of the state to a thread, which gives miss,
// out and u', and each way with a row, which gives q' and k'. The slope of log decay, Σ R' ⊙ R, does need both, but
// equals the sum of out' · out - v' · v over the token and its descendants.
#include "backward.cuh"
#include "delta_state.cuh"

constexpr int kQuery = 0, kKey = 1, kValue = 2;

// lengthOf turns a root mean square of 1 into the length of a query or a key.
DEVICE float lengthOf(int part) { return part == kQuery ? 1.0f / kDeltaHead : 0.08838834764831845f; }

// HeadOfRow is the task of a warp that takes one value head of one row, with four channels to a lane.
struct HeadOfRow {
  const DeltaSlopeParams& p;
  const DeltaParams& f;
  int row, head;

  DEVICE HeadOfRow(const DeltaSlopeParams& params, int task)
      : p(params), f(params.forward), row(task / params.forward.valueHeads), head(task % params.forward.valueHeads) {}

  DEVICE bool live() const { return row < f.pass->positions.count; }
  DEVICE DeltaToken& token() const { return rowOf(p.tokens, row, f.valueHeads)[head]; }
  DEVICE int gateColumn() const { return convolvedWidth(f) + head * kDeltaHead + 4 * laneIndex(); }
  DEVICE int betaColumn() const { return convolvedWidth(f) + f.valueHeads * kDeltaHead + head; }
  DEVICE float input(int column) const { return widen(rowOf(f.in, row, f.inPitch)[column]); }
  DEVICE float* inSlopes(int column) const { return rowOf(p.inSlopes, row, f.inPitch) + column; }
  DEVICE float timeStep() const { return input(betaColumn() + f.valueHeads) + f.dtBias[head]; }

  // convolve gives a part's channels before and after their SiLU.
  DEVICE void convolve(float (&sums)[4], float (&x)[4], int part) const {
    const int own = part == kValue ? head : head / (f.valueHeads / f.keyHeads);
    const int channel = (part * f.keyHeads + own) * kDeltaHead + 4 * laneIndex();
    sums[0] = sums[1] = sums[2] = sums[3] = 0.0f;
#pragma unroll
    for (int tap = 0; tap <= kWindow; tap++) {
      const int source = tap < kWindow ? p.paths[row].window[tap] : row;
      if (source == kNone) continue;
      load(x, sourceRow(f, source) + channel);
#pragma unroll
      for (int c = 0; c < 4; c++) sums[c] = fmaf(f.conv[(channel + c) * (kWindow + 1) + tap], x[c], sums[c]);
    }
#pragma unroll
    for (int c = 0; c < 4; c++) x[c] = silu(sums[c]);
  }
};

// DeltaInputs makes q, k, v and the gates again.
struct DeltaInputs : Elementwise<DeltaSlopeParams> {
  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    const HeadOfRow at(p, warpTask());
    if (!at.live()) return;
    DeltaToken& token = at.token();
#pragma unroll
    for (int part = kQuery; part <= kValue; part++) {
      float sums[4], x[4];
      at.convolve(sums, x, part);
      if (part != kValue)
        scaleBy(x, lengthOf(part) * inverseRms(sumLanes(sumSquares(x)), kDeltaHead, at.f.l2Eps * (1.0f / kDeltaHead)));
      store((part == kQuery ? token.q : part == kKey ? token.k : token.v) + 4 * laneIndex(), x);
    }
    if (laneIndex() != 0) return;
    const float a = at.timeStep();
    token.decay = fastExp2(-at.f.decayRate[at.head] * (a > 20.0f ? a : log1pf(expf(a))));
    token.beta = sigmoid(at.input(at.betaColumn()));
  }
};

// Line is a quarter of a row or a column of a state. Four neighbouring lanes hold the whole.
struct Line {
  static constexpr int kPieces = kDeltaHead / 16;
  float pieces[kPieces][4];

  static DEVICE int first(int piece) { return 16 * piece + 4 * (laneIndex() % 4); }

  DEVICE void scale(float factor) {
#pragma unroll
    for (int i = 0; i < kPieces; i++) scaleBy(pieces[i], factor);
  }

  DEVICE void add(const float* vector, float factor) {
#pragma unroll
    for (int i = 0; i < kPieces; i++) {
      float x[4];
      load(x, vector + first(i));
      addScaled(pieces[i], x, factor);
    }
  }

  DEVICE float times(const float* vector) const {
    float sum = 0.0f;
#pragma unroll
    for (int i = 0; i < kPieces; i++) {
      float x[4];
      load(x, vector + first(i));
      sum = dot(pieces[i], x, sum);
    }
    return sumLanes<4>(sum);
  }

  DEVICE void write(float* vector) const {
#pragma unroll
    for (int i = 0; i < kPieces; i++) store(vector + first(i), pieces[i]);
  }
};

// Sweep takes kSweptLines lines of one head's state through one Tree. Threads never wait for one another's memory.
template <bool kForward, bool kColumns>
struct Sweep {
  using Params = DeltaSlopeParams;
  using Shared = NoShared;
  static constexpr int kThreads = 4 * kSweptLines, kBlocks = 3, kSlices = kDeltaHead / kSweptLines;

  static DEVICE void step(Line& s, DeltaToken& t, int line) {
    const bool writes = laneIndex() % 4 == 0;
    if constexpr (kForward && kColumns) {
      s.scale(t.decay);
      const float miss = t.v[line] - s.times(t.k);
      s.add(t.k, t.beta * miss);
      const float out = s.times(t.q);
      if (writes) t.miss[line] = miss, t.out[line] = out;
    } else if constexpr (kColumns) {
      s.add(t.q, t.out[line]);
      const float updateSlope = s.times(t.k);
      s.add(t.k, -t.beta * updateSlope);
      s.scale(t.decay);
      if (writes) t.slopes[kValue][line] = updateSlope;
    } else if constexpr (kForward) {
      s.scale(t.decay);
      const float keySlope = -t.beta * s.times(t.slopes[kValue]);
      s.add(t.miss, t.beta * t.k[line]);
      const float querySlope = s.times(t.out);
      if (writes) t.slopes[kKey][line] = keySlope, t.slopes[kQuery][line] = querySlope;
    } else {
      s.add(t.out, t.q[line]);
      const float keySlope = t.beta * s.times(t.miss);
      s.add(t.slopes[kValue], -t.beta * t.k[line]);
      s.scale(t.decay);
      if (writes) t.slopes[kKey][line] += keySlope;
    }
  }

  // readState undoes the layout of delta_state.cuh.
  static DEVICE void readState(Line& s, const float* state, int line) {
#pragma unroll
    for (int i = 0; i < 4 * Line::kPieces; i++) {
      const int along = Line::first(i / 4) + i % 4, key = kColumns ? along : line, value = kColumns ? line : along;
      const int lane = 4 * (value % 8) + key % 8 / 2;
      s.pieces[i / 4][i % 4] =
          state[value / 16 * 16 * kDeltaHead + key / 8 * 128 + 4 * lane + value % 16 / 8 * 2 + key % 2];
    }
  }

  static DEVICE void runTree(const Params& p, const Tree tree, int head, int line) {
    const auto saved = [&](int level) {
      return rowOf(p.stacks, (blockIdx.x * p.levels + level) * kSweptLines + threadIdx.x / 4, kDeltaHead);
    };
    Line s = {};
    if (kForward && tree.origin != kNone) readState(s, originState(p.forward, tree.origin, head), line);
#pragma unroll 1
    for (int done = 0; done < tree.end - tree.first; done++) {
      const int index = kForward ? tree.first + done : tree.end - 1 - done;
      const Walk walk = p.walk[index];
      // Going backward, the children's slopes gather where their state was saved.
      const int in = kForward ? walk.load : walk.save, out = kForward ? walk.save : walk.load;
      if (kForward ? in != kNone : walk.end == index + 1) s = {};
      if (in != kNone) s.add(saved(in), 1.0f);
      step(s, rowOf(p.tokens, walk.row, p.forward.valueHeads)[head], line);
      if (out == kNone) continue;
      if (!kForward && !walk.lastChild) s.add(saved(out), 1.0f);
      s.write(saved(out));
    }
  }

  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    const int heads = p.forward.valueHeads;
#pragma unroll 1
    for (int task = blockIdx.x; task < p.treeCount * heads * kSlices; task += gridDim.x) {
      runTree(p, p.trees[task / kSlices / heads], task / kSlices % heads,
              task % kSlices * kSweptLines + threadIdx.x / 4);
    }
  }
};

// DeltaOutput goes back through the gate and the norm, and replaces out with its slope.
struct DeltaOutput : Elementwise<DeltaSlopeParams> {
  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    const HeadOfRow at(p, warpTask());
    if (!at.live()) return;
    DeltaToken& token = at.token();
    float out[4], slope[4], gate[4], gateSlope[4];
    load(out, token.out + 4 * laneIndex());
    load(slope, rowOf(p.outSlopes, at.row, at.f.outPitch) + at.head * kDeltaHead + 4 * laneIndex());
    load(gate, rowOf(at.f.in, at.row, at.f.inPitch) + at.gateColumn());
    multiplyBy(slope, at.f.scale + 4 * laneIndex());
#pragma unroll
    for (int c = 0; c < 4; c++) gateSlope[c] = slope[c] * out[c] * siluSlope(gate[c]), slope[c] *= silu(gate[c]);
    addScaled(at.inSlopes(at.gateColumn()), gateSlope, inverseRms(sumLanes(sumSquares(out)), kDeltaHead, at.f.eps));
    unnormalise(slope, out, at.f.eps);
    store(token.out + 4 * laneIndex(), slope);
    const float along = sumLanes(dot(slope, out));
    if (laneIndex() == 0) token.decaySlope = along;
  }
};

// DeltaActivations turns q', k' and u' into the slopes of the convolution's sums, and ends beta's.
struct DeltaActivations : Elementwise<DeltaSlopeParams> {
  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    const HeadOfRow at(p, warpTask());
    if (!at.live()) return;
    DeltaToken& token = at.token();
#pragma unroll
    for (int part = kQuery; part <= kValue; part++) {
      float sums[4], x[4], slope[4];
      at.convolve(sums, x, part);
      load(slope, token.slopes[part] + 4 * laneIndex());
      scaleBy(slope, part == kValue ? token.beta : lengthOf(part));
      if (part == kValue) {
        float miss[4];
        load(miss, token.miss + 4 * laneIndex());
        const float alongMiss = sumLanes(dot(slope, miss)), alongValue = sumLanes(dot(slope, x));
        if (laneIndex() == 0)
          *at.inSlopes(at.betaColumn()) += alongMiss * (1.0f - token.beta), token.decaySlope -= alongValue;
      } else {
        unnormalise(slope, x, at.f.l2Eps * (1.0f / kDeltaHead));
      }
#pragma unroll
      for (int c = 0; c < 4; c++) slope[c] *= siluSlope(sums[c]);
      store(token.slopes[part] + 4 * laneIndex(), slope);
    }
  }
};

// DeltaDescendants gathers what a row's descendants owe it: through the decay, and the nearest through the convolution.
struct DeltaDescendants : Elementwise<DeltaSlopeParams> {
  static DEVICE void gather(const HeadOfRow& at, int part, int own, int heads) {
    const DeltaSlopeParams& p = at.p;
    const int32_t* positions = itemsOf<int32_t>(at.f.pass, at.f.pass->positions);
    const int first = p.paths[at.row].step, channel = (part * at.f.keyHeads + own) * kDeltaHead + 4 * laneIndex();
    float sums[4] = {};
    for (int step = first; step < p.walk[first].end;) {
      const int later = p.walk[step].row, tap = kWindow - (positions[later] - positions[at.row]);
      for (int head = at.head; head < at.head + heads; head++) {
        float slope[4];
        load(slope, rowOf(p.tokens, later, at.f.valueHeads)[head].slopes[part] + 4 * laneIndex());
#pragma unroll
        for (int c = 0; c < 4; c++) sums[c] = fmaf(at.f.conv[(channel + c) * (kWindow + 1) + tap], slope[c], sums[c]);
      }
      step = tap > 0 ? step + 1 : p.walk[step].end;
    }
    addScaled(at.inSlopes(channel), sums);
  }

  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    const HeadOfRow at(p, warpTask());
    if (!at.live()) return;
    const int first = p.paths[at.row].step, group = at.f.valueHeads / at.f.keyHeads;
    float sum = 0.0f;
    for (int step = first + laneIndex(); step < p.walk[first].end; step += 32)
      sum += rowOf(p.tokens, p.walk[step].row, at.f.valueHeads)[at.head].decaySlope;
    sum = sumLanes(sum) * at.f.decayRate[at.head] * (1.0f / kLog2E) * sigmoid(at.timeStep());
    if (laneIndex() == 0) *at.inSlopes(at.betaColumn() + at.f.valueHeads) -= sum;

    gather(at, kValue, at.head, 1);
    if (at.head % group != 0) return;  // the first value head of a key head sums for all
    gather(at, kQuery, at.head / group, group);
    gather(at, kKey, at.head / group, group);
  }
};

KERNEL(backward_delta_inputs, DeltaInputs)
KERNEL(backward_delta_columns, Sweep<true, true>)
KERNEL(backward_delta_output, DeltaOutput)
KERNEL(backward_delta_column_slopes, Sweep<false, true>)
KERNEL(backward_delta_rows, Sweep<true, false>)
KERNEL(backward_delta_row_slopes, Sweep<false, false>)
KERNEL(backward_delta_activations, DeltaActivations)
KERNEL(backward_delta_descendants, DeltaDescendants)
