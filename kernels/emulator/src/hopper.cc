// mbarrier, TMA and wgmma, as the PTX manual describes them. A tile lands only when a thread waits on its barrier,
// and a wgmma reads shared memory and writes its sums only when its group is waited for.
#include <map>
#include <ptx.cuh>
#include <vector>

namespace emulator {
namespace {

constexpr int kRowBytes = 128;

// swizzled applies the 128-byte swizzle: address bits 7-9 flip bits 4-6.
uint32_t swizzled(uint32_t address) { return address ^ (address >> 3 & 0x70); }

struct TileCopy {
  uint32_t to;
  Tensor tensor;
  int row, column;

  int bytes() const { return tensor.boxRows * kRowBytes; }

  void land() const {
    for (uint32_t r = 0; r < tensor.boxRows; r++) {
      for (int piece = 0; piece < 8; piece++) {
        char* into = sharedPointer(swizzled(to + r * kRowBytes + 16 * piece), 16);
        const uint64_t sourceRow = row + r, sourceColumn = column + 8 * piece;
        const bool inside = sourceRow < tensor.rows && sourceColumn < tensor.columns;
        inside ? memcpy(into, tensor.base + sourceRow * tensor.pitchBytes + 2 * sourceColumn, 16) : memset(into, 0, 16);
      }
    }
  }
};

struct Barrier {
  int arrivals, missing, bytes, parity;
  bool published;
  std::vector<TileCopy> copies;

  void endPhaseIfDone() {
    if (missing == 0 && bytes == 0) parity ^= 1, missing = arrivals;
    wakeSleepers();
  }
};

std::map<const uint64_t*, Barrier> barriers;

Barrier& barrierAt(const uint64_t* address) {
  const auto found = barriers.find(address);
  if (found == barriers.end()) fail(Fault::kIllegalInstruction, "the mbarrier is not initialised");
  return found->second;
}

struct Multiplication {
  float* sums;
  int columns, group;
  const uint32_t* registers;  // if set, these hold A, and the rows of B are the depth
  uint64_t a, b;
};

struct Multiplications {
  std::vector<Multiplication> started;
  int committed, pending;
  bool fenced;
};

std::map<unsigned, Multiplications> multiplicationsOf;

// Matrix is a descriptor's fields, in bytes.
struct Matrix {
  uint32_t start, leading, stride;

  explicit Matrix(uint64_t descriptor)
      : start((descriptor & 0x3fff) << 4),
        leading((descriptor >> 16 & 0x3fff) << 4),
        stride((descriptor >> 32 & 0x3fff) << 4) {
    if (descriptor >> 62 != 1 || (descriptor >> 49 & 7))
      fail(Fault::kIllegalInstruction, "only the plain 128-byte swizzle is emulated");
  }

  // read gives the first count values of a row. Both of the manual's canonical layouts, K-major and MN-major, put
  // groups of 8 rows a stride apart, and only the second has rows long enough to need the leading offset.
  void read(float* to, int step, int row, int count) const {
    for (int column = 0; column < count; column += 8) {
      const uint32_t address = start + row / 8 * stride + row % 8 * kRowBytes + column / 64 * leading + column % 64 * 2;
      const bf16* values = reinterpret_cast<const bf16*>(sharedPointer(swizzled(address), 16));
      for (int i = 0; i < 8; i++) to[(column + i) * step] = asFloat(uint32_t{values[i]} << 16);
    }
  }
};

void finishMultiplications(void* const* arguments) {
  const auto lane = [&](int i) -> Multiplications& { return *static_cast<Multiplications*>(arguments[i]); };
  const Multiplications& first = lane(0);
  size_t done = 0;
  for (; done < first.started.size() && first.started[done].group < first.committed - first.pending; done++) {
    const Multiplication& m = first.started[done];
    static float a[16][16], b[16][256], sums[16][256];
    if (m.registers) {
      for (int i = 0; i < 32; i++) spreadLeft(a, i, lane(i).started.at(done).registers);
      for (int k = 0; k < 16; k++) Matrix(m.b).read(b[k], 1, k, m.columns);
    } else {
      for (int row = 0; row < 16; row++) Matrix(m.a).read(a[row], 1, threadIndex.x / 32 % 4 * 16 + row, 16);
      for (int column = 0; column < m.columns; column++) Matrix(m.b).read(&b[0][column], 256, column, 16);
    }
    for (int row = 0; row < 16; row++) {
      std::fill_n(sums[row], m.columns, 0.0f);
      for (int k = 0; k < 16; k++) {
        for (int column = 0; column < m.columns; column++) sums[row][column] += a[row][k] * b[k][column];
      }
    }
    for (int i = 0; i < 32; i++) {
      const Multiplication& own = lane(i).started.at(done);
      if (own.a != m.a || own.b != m.b) fail(Fault::kIllegalInstruction, "lanes disagree on a wgmma descriptor");
      for (int e = 0; e < m.columns / 2; e++)
        own.sums[e] += sums[i / 4 + 8 * (e / 2 % 2)][8 * (e / 4) + 2 * (i % 4) + e % 2];
    }
  }
  for (int i = 0; i < 32; i++) lane(i).started.erase(lane(i).started.begin(), lane(i).started.begin() + done);
}

}  // namespace

void resetHopper() {
  barriers.clear();
  multiplicationsOf.clear();
}

void wgmma(float* sums, int columns, const uint32_t* registers, uint64_t a, uint64_t b) {
  Multiplications& own = multiplicationsOf[threadIndex.x];
  if (!own.fenced) fail(Fault::kIllegalInstruction, "wgmma.fence must come before the first wgmma");
  if (unpublishedCopies()) fail(Fault::kIllegalInstruction, "a proxy fence must come between cp.async and wgmma");
  own.started.push_back({sums, columns, own.committed, registers, a, b});
}

void waitWgmma(int pending) {
  Multiplications& own = multiplicationsOf[threadIndex.x];
  own.pending = pending;
  if (pending == 0) own.fenced = false;
  meetWarp(finishMultiplications, &own);
}

}  // namespace emulator

using namespace emulator;

void beginWgmma() { multiplicationsOf[threadIndex.x].fenced = true; }
void commitWgmma() { multiplicationsOf[threadIndex.x].committed++; }

void initBarrier(uint64_t* barrier, int arrivals) {
  sharedPointer(sharedAddress(barrier), sizeof *barrier);
  barriers[barrier] = {arrivals, arrivals, 0, 0, false, {}};
}

void publishShared(Site site) {
  if (!removed(site)) unpublishedCopies() = false;
}

void publishBarriers(Site site) {
  if (removed(site)) return;
  for (auto& [address, barrier] : barriers) barrier.published = true;
}

void arriveExpecting(uint64_t* address, int bytes) {
  Barrier& barrier = barrierAt(address);
  if (barrier.missing == 0) fail(Fault::kIllegalInstruction, "too many arrivals at an mbarrier");
  barrier.bytes += bytes, barrier.missing--;
  barrier.endPhaseIfDone();
}

void waitBarrier(uint64_t* address, int parity, Site site) {
  if (removed(site)) return;
  for (Barrier& barrier = barrierAt(address); barrier.parity == parity;) {
    if (barrier.copies.empty()) {
      emulator::sleep();
      continue;
    }
    const TileCopy copy = barrier.copies.front();
    barrier.copies.erase(barrier.copies.begin());
    copy.land();
    barrier.bytes -= copy.bytes();
    barrier.endPhaseIfDone();
  }
}

void copyTile(void* to, const TensorMap* map, int row, int column, uint64_t* address) {
  TileCopy copy = {sharedAddress(to), {}, row, column};
  memcpy(&copy.tensor, map, sizeof copy.tensor);
  if (copy.to % 1024) fail(Fault::kMisaligned, "a swizzled tile must be aligned to 1,024 bytes");
  Barrier& barrier = barrierAt(address);
  if (!barrier.published) fail(Fault::kIllegalInstruction, "no proxy fence followed the mbarrier's initialisation");
  memset(sharedPointer(copy.to, copy.bytes()), 0xff, copy.bytes());
  barrier.copies.push_back(copy);
  wakeSleepers();
}
