// Runs single instructions on known data and writes out each lane's registers, for probe.go to compare with the PTX
// manual. The emulator only encodes a reading of that manual; on a card, these say whether the reading is right.
// in is a 64x64 matrix of small integers, so every product is exact.
#include "tile.cuh"

struct Probe {
  using Params = ProbeParams;
  using Shared = Tile<16, 64>;
  static constexpr int kThreads = 32, kBlocks = 1;

  static DEVICE void run(const Params& p, Shared& tile) {
    // The last row is left out, to show that it is filled with zeros.
    for (int piece = laneIndex(); piece < 16 * 8; piece += 32) {
      copyAsyncOrZero(tile.at(piece / 8, piece % 8 * 8), p.in + 8 * piece, piece / 8 != 15);
    }
    commitCopies();
    waitCopies<0>();
    syncWarp();
    const Operand left = tile.left(0, 16), right = tile.right(0, 32);
    Sums sums = {{1.0f, 1.0f, 1.0f, 1.0f, 1.0f, 1.0f, 1.0f, 1.0f}};
    multiplyAdd(sums, left, right);

    uint32_t* out = p.out + kProbeWords * laneIndex();
    for (int i = 0; i < 4; i++) out[i] = left.r[i], out[4 + i] = right.r[i];
    for (int i = 0; i < 8; i++) out[8 + i] = asBits(sums.v[i]);
    out[16] = pack(1.0f + laneIndex() / 256.0f, -2.0f);
    out[17] = shuffleXor(laneIndex(), 5);
  }
};

KERNEL(probe, Probe)
