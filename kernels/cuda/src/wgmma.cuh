// How wgmma is pointed at a Tile.
#pragma once

#include "tile.cuh"

// describe gives the matrix descriptor of the 16 columns that start at a row that is a multiple of 8: the address in
// bits 0-13 and the distance between groups of 8 rows in bits 32-45, both in units of 16 bytes, and the 128-byte
// swizzle in bits 62-63. The hardware applies the swizzle to the final address, so a column is a plain offset. The
// leading offset in bits 16-29 is unused under a swizzle.
template <int kRows>
DEVICE uint64_t describe(Tile<kRows, 64>& tile, int row, int column) {
  const uint32_t address = (sharedAddress(&tile.panels[0][row][0]) & 0x3ffff) / 16 + column / 8;
  return address | uint64_t{1} << 16 | uint64_t{1024 / 16} << 32 | uint64_t{1} << 62;
}

template <int kBlocks>
DEVICE void pinSums(Sums (&blocks)[kBlocks]) {
#pragma unroll
  for (int i = 0; i < 8 * kBlocks; i++) pinRegister(blocks[i / 8].v[i % 8]);
}
