// How wgmma is pointed at a Tile.
#pragma once

#include "tile.cuh"

// A matrix descriptor has the address in bits 0-13, the leading offset in bits 16-29 and the distance between groups
// of 8 rows in bits 32-45, all in units of 16 bytes, and the 128-byte swizzle in bits 62-63. The hardware applies the
// swizzle to the final address, so a place in a tile is a plain offset.
template <int kRows, int kColumns>
DEVICE uint64_t descriptor(Tile<kRows, kColumns>& tile, int bytesIn, int leadingBytes) {
  const uint32_t low = (sharedAddress(&tile) & 0x3ffff) / 16 + (bytesIn / 16 + (leadingBytes / 16 << 16));
  return low | uint64_t{1024 / 16} << 32 | uint64_t{1} << 62;
}

// describe names 16 columns, as the depth, from a row that is a multiple of 8. The leading offset is unused.
template <int kRows, int kColumns>
DEVICE uint64_t describe(Tile<kRows, kColumns>& tile, int row, int column) {
  return descriptor(tile, (column / 64 * kRows + row) * 128 + column % 64 * 2, 16);
}

// describeRows names 16 rows, as the depth, with all their columns. The leading offset leads from panel to panel.
template <int kRows, int kColumns>
DEVICE uint64_t describeRows(Tile<kRows, kColumns>& tile, int row) {
  return descriptor(tile, row * 128, kRows * 128);
}

template <int kBlocks>
DEVICE void pinSums(Sums (&blocks)[kBlocks]) {
#pragma unroll
  for (int i = 0; i < 8 * kBlocks; i++) pinRegister(blocks[i / 8].v[i % 8]);
}
