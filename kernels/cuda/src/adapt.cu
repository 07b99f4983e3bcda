// out += (in Downᵀ) Up in the rows that have an adapter. A block takes one AdaptedRows and one slab of columns. Its
// warps share the depth of the first product, and then the columns of the second.
//
// A term is Down as [kRank][depth] and then Upᵀ as [columns][kRank], in bf16. Factors go straight from memory to
// registers: a lane takes neighbouring values of both, which only reorders the steps of a sum.
#include "epilogue.cuh"

struct Adapt {
  using Params = AdaptParams;
  static constexpr int kWarps = 8, kThreads = 32 * kWarps, kBlocks = 4;

  struct Shared {
    float parts[kWarps][kAdaptedRows][kRank];
  };

  // Lane 4g + t has the rows g and g + 8, or the last in place of those that are missing.
  static DEVICE int rowOfHalf(const AdaptedRows& rows, int half) {
    return rows.row + min(rowOfSum(2 * half), rows.count - 1);
  }

  static DEVICE void goDown(const GemmParams& p, Shared& shared, const AdaptedRows& rows, const bf16* down) {
    Sums sums = {};
    for (int first = 32 * uniformWarp(); first < p.depth; first += 32 * kWarps) {
      const int depth = first + 8 * (laneIndex() % 4);
      Narrow<8> x[2], w[2];
#pragma unroll
      for (int half = 0; half < 2; half++) {
        x[half] = loadNarrow<8>(rowOf(p.in, rowOfHalf(rows, half), p.depth) + depth);
        w[half] = loadNarrow<8>(rowOf(down, rowOfSum(2 * half), p.depth) + depth);
      }
#pragma unroll
      for (int i = 0; i < 4; i += 2) {
        multiplyAdd(sums, {{x[0].pairs[i], x[1].pairs[i], x[0].pairs[i + 1], x[1].pairs[i + 1]}},
                    {{w[0].pairs[i], w[0].pairs[i + 1], w[1].pairs[i], w[1].pairs[i + 1]}});
      }
    }
#pragma unroll
    for (int i = 0; i < 8; i++) shared.parts[warpIndex()][rowOfSum(i)][columnOfSum(i)] = sums.v[i];
  }

  // join gives lane 4g + t the values 4t to 4t + 3 of its rows.
  static DEVICE Operand join(const Params& p, Shared& shared, const AdaptedRows& rows, bool keep) {
    Operand inner;
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int row = rowOfHalf(rows, half), first = 4 * (laneIndex() % 4);
      float factor[1], sums[4] = {};
      rowFactors(factor, p.product, row, 0);
#pragma unroll
      for (int warp = 0; warp < kWarps; warp++) {
        float part[4];
        load(part, shared.parts[warp][rowOfSum(2 * half)] + first);
#pragma unroll
        for (int i = 0; i < 4; i++) sums[i] = fmaf(part[i], factor[0], sums[i]);
      }
      if (keep && rowOfSum(2 * half) < rows.count) store(rowOf(p.inner, row, kRank) + first, sums);
      inner.r[half] = pack(sums[0], sums[1]), inner.r[2 + half] = pack(sums[2], sums[3]);
    }
    return inner;
  }

  template <typename T>
  static DEVICE void add(T* to, const Sums& sums, int half) {
    float values[4];
    load(values, to);
#pragma unroll
    for (int i = 0; i < 4; i++) values[i] += sums.v[4 * (i / 2) + 2 * half + i % 2];
    store(to, values);
  }

  // goUp takes Up's columns in the order of epilogue.cuh, so that a lane's sums are neighbours.
  static DEVICE void goUp(const GemmParams& p, const AdaptedRows& rows, const Operand& inner, const bf16* up,
                          int slab) {
    const int group = laneIndex() / 4, quarter = 4 * (laneIndex() % 4), end = min(p.columns, slab + kAdaptedColumns);
    for (int first = slab + 16 * uniformWarp(); first < end; first += 16 * kWarps) {
      const bf16* from = rowOf(up, first + 4 * (group / 2) + group % 2, kRank) + quarter;
      const Narrow<4> low = loadNarrow<4>(from), high = loadNarrow<4>(from + 2 * kRank);
      Sums sums = {};
      multiplyAdd(sums, inner, {{low.pairs[0], low.pairs[1], high.pairs[0], high.pairs[1]}});
#pragma unroll
      for (int half = 0; half < 2; half++) {
        if (rowOfSum(2 * half) >= rows.count || first + quarter >= end) continue;
        const int64_t at = static_cast<int64_t>(rowOfHalf(rows, half)) * p.outPitch + first + quarter;
        if (p.epilogue == kStoreNarrow) {
          add(static_cast<bf16*>(p.out) + at, sums, half);
        } else {
          add(static_cast<float*>(p.out) + at, sums, half);
        }
      }
    }
  }

  static DEVICE void run(const Params& p, Shared& shared) {
    followPreviousKernel();
    const int slabs = divideUp(p.product.columns, kAdaptedColumns);
    for (int task = blockIdx.x; task < p.pass->adapted.count * slabs; task += gridDim.x) {
      const AdaptedRows rows = itemsOf<AdaptedRows>(p.pass, p.pass->adapted)[task / slabs];
      const bf16* down =
          rows.adapter <= p.adapters ? reinterpret_cast<const bf16*>(p.terms[rows.adapter - 1]) : nullptr;
      if (!down) continue;
      goDown(p.product, shared, rows, down);
      syncBlock();
      const Operand inner = join(p, shared, rows, p.inner && task % slabs == 0 && warpIndex() == 0);
      syncBlock();
      goUp(p.product, rows, inner, rowOf(down, kRank, p.product.depth), task % slabs * kAdaptedColumns);
    }
  }
};

KERNEL(adapt, Adapt)
