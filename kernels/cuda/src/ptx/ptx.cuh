// Every instruction that plain C++ cannot express, one thin wrapper each. The emulator has a header of the same
// name that does the same on the host, so kernels need no #ifdef.
#pragma once

#include "abi.h"

#define DEVICE __device__ __forceinline__

// KERNEL exports a class with Params, Shared, kThreads, kBlocks and run as a kernel.
#define KERNEL(name, ...)                                                                                              \
  using name##_class = __VA_ARGS__;                                                                                    \
  extern "C" {                                                                                                         \
  __device__ KernelShape name##_shape = {name##_class::kThreads, name##_class::kBlocks, sizeof(name##_class::Shared)}; \
  __global__ void __launch_bounds__(name##_class::kThreads, name##_class::kBlocks)                                     \
      name(const __grid_constant__ name##_class::Params params) {                                                      \
    extern __shared__ __align__(1024) unsigned char sharedBytes[];                                                     \
    name##_class::run(params, *reinterpret_cast<name##_class::Shared*>(sharedBytes));                                  \
  }                                                                                                                    \
  }

constexpr bool kHopper = __CUDA_ARCH__ == 900;
constexpr unsigned kAllLanes = 0xffffffffu;

DEVICE uint32_t sharedAddress(const void* p) { return static_cast<uint32_t>(__cvta_generic_to_shared(p)); }

// followPreviousKernel must come before a kernel's first access to global memory. Under programmatic dependent
// launch it waits for the previous kernel's results and lets the next one be scheduled; otherwise it does nothing.
DEVICE void followPreviousKernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

DEVICE void syncBlock() { __syncthreads(); }
DEVICE void syncWarp() { __syncwarp(); }

template <typename T>
DEVICE T shuffle(T value, int lane) {
  return __shfl_sync(kAllLanes, value, lane);
}

template <typename T>
DEVICE T shuffleXor(T value, int mask) {
  return __shfl_xor_sync(kAllLanes, value, mask);
}

// pack rounds two values to bf16, to nearest even.
DEVICE uint32_t pack(float low, float high) {
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

DEVICE float asFloat(uint32_t bits) { return __uint_as_float(bits); }
DEVICE uint32_t asBits(float value) { return __float_as_uint(value); }

DEVICE float fastExp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

DEVICE float fastReciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

DEVICE float fastRsqrt(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// These two are accurate to 2^-20 between -pi and pi.
DEVICE float fastSin(float x) { return __sinf(x); }
DEVICE float fastCos(float x) { return __cosf(x); }

// copyAsync starts to copy 16 bytes from global to shared memory.
DEVICE void copyAsync(void* to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(sharedAddress(to)), "l"(from) : "memory");
}

// copyAsyncOrZero writes zeros instead unless present is set.
DEVICE void copyAsyncOrZero(void* to, const void* from, bool present) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(sharedAddress(to)), "l"(from),
               "r"(present ? 16 : 0)
               : "memory");
}

DEVICE void commitCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// waitCopies returns once at most kPending of this thread's newest committed groups are unfinished.
template <int kPending>
DEVICE void waitCopies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

// loadMatrices reads four 8x8 matrices. Lane 8m + r gives the address of row r of matrix m; lane 4g + t gets
// columns 2t and 2t + 1 of row g of each.
DEVICE void loadMatrices(uint32_t (&r)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(sharedAddress(row))
               : "memory");
}

// loadMatricesTransposed gives lane 4g + t rows 2t and 2t + 1 of column g instead.
DEVICE void loadMatricesTransposed(uint32_t (&r)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(sharedAddress(row))
               : "memory");
}

// mma adds a (16x16) times b (16x8) to the four sums at c.
DEVICE void mma(float* c, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

DEVICE void initBarrier(uint64_t* barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(sharedAddress(barrier)), "r"(arrivals) : "memory");
}

// publishShared makes this thread's writes to shared memory visible to TMA and wgmma, which use the async proxy.
DEVICE void publishShared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

DEVICE void publishBarriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  publishShared();
}

DEVICE void arrive(uint64_t* barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(sharedAddress(barrier)) : "memory");
}

// arriveExpecting also holds the phase open until that many bytes of tile copies have landed.
DEVICE void arriveExpecting(uint64_t* barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(sharedAddress(barrier)), "r"(bytes)
               : "memory");
}

// waitBarrier returns once the phase of that parity is over. On a new barrier, parity 1 counts as over.
DEVICE void waitBarrier(uint64_t* barrier, int parity) {
  asm volatile(
      "{\n"
      ".reg .pred over;\n"
      "AGAIN:\n"
      "mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1;\n"
      "@over bra DONE;\n"
      "bra AGAIN;\n"
      "DONE:\n"
      "}" ::"r"(sharedAddress(barrier)),
      "r"(parity)
      : "memory");
}

// copyTile has TMA copy the map's box at (row, column) to shared memory and count its bytes on the barrier.
DEVICE void copyTile(void* to, const TensorMap* map, int row, int column, uint64_t* barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::
          "r"(sharedAddress(to)),
      "l"(map), "r"(column), "r"(row), "r"(sharedAddress(barrier))
      : "memory");
}

// A whole warpgroup calls these two. The first waits until another has given up enough registers with the second.
template <int kCount>
DEVICE void raiseRegisters() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kCount));
}

template <int kCount>
DEVICE void lowerRegisters() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kCount));
}

DEVICE void beginWgmma() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void commitWgmma() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int kPending>
DEVICE void waitWgmma() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// pinRegister stops the compiler from moving a use of a value across the wgmma instructions around it.
DEVICE void pinRegister(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }
DEVICE void pinRegister(uint32_t& pair) { asm volatile("" : "+r"(pair)::"memory"); }

// clang-format off
#define SUMS8(i) "+f"(d[i].v[0]), "+f"(d[i].v[1]), "+f"(d[i].v[2]), "+f"(d[i].v[3]), \
                 "+f"(d[i].v[4]), "+f"(d[i].v[5]), "+f"(d[i].v[6]), "+f"(d[i].v[7])
#define SUMS32(i) SUMS8(i), SUMS8(i + 1), SUMS8(i + 2), SUMS8(i + 3)
#define TEN(tens) "%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, " \
                  "%" #tens "5, %" #tens "6, %" #tens "7, %" #tens "8, %" #tens "9, "
#define FIRST30 TEN() TEN(1) TEN(2)
#define FIRST60 FIRST30 TEN(3) TEN(4) TEN(5)
#define FIRST120 FIRST60 TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11)
#define WGMMA(n, sums, descriptors, ...) \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.bf16.bf16 {" sums "}, " descriptors ", 1, 1, 1, 0, 0;" \
               : __VA_ARGS__ : "l"(a), "l"(b) : "memory")

// wgmma starts to add A (64x16) times the transpose of B (16 kBlocks x 16) to a warpgroup's sums. Warp w holds rows
// 16w to 16w + 15, in 16x16 blocks of eight values a lane that are laid out as two mma results.
template <typename Block, int kBlocks>
DEVICE void wgmma(Block (&d)[kBlocks], uint64_t a, uint64_t b) {
  if constexpr (kBlocks == 2) {
    WGMMA(32, TEN() "%10, %11, %12, %13, %14, %15", "%16, %17", SUMS8(0), SUMS8(1));
  } else if constexpr (kBlocks == 4) {
    WGMMA(64, FIRST30 "%30, %31", "%32, %33", SUMS32(0));
  } else if constexpr (kBlocks == 8) {
    WGMMA(128, FIRST60 "%60, %61, %62, %63", "%64, %65", SUMS32(0), SUMS32(4));
  } else {
    static_assert(kBlocks == 16, "wgmma is wrapped for 32, 64, 128 and 256 columns");
    WGMMA(256, FIRST120 "%120, %121, %122, %123, %124, %125, %126, %127", "%128, %129",
          SUMS32(0), SUMS32(4), SUMS32(8), SUMS32(12));
  }
}

// wgmmaFromRegisters takes each warp's 16 rows of A as mma does, and a B (16x256) whose rows are the depth.
template <typename Block>
DEVICE void wgmmaFromRegisters(Block (&d)[16], const uint32_t (&a)[4], uint64_t b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 {"
               FIRST120 "%120, %121, %122, %123, %124, %125, %126, %127}, {%128, %129, %130, %131}, %132, 1, 1, 1, 1;"
               : SUMS32(0), SUMS32(4), SUMS32(8), SUMS32(12)
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b) : "memory");
}
// clang-format on

#endif
