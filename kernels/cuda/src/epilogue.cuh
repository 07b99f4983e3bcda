// What both matrix products do around their main loop: tile order, the residual, the norm and the stores.
//
// Weight rows are stored shuffled, so that a lane's sums are neighbouring outputs and go out in 16-byte pieces with
// no trip through shared memory. For kStoreNarrow, row 8t + 2j + e of each 32 is in place 8j + 2t + e. Otherwise row
// 4t + 2j + e of each 16 is in place 8j + 2t + e, and for SwiGLU 16 gate rows alternate with their 16 up rows.
//
// A norm costs no launch. The residual product before it also writes bf16(h * scale) and each group's sum of squares,
// and the product after it divides its own result by the root mean square.
#pragma once

#include "tile.cuh"

constexpr int kDepthStep = 64;

DEVICE int liveRows(const GemmParams& p) { return p.liveRows ? p.liveRows->count : p.rows; }

// TileOrder walks bands of 1,024 rows column by column, so that blocks which run together share both factors in L2.
template <int kRows, int kColumns>
struct TileOrder {
  static constexpr int kBand = 1024 / kRows;
  int rowTiles, columnTiles;

  DEVICE TileOrder(int rows, int columns) : rowTiles(divideUp(rows, kRows)), columnTiles(divideUp(columns, kColumns)) {}

  DEVICE int count() const { return rowTiles * columnTiles; }

  DEVICE void locate(int tile, int& row, int& column) const {
    const int band = tile / (kBand * columnTiles), inBand = tile % (kBand * columnTiles);
    const int height = min(kBand, rowTiles - band * kBand);
    row = (band * kBand + inBand % height) * kRows;
    column = inBand / height * kColumns;
  }
};

// rowFactors gives what the results of rows first, first + stride, ... are multiplied by. Four lanes share each row.
template <int kCount>
DEVICE void rowFactors(float (&factors)[kCount], const GemmParams& p, int first, int stride) {
  const int groups = p.inSquares ? p.depth / kColumnGroup : 0;
  float sums[kCount] = {};
#pragma unroll 1
  for (int start = 0; start < groups; start += 32) {
    float parts[4 * kCount][2] = {};
#pragma unroll
    for (int i = 0; i < 4 * kCount; i++) {
      const int group = start + 8 * (i % 4) + 2 * (laneIndex() % 4);
      if (group < groups) load(parts[i], rowOf(p.inSquares, first + i / 4 * stride, groups) + group);
    }
#pragma unroll
    for (int i = 0; i < 4 * kCount; i++) sums[i / 4] += parts[i][0] + parts[i][1];
  }
#pragma unroll
  for (int i = 0; i < kCount; i++) factors[i] = groups ? inverseRms(sumLanes<4>(sums[i]), p.depth, p.eps) : 1.0f;
}

// Strip is a warp's sums for 16 rows. A lane has two of the rows, its halves, and four outputs of each in a block.
template <int kBlocks>
struct Strip {
  static_assert(kBlocks % 2 == 0, "a strip holds whole column groups");
  Sums blocks[kBlocks];

  DEVICE float& output(int block, int half, int i) { return blocks[block].v[4 * (i / 2) + 2 * half + i % 2]; }

  // begin starts the sums at zero or at the residual, whose loads then overlap the filling of the pipeline.
  DEVICE void begin(const GemmParams& p, int rows, int firstRow, int firstColumn) {
#pragma unroll
    for (int block = 0; block < kBlocks; block++) blocks[block] = {};
    if (p.epilogue != kResidual) return;
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int row = firstRow + rowOfSum(2 * half), column = firstColumn + 4 * (laneIndex() % 4);
      const float* residual = rowOf(static_cast<const float*>(p.out), row, p.outPitch) + column;
      const int left = row < rows ? p.columns - column : 0;
#pragma unroll
      for (int block = 0; block < kBlocks; block++) {
        // Pairs land in the sums' own registers, so all the loads are in flight at once.
#pragma unroll
        for (int i = 0; i < 4; i += 2) {
          float pair[2] = {};
          if (16 * block < left) load(pair, residual + 16 * block + i);
          output(block, half, i) = pair[0], output(block, half, i + 1) = pair[1];
        }
      }
    }
  }

  // The rest take the columns that are left after the lane's first, which is none for a row past the end.

  DEVICE void storeNarrow(bf16* to, int left, int half, float factor) {
#pragma unroll
    for (int block = 0; block < kBlocks; block += 2) {
      float values[8];
#pragma unroll
      for (int i = 0; i < 8; i++) values[i] = output(block + i / 4, half, i % 4) * factor;
      if (16 * block < left) store(to + 16 * block, values);
    }
  }

  DEVICE void storeGated(bf16* to, int left, int half, float factor) {
#pragma unroll
    for (int block = 0; block < kBlocks; block += 2) {
      float values[4];
#pragma unroll
      for (int i = 0; i < 4; i++)
        values[i] = silu(output(block, half, i) * factor) * (output(block + 1, half, i) * factor);
      if (8 * block < left) store(to + 8 * block, values);
    }
  }

  DEVICE void storeWide(float* to, int left, int half) {
#pragma unroll
    for (int block = 0; block < kBlocks; block++) {
      const float values[4] = {output(block, half, 0), output(block, half, 1), output(block, half, 2),
                               output(block, half, 3)};
      if (16 * block < left) store(to + 16 * block, values);
    }
  }

  DEVICE void stageNext(const GemmParams& p, int rows, int firstRow, int firstColumn) {
    const int column = firstColumn + 4 * (laneIndex() % 4);
    float scales[kBlocks][4] = {};
#pragma unroll
    for (int block = 0; block < kBlocks; block++) {
      if (column + 16 * block < p.columns) load(scales[block], p.nextScale + column + 16 * block);
    }
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int row = firstRow + rowOfSum(2 * half), left = row < rows ? p.columns - column : 0;
      bf16* to = rowOf(p.nextIn, row, p.columns) + column;
      float* squares = rowOf(p.nextSquares, row, p.columns / kColumnGroup) + firstColumn / kColumnGroup;
#pragma unroll
      for (int group = 0; group < kBlocks / 2; group++) {
        float sum = 0.0f;
#pragma unroll
        for (int block = 2 * group; block < 2 * group + 2; block++) {
          float values[4];
#pragma unroll
          for (int i = 0; i < 4; i++) {
            sum = fmaf(output(block, half, i), output(block, half, i), sum);
            values[i] = output(block, half, i) * scales[block][i];
          }
          if (16 * block < left) store(to + 16 * block, values);
        }
        sum = sumLanes<4>(sum);
        if (laneIndex() % 4 == 0 && kColumnGroup * group < left) squares[group] = sum;
      }
    }
  }

  // finish leaves out the factors for float32 results, whose inputs are always normalised already.
  DEVICE void finish(const GemmParams& p, int rows, int firstRow, int firstColumn, const float (&factors)[2]) {
    const int quarter = laneIndex() % 4;
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int row = firstRow + rowOfSum(2 * half), columns = row < rows ? p.columns : 0;
      if (p.epilogue == kStoreNarrow) {
        const int column = firstColumn + 8 * quarter;
        storeNarrow(rowOf(static_cast<bf16*>(p.out), row, p.outPitch) + column, columns - column, half, factors[half]);
      } else if (p.epilogue == kSwiGLU) {
        const int column = firstColumn / 2 + 4 * quarter;
        storeGated(rowOf(static_cast<bf16*>(p.out), row, p.outPitch) + column, columns / 2 - column, half,
                   factors[half]);
      } else {
        const int column = firstColumn + 4 * quarter;
        storeWide(rowOf(static_cast<float*>(p.out), row, p.outPitch) + column, columns - column, half);
      }
    }
    if (p.nextScale) stageNext(p, rows, firstRow, firstColumn);
  }
};
