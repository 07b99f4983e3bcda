// What the Go side and the kernels of the backward pass agree on. A slope is the loss's derivative with respect to
// a value, and lies as that value does, in float32.
#pragma once

#include "abi.h"

// Walk is one step of a depth-first walk over the live rows, in which a row's descendants are the steps up to end.
// A row with several children saves its state at a level of a stack, from which all but the first child load it.
typedef struct {
  int32_t row, end, save, load, lastChild;
} Walk;

// Tree is the steps that grow from one child of a resident node. Its origin is as in abi.h.
typedef struct {
  int32_t first, end, origin;
} Tree;

// Path is a row's step of the walk, its node's newest key block, and the sources of the tokens before it.
typedef struct {
  int32_t step, newest, window[kWindow];
} Path;

// LogitSlope is what a listed token adds to the slope of its logit.
typedef struct {
  int32_t token, tableRow;
  float slope;
} LogitSlope;

// ReadSlopes divides the LogitSlopes of one of readRows: first those of Likelihoods, which sum to total, then the rest.
typedef struct {
  int32_t first, among, end;
  float total;
} ReadSlopes;

// DeltaToken is one value head of one row. See backward_delta.cu.
typedef struct __attribute__((aligned(16))) {
  float q[kDeltaHead], k[kDeltaHead], v[kDeltaHead], miss[kDeltaHead], out[kDeltaHead];
  float slopes[3][kDeltaHead];
  float decay, beta, decaySlope, unused;
} DeltaToken;

enum { kSweptLines = 32 };  // of a state, in one block

typedef struct {
  POINTER(float) out;
  int32_t count;
} ClearParams;

typedef struct {
  POINTER(const bf16) in;
  POINTER(bf16) out;
  int32_t inColumns, outRows, outColumns;
  int32_t inOrder[32], outOrder[32];  // where each of 32 rows is stored
} TransposeParams;

typedef struct {
  POINTER(const PassIndex) pass;
  POINTER(const List) rows;  // as in StageParams, with scatter in place of gather
  POINTER(const float) normedSlopes;
  POINTER(const void) in;
  POINTER(float) inSlopes;
  POINTER(const float) scale;  // null for no norm
  int32_t scatter, width, normedPitch, inPitch, inWide;
  float eps;
} UnstageParams;

typedef struct {
  POINTER(const float) factors;  // 16 gates alternate with their 16 ups
  POINTER(const float) outSlopes;
  POINTER(bf16) factorSlopes;
  int32_t count;  // of outSlopes
} GateParams;

typedef struct {
  POINTER(const float) left;  // [row][kRank]
  POINTER(const bf16) right;
  POINTER(float) out;  // [kRank][width]
  int32_t rows, width, rightPitch;
} OuterParams;

typedef struct {
  ReadParams forward;
  POINTER(const ReadSlopes) reads;
  POINTER(const LogitSlope) listed;
  POINTER(bf16) logitSlopes;  // of the jobs from firstJob on
  POINTER(float) normedSlopes;
  int32_t rows, slopePitch;  // of logitSlopes
} ReadSlopeParams;

typedef struct {
  AttentionParams forward;
  POINTER(const Path) paths;
  POINTER(const Walk) walk;
  POINTER(float) outSlopes;
  POINTER(float) inSlopes;
  POINTER(float) summaries;  // [row][head][2]
} AttentionSlopeParams;

typedef struct {
  DeltaParams forward;
  POINTER(const Path) paths;
  POINTER(const Walk) walk;
  POINTER(const Tree) trees;
  POINTER(const float) outSlopes;
  POINTER(float) inSlopes;
  POINTER(DeltaToken) tokens;
  POINTER(float) stacks;  // [block][level][kSweptLines * kDeltaHead]
  int32_t treeCount, levels;
} DeltaSlopeParams;
