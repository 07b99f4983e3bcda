// Runs a block's threads as fibers. A warp keeps the processor until all its lanes are blocked, and the next is always
// the first that can run (or the last, in reverse order), which spreads warps as far apart as the barriers allow.
#include "machine.h"

#include <signal.h>
#include <sys/mman.h>

#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

// switchStacks saves the System V callee-saved registers and the stack pointer, and resumes another such frame.
// swapcontext would make a system call each time.
extern "C" void switchStacks(void** save, void* resume);
asm(".text\n"
    "switchStacks:\n"
    "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "  mov %rsp, (%rdi)\n"
    "  mov %rsi, %rsp\n"
    "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
    "  ret\n");

namespace emulator {

Index threadIndex, blockIndex, gridSize;

namespace {

constexpr int kMostWarps = 32, kPage = 4096, kSharedSpace = 256 << 10, kReservedShared = 1024;
constexpr int kStackBytes = (64 << 10) + 192;  // staggered, so that the fibers' frames do not share cache sets

struct Warp {
  uint32_t ready, arrived, atBarrier, asleep;
  WarpAction action;
  void* arguments[32];
};

struct Block {
  const Kernel* kernel;
  const void* params;
  char* shared;
  bool reverse;
  int warpCount, alive, atBarrier;
  Warp warps[kMostWarps];
  void* frames[32 * kMostWarps];
} block;

void* schedulerFrame;
sigjmp_buf escape;
thread_local bool inKernel [[gnu::tls_model("initial-exec")]];
std::string removedFile;
int removedLine;

std::map<std::string, Kernel>& kernels() {
  static std::map<std::string, Kernel> all;
  return all;
}

// guarded maps whole pages with an inaccessible one after them.
char* guarded(size_t bytes) {
  bytes = (bytes + kPage - 1) / kPage * kPage;
  char* memory =
      static_cast<char*>(mmap(nullptr, bytes + kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (memory == MAP_FAILED || mprotect(memory + bytes, kPage, PROT_NONE)) abort();
  return memory;
}

int pick(uint32_t set) { return block.reverse ? 31 - __builtin_clz(set) : __builtin_ctz(set); }

// yield resumes the next thread that can run, looking in one warp first.
void yield(void** save, int warp) {
  if (warp < 0 || !block.warps[warp].ready) {
    uint32_t runnable = 0;
    for (int w = 0; w < block.warpCount; w++) runnable |= uint32_t{block.warps[w].ready != 0} << w;
    if (!runnable) {
      if (block.alive) fail(Fault::kDeadlock, "every thread is waiting");
      return switchStacks(save, schedulerFrame);
    }
    warp = pick(runnable);
  }
  threadIndex.x = 32 * warp + pick(block.warps[warp].ready);
  if (save != &block.frames[threadIndex.x]) switchStacks(save, block.frames[threadIndex.x]);
}

Warp& ownWarp() { return block.warps[threadIndex.x / 32]; }
uint32_t ownLane() { return 1u << threadIndex.x % 32; }

// releaseBarrier counts threads that have returned as arrived, as the hardware does.
bool releaseBarrier() {
  if (block.atBarrier == 0 || block.atBarrier < block.alive) return false;
  block.atBarrier = 0;
  for (Warp& warp : block.warps) warp.ready |= warp.atBarrier, warp.atBarrier = 0;
  return true;
}

void fiberMain() {
  block.kernel->run(block.params, block.shared);
  ownWarp().ready &= ~ownLane();
  block.alive--;
  yield(&block.frames[threadIndex.x], releaseBarrier() ? -1 : threadIndex.x / 32);
}

void runBlock(const Kernel& kernel, const void* params, bool reverse) {
  static char* const stacks = guarded(size_t{32} * kMostWarps * kStackBytes);
  static char* const sharedEnd = guarded(kSharedSpace) + kSharedSpace;
  const int sharedBytes = (kernel.shape.sharedBytes + 1023) / 1024 * 1024, threads = kernel.shape.threads;
  block.kernel = &kernel, block.params = params, block.shared = sharedEnd - sharedBytes, block.reverse = reverse;
  block.warpCount = threads / 32, block.alive = threads, block.atBarrier = 0;
  memset(block.shared, 0xff, sharedBytes);
  for (int w = 0; w < kMostWarps; w++) {
    Warp& warp = block.warps[w];
    warp.ready = w < block.warpCount ? ~0u : 0, warp.arrived = warp.atBarrier = warp.asleep = 0;
  }
  for (int t = 0; t < threads; t++) {
    void** top = reinterpret_cast<void**>(stacks + size_t(t + 1) * kStackBytes);
    top[-2] = reinterpret_cast<void*>(fiberMain);
    block.frames[t] = top - 8;
  }
  resetCopies();
  resetHopper();
  yield(&schedulerFrame, -1);
}

struct sigaction previousActions[NSIG];

// onSignal turns a kernel's bad access into a fault. The alignment sanitiser traps with SIGILL. Anything else belongs
// to the Go runtime.
void onSignal(int signal, siginfo_t* info, void* context) {
  if (inKernel) fail(signal == SIGILL ? Fault::kMisaligned : Fault::kIllegalAddress, "bad memory access");
  previousActions[signal].sa_sigaction(signal, info, context);
}

bool catchSignals() {
  struct sigaction action = {};
  action.sa_sigaction = onSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGSEGV, SIGILL}) sigaction(signal, &action, &previousActions[signal]);
  return true;
}

}  // namespace

bool registerKernel(const char* name, const Kernel& kernel) { return kernels().emplace(name, kernel).second; }

const Kernel* findKernel(const char* name) {
  const auto found = kernels().find(name);
  return found == kernels().end() ? nullptr : &found->second;
}

Fault runGrid(const Kernel& kernel, int blocks, const void* params) {
  [[maybe_unused]] static const bool catching = catchSignals();
  static unsigned launches;
  const char *order = getenv("DEG_EMULATOR_ORDER"), *remove = getenv("DEG_EMULATOR_REMOVE");
  const char* colon = remove ? strchr(remove, ':') : nullptr;
  removedLine = colon ? atoi(colon + 1) : 0;
  if (colon) removedFile = std::string(remove, colon);

  if (const int fault = sigsetjmp(escape, 1)) {
    inKernel = false;
    return static_cast<Fault>(fault);
  }
  inKernel = true;
  gridSize.x = blocks;
  const bool alternate = !order || !*order, reverse = alternate ? ++launches % 2 : !strcmp(order, "reverse");
  for (int i = 0; i < blocks; i++) {
    blockIndex.x = reverse ? blocks - 1 - i : i;
    runBlock(kernel, params, reverse != (alternate && i % 2));
  }
  inKernel = false;
  return Fault::kNone;
}

void fail(Fault fault, const char* why) {
  for (const auto& [name, kernel] : kernels()) {
    if (&kernel == block.kernel)
      fprintf(stderr, "emulator: %s, block %u, thread %u: %s\n", name.c_str(), blockIndex.x, threadIndex.x, why);
  }
  siglongjmp(escape, static_cast<int>(fault));
}

bool removed(Site site) { return site.line == removedLine && removedFile == basename(site.file); }

void meetWarp(WarpAction action, void* argument) {
  Warp& warp = ownWarp();
  if (warp.arrived && warp.action != action) fail(Fault::kIllegalInstruction, "lanes meet at different instructions");
  warp.action = action, warp.arguments[threadIndex.x % 32] = argument;
  warp.arrived |= ownLane(), warp.ready &= ~ownLane();
  if (warp.arrived == ~0u) {
    if (action) action(warp.arguments);
    warp.arrived = 0, warp.ready = ~0u;
  }
  yield(&block.frames[threadIndex.x], threadIndex.x / 32);
}

void meetBlock() {
  ownWarp().atBarrier |= ownLane(), ownWarp().ready &= ~ownLane();
  block.atBarrier++;
  yield(&block.frames[threadIndex.x], releaseBarrier() ? -1 : threadIndex.x / 32);
}

void sleep() {
  ownWarp().asleep |= ownLane(), ownWarp().ready &= ~ownLane();
  yield(&block.frames[threadIndex.x], threadIndex.x / 32);
}

void wakeSleepers() {
  for (int w = 0; w < block.warpCount; w++) block.warps[w].ready |= block.warps[w].asleep, block.warps[w].asleep = 0;
}

uint32_t sharedAddress(const void* pointer) {
  const auto offset = static_cast<const char*>(pointer) - block.shared;
  if (offset < 0 || offset >= block.kernel->shape.sharedBytes) fail(Fault::kIllegalAddress, "not a shared address");
  return kReservedShared + offset;
}

char* sharedPointer(uint32_t address, int bytes) {
  const int64_t offset = int64_t{address} - kReservedShared;
  if (offset < 0 || offset + bytes > block.kernel->shape.sharedBytes)
    fail(Fault::kIllegalAddress, "past shared memory");
  return block.shared + offset;
}

}  // namespace emulator
