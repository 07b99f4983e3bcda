// Shuffles, cp.async, ldmatrix and mma.sync, as the PTX manual describes them. Lane 4g + t is in group g.
#include <ptx.cuh>
#include <vector>

namespace emulator {
namespace {

void requireAligned(const void* pointer, const char* what) {
  if (reinterpret_cast<uintptr_t>(pointer) % 16) fail(Fault::kMisaligned, what);
}

struct Exchange {
  uint64_t value, result;
  int lane;
};

struct Copy {
  void* to;
  const void* from;  // null for zeros
  int group;
};

struct Copies {
  std::vector<Copy> started;
  int committed;
  bool unpublished;
};

Copies copiesOf[1024];
int threadsWithCopies;

struct MatrixLoad {
  uint32_t* registers;
  const bf16* row;
};

template <bool kTransposed>
void loadMatricesAs(uint32_t* registers, const void* row) {
  requireAligned(row, "ldmatrix needs rows aligned to 16 bytes");
  MatrixLoad own = {registers, reinterpret_cast<const bf16*>(sharedPointer(sharedAddress(row), 16))};
  meetWarp(
      [](void* const* lanes) {
        const auto lane = [&](int i) { return static_cast<MatrixLoad*>(lanes[i]); };
        for (int m = 0; m < 4; m++) {
          bf16 matrix[8][8];
          for (int r = 0; r < 8; r++) memcpy(matrix[r], lane(8 * m + r)->row, 16);
          for (int i = 0; i < 32; i++) {
            const int g = i / 4, pair = 2 * (i % 4);
            lane(i)->registers[m] = kTransposed ? matrix[pair][g] | uint32_t{matrix[pair + 1][g]} << 16
                                                : matrix[g][pair] | uint32_t{matrix[g][pair + 1]} << 16;
          }
        }
      },
      &own);
}

struct Product {
  float* c;
  const uint32_t* a;
  uint32_t b[2];
};

void multiply(void* const* lanes) {
  using Row = float __attribute__((vector_size(32)));
  float a[16][16];
  Row b[16], sums[16];
  for (int i = 0; i < 32; i++) {
    const Product& lane = *static_cast<Product*>(lanes[i]);
    const int g = i / 4, pair = 2 * (i % 4);
    spreadLeft(a, i, lane.a);
    for (int r = 0; r < 2; r++) {
      b[pair + 8 * r][g] = asFloat(lane.b[r] << 16), b[pair + 8 * r + 1][g] = asFloat(lane.b[r] & 0xffff0000);
    }
  }
  for (int row = 0; row < 16; row++) {
    sums[row] = Row{};
    for (int k = 0; k < 16; k++) sums[row] += a[row][k] * b[k];
  }
  for (int i = 0; i < 32; i++) {
    float* c = static_cast<Product*>(lanes[i])->c;
    for (int e = 0; e < 4; e++) c[e] += sums[i / 4 + 8 * (e / 2)][2 * (i % 4) + e % 2];
  }
}

}  // namespace

void spreadLeft(float (&a)[16][16], int lane, const uint32_t* registers) {
  for (int r = 0; r < 4; r++) {
    float* to = &a[lane / 4 + 8 * (r % 2)][2 * (lane % 4) + 8 * (r / 2)];
    to[0] = asFloat(registers[r] << 16), to[1] = asFloat(registers[r] & 0xffff0000);
  }
}

uint64_t exchange(uint64_t value, int lane) {
  Exchange own = {value, 0, lane};
  meetWarp(
      [](void* const* lanes) {
        for (int i = 0; i < 32; i++) {
          Exchange& to = *static_cast<Exchange*>(lanes[i]);
          to.result = static_cast<Exchange*>(lanes[to.lane])->value;
        }
      },
      &own);
  return own.result;
}

void resetCopies() {
  for (int t = 0; t < threadsWithCopies; t++) copiesOf[t].started.clear(), copiesOf[t].unpublished = false;
  threadsWithCopies = 0;
}

bool& unpublishedCopies() { return copiesOf[threadIndex.x].unpublished; }

void waitCopies(int pending) {
  Copies& copies = copiesOf[threadIndex.x];
  auto copy = copies.started.begin();
  for (; copy != copies.started.end() && copy->group < copies.committed - pending; ++copy) {
    copy->from ? memcpy(copy->to, copy->from, 16) : memset(copy->to, 0, 16);
    copies.unpublished = true;
  }
  copies.started.erase(copies.started.begin(), copy);
}

}  // namespace emulator

// The destination holds NaN from now until the wait, since the copy may land at any time in between.
void copyAsyncOrZero(void* to, const void* from, bool present) {
  using namespace emulator;
  requireAligned(to, "cp.async needs a destination aligned to 16 bytes");
  requireAligned(from, "cp.async needs a source aligned to 16 bytes");
  memset(sharedPointer(sharedAddress(to), 16), 0xff, 16);
  Copies& copies = copiesOf[threadIndex.x];
  copies.started.push_back({to, present ? from : nullptr, copies.committed});
  threadsWithCopies = max<int>(threadsWithCopies, threadIndex.x + 1);
}

void commitCopies() { emulator::copiesOf[threadIdx.x].committed++; }

void loadMatrices(uint32_t (&r)[4], const void* row) { emulator::loadMatricesAs<false>(r, row); }
void loadMatricesTransposed(uint32_t (&r)[4], const void* row) { emulator::loadMatricesAs<true>(r, row); }

void mma(float* c, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  emulator::Product own = {c, a, {b0, b1}};
  emulator::meetWarp(emulator::multiply, &own);
}
