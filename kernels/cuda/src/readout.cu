// Turns normalised rows into answers, so that no logits leave the device. read_listed computes the logits that
// reads name. read_vocabulary reduces a matrix product's logits, a segment to a block. read_answers ends each read.
#include "common.cuh"

constexpr int kReadWarps = 8, kNoToken = 0x7fffffff;

struct Reduction {
  float values[kReadWarps];
  int32_t tokens[kReadWarps];
  unsigned long long sums[kReadWarps];
};

// bestOfBlock gives every thread the largest value, with the lowest token on a tie.
DEVICE Partial bestOfBlock(Reduction& shared, float value, int token) {
  const auto consider = [&](float otherValue, int otherToken) {
    if (otherValue > value || (otherValue == value && otherToken < token)) value = otherValue, token = otherToken;
  };
  for (int mask = 1; mask < 32; mask *= 2) {
    const float otherValue = shuffleXor(value, mask);
    consider(otherValue, shuffleXor(token, mask));
  }
  if (laneIndex() == 0) shared.values[warpIndex()] = value, shared.tokens[warpIndex()] = token;
  syncBlock();
  for (int warp = 0; warp < kReadWarps; warp++) consider(shared.values[warp], shared.tokens[warp]);
  return {value, 0.0f, token};
}

// ExpSum adds terms of up to 4,096 in fixed point, so the total does not depend on the order of a read's options.
struct ExpSum {
  static constexpr float kOne = 1ull << 36;
  static constexpr unsigned long long kInvalid = 1ull << 55;  // more than any vocabulary sums to, and 256 still fit
  unsigned long long units = 0;

  DEVICE void add(float term) {
    units = term == term ? units + static_cast<unsigned long long>(term * kOne) : kInvalid;
  }

  DEVICE float ofBlock(Reduction& shared) const {
    const unsigned long long ofWarp = sumLanes(units);
    if (laneIndex() == 0) shared.sums[warpIndex()] = ofWarp;
    syncBlock();
    unsigned long long total = 0;
    for (int warp = 0; warp < kReadWarps; warp++) total += shared.sums[warp];
    return total < kInvalid ? static_cast<float>(total) * (1.0f / kOne) : NAN;
  }
};

DEVICE float relativeExp(float logit, float peak) { return fastExp2((logit - peak) * kLog2E); }

// gumbel is kernels.Gumbel.
DEVICE float gumbel(uint64_t seed, int token) {
  uint64_t x = seed + (static_cast<uint64_t>(token) + 1) * 0x9e3779b97f4a7c15ull;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
  x = (x ^ x >> 27) * 0x94d049bb133111ebull;
  x ^= x >> 31;
  return -logf(-logf((static_cast<float>(static_cast<uint32_t>(x >> 41)) + 0.5f) * (1.0f / (1 << 23))));
}

// One warp of ReadListed computes one logit.
struct ReadListed {
  using Params = ReadParams;
  using Shared = NoShared;
  static constexpr int kThreads = 32 * kReadWarps, kBlocks = 4;

  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    const int index = blockIdx.x * kReadWarps + warpIndex();
    if (index >= p.pass->listed.count) return;
    const Listed listed = itemsOf<Listed>(p.pass, p.pass->listed)[index];
    const bf16 *row = rowOf(p.in, listed.readRow, p.width), *weights = rowOf(p.table, listed.tableRow, p.width);
    float sum = 0.0f;
#pragma unroll 4
    for (int column = 8 * laneIndex(); column < p.width; column += 256) {
      const Narrow<8> x = loadNarrow<8>(row + column), w = loadNarrow<8>(weights + column);
#pragma unroll
      for (int i = 0; i < 8; i++) sum = fmaf(x[i], w[i], sum);
    }
    sum = sumLanes(sum);
    if (laneIndex() == 0) p.scores[index] = sum;
  }
};

struct ReadVocabulary {
  using Params = ReadParams;
  using Shared = Reduction;
  static constexpr int kThreads = 32 * kReadWarps, kBlocks = 4, kPerThread = kLogitSegment / kThreads;

  static DEVICE void run(const Params& p, Shared& shared) {
    followPreviousKernel();
    const int row = blockIdx.x / p.segments, segment = blockIdx.x % p.segments;
    const VocabularyJob job = itemsOf<VocabularyJob>(p.pass, p.pass->vocabulary)[p.firstJob + row];
    const uint32_t* masks = itemsOf<uint32_t>(p.pass, p.pass->masks);
    const int first = segment * kLogitSegment + threadIdx.x;

    float logits[kPerThread], best = -INFINITY;
    int bestToken = kNoToken;
#pragma unroll
    for (int i = 0; i < kPerThread; i++) {
      const int token = first + i * kThreads;
      const bool allowed =
          token < p.vocabulary && (job.mask == kNone || (masks[job.mask + token / 32] >> token % 32 & 1));
      logits[i] = allowed ? rowOf(p.logits, row, p.logitPitch)[token] : -INFINITY;
    }
#pragma unroll
    for (int i = 0; i < kPerThread; i++) {
      const int token = first + i * kThreads;
      if (job.temperature != 0.0f) logits[i] += job.temperature * gumbel(job.seed, token);
      if (logits[i] > best) best = logits[i], bestToken = token;
    }
    Partial partial = bestOfBlock(shared, best, bestToken);
    if (job.mask == kNone) {
      ExpSum sum;
#pragma unroll
      for (int i = 0; i < kPerThread; i++) sum.add(relativeExp(logits[i], partial.best));
      partial.sum = sum.ofBlock(shared);
    }
    if (threadIdx.x == 0) p.partials[(p.firstJob + row) * p.segments + segment] = partial;
  }
};

// One block of ReadAnswers ends one read. A sample among logits that are all NaN is kNone.
struct ReadAnswers {
  using Params = ReadParams;
  using Shared = Reduction;
  static constexpr int kThreads = 32 * kReadWarps, kBlocks = 4;

  static DEVICE void run(const Params& p, Shared& shared) {
    followPreviousKernel();
    const Question question = itemsOf<Question>(p.pass, p.pass->questions)[blockIdx.x];
    float* scores = p.scores + question.first;
    const int terms = question.kind == kAmong ? question.count : p.segments;
    const auto term = [&](int i) {
      return question.kind == kAmong ? Partial{scores[i], 1.0f, i} : p.partials[question.readRow * p.segments + i];
    };

    Partial top = {-INFINITY, 0.0f, kNoToken};
    for (int i = threadIdx.x; i < terms; i += kThreads) {
      const Partial candidate = term(i);
      if (candidate.best > top.best) top = candidate;
    }
    top = bestOfBlock(shared, top.best, top.token);
    if (question.kind == kSample) {
      if (threadIdx.x == 0) p.sampled[blockIdx.x] = top.token == kNoToken ? kNone : top.token;
      return;
    }
    ExpSum sum;
    for (int i = threadIdx.x; i < terms; i += kThreads) {
      const Partial part = term(i);
      sum.add(part.sum * relativeExp(part.best, top.best));
    }
    const float logSum = logf(sum.ofBlock(shared));
    // A listed logit is summed in another order than the same one in the matrix product, and may pass it by a hair.
    for (int i = threadIdx.x; i < question.count; i += kThreads) {
      const float score = scores[i] - top.best - logSum;
      scores[i] = score > 0.0f ? 0.0f : score;
    }
  }
};

KERNEL(read_listed, ReadListed)
KERNEL(read_vocabulary, ReadVocabulary)
KERNEL(read_answers, ReadAnswers)
