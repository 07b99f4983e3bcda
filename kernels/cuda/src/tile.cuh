// Matrices in shared memory, and the 16x16 blocks of them that a warp holds in registers.
#pragma once

#include "common.cuh"

// Operand is a 16x16 bf16 block, as the left or the right factor of a product.
struct Operand {
  uint32_t r[4];
};

// Sums is a 16x16 float32 block. A lane's value i is at (rowOfSum(i), columnOfSum(i)).
struct Sums {
  float v[8];
};

DEVICE int halfOfSum(int i) { return i / 2 % 2; }
DEVICE int rowOfSum(int i) { return laneIndex() / 4 + 8 * halfOfSum(i); }
DEVICE int columnOfSum(int i) { return 8 * (i / 4) + 2 * (laneIndex() % 4) + i % 2; }

DEVICE void multiplyAdd(Sums& sums, const Operand& left, const Operand& right) {
  mma(sums.v, left.r, right.r[0], right.r[1]);
  mma(sums.v + 4, left.r, right.r[2], right.r[3]);
}

// asLeft rounds a result to be the left factor of the next product. The two layouts agree, so no lane exchanges.
DEVICE Operand asLeft(const Sums& s) {
  return {{pack(s.v[0], s.v[1]), pack(s.v[2], s.v[3]), pack(s.v[4], s.v[5]), pack(s.v[6], s.v[7])}};
}

// Tile is a bf16 matrix in panels of 64 columns. In a panel, the 16-byte piece c of row r is at place c ^ (r % 8):
// TMA's 128-byte swizzle, which also keeps ldmatrix free of bank conflicts.
template <int kRows, int kColumns>
struct alignas(1024) Tile {
  static_assert(kRows % 8 == 0 && kColumns % 64 == 0, "a tile is made of whole swizzle patterns");
  bf16 panels[kColumns / 64][kRows][64];

  DEVICE bf16* at(int row, int column) { return &panels[column >> 6][row][(column & 63) ^ ((row & 7) << 3)]; }

  // left loads the block at (row, column) as a left factor.
  DEVICE Operand left(int row, int column) {
    Operand block;
    loadMatrices(block.r, inBlock(row, column, laneIndex() % 16, laneIndex() / 16));
    return block;
  }

  // right loads it as a right factor.
  DEVICE Operand right(int row, int column) {
    Operand block;
    loadMatricesTransposed(block.r, inBlock(row, column, laneIndex() % 16, laneIndex() / 16));
    return block;
  }

  // transposedRight loads its transpose as a right factor.
  DEVICE Operand transposedRight(int row, int column) {
    Operand block;
    loadMatrices(block.r, inBlock(row, column, laneIndex() % 8 + laneIndex() / 16 * 8, laneIndex() / 8 % 2));
    return block;
  }

  // put rounds a block into the tile.
  DEVICE void put(int row, int column, const Sums& sums) {
#pragma unroll
    for (int i = 0; i < 8; i += 2) {
      *reinterpret_cast<uint32_t*>(at(row + rowOfSum(i), column + columnOfSum(i))) = pack(sums.v[i], sums.v[i + 1]);
    }
  }

 private:
  // inBlock is at(), arranged so that a lane needs four addresses for all blocks and the rest are immediates.
  DEVICE bf16* inBlock(int row, int column, int rowInBlock, int piece) {
    const int inPanel = rowInBlock * 64 + (((piece ^ (rowInBlock & 7)) << 3) ^ (column & 63));
    return &panels[column >> 6][row][0] + inPanel;
  }
};
