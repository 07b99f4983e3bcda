// The slopes of the normalised rows that were read. A Likelihood moves every logit, so its slopes go through a matrix
// product. An Among moves only those that it lists.
#include "backward.cuh"

// LogitSlopes is listed - total softmax(logits). It subtracts before it rounds, since the two nearly cancel where the
// model is right. A thread takes 8 tokens.
struct LogitSlopes : Elementwise<ReadSlopeParams> {
  static DEVICE float logSumExp(const Partial* partials, int count) {
    float peak = partials[0].best, sum = partials[0].sum;
    for (int i = 1; i < count; i++) {
      const float top = fmaxf(peak, partials[i].best);
      sum = sum * fastExp2((peak - top) * kLog2E) + partials[i].sum * fastExp2((partials[i].best - top) * kLog2E);
      peak = top;
    }
    return peak + logf(sum);
  }

  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    const ReadParams& f = p.forward;
    const int row = threadTask() / (p.slopePitch / 8), first = threadTask() % (p.slopePitch / 8) * 8;
    if (row >= p.rows) return;
    const ReadSlopes read = p.reads[f.firstJob + row];
    const float logSum = logSumExp(rowOf(f.partials, f.firstJob + row, f.segments), f.segments);
    const float* logits = rowOf(f.logits, row, f.logitPitch) + first;
    float slopes[8];
#pragma unroll
    for (int i = 0; i < 8; i++)
      slopes[i] = first + i < f.vocabulary ? -read.total * fastExp2((logits[i] - logSum) * kLog2E) : 0.0f;
    for (int j = read.first; j < read.among; j++) {
      const LogitSlope listed = p.listed[j];
#pragma unroll
      for (int i = 0; i < 8; i++) slopes[i] += listed.token == first + i ? listed.slope : 0.0f;
    }
    store(rowOf(p.logitSlopes, row, p.slopePitch) + first, slopes);
  }
};

// ListedSlopes adds the table's rows that Amongs list to what the product left, if the row had one. A warp takes a row.
struct ListedSlopes : Elementwise<ReadSlopeParams> {
  static DEVICE void run(const Params& p, Shared&) {
    followPreviousKernel();
    const ReadParams& f = p.forward;
    const int row = warpTask();
    if (row >= f.pass->readRows.count) return;
    const ReadSlopes read = p.reads[row];
    for (int column = 8 * laneIndex(); column < f.width; column += 256) {
      float* to = rowOf(p.normedSlopes, row, f.width) + column;
      float sums[8] = {}, weights[8];
      if (row < f.pass->vocabulary.count) load(sums, to);
      for (int j = read.among; j < read.end; j++) {
        load(weights, rowOf(f.table, p.listed[j].tableRow, f.width) + column);
        addScaled(sums, weights, p.listed[j].slope);
      }
      store(to, sums);
    }
  }
};

KERNEL(backward_logits, LogitSlopes)
KERNEL(backward_listed, ListedSlopes)
