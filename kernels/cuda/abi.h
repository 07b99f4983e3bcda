// What the Go side and the kernels agree on: work lists and launch parameters. Both compile this file.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
#define POINTER(T) T*
#else
#define POINTER(T) uint64_t
#endif

typedef uint16_t bf16;

enum {
  kNone = -1,
  kCell = 64,         // tokens in a DeltaNet chunk
  kWindow = 3,        // earlier tokens that the convolution reads
  kDeltaHead = 128,   // DeltaNet's head size
  kKeyBlock = 32,     // keys that attention takes in one step
  kQueryTile = 64,    // (token, head) pairs in one attention block
  kColumnGroup = 32,  // columns that share one sum of squares; see epilogue.cuh
  kLogitSegment = 4096,
  kPreparedBytes = 41 * 1024,
  kRank = 16,  // of an adapter's term
  kAdaptedRows = 16,
  kAdaptedColumns = 512,
};

// KernelShape is exported beside each kernel, as NAME_shape.
typedef struct {
  int32_t threads, blocksPerProcessor, sharedBytes;
} KernelShape;

// List is an array inside the upload, at a byte offset from its PassIndex.
typedef struct {
  int32_t offset, count;
} List;

// PassIndex opens a pass's upload.
typedef struct {
  List tableRows, positions, slots;                     // int32 per row
  List queryTiles, segments, keyBlocks;                 // attention
  List chunks, chains, trunks, trunkSteps, keeps;       // DeltaNet
  List readRows, listed, questions, vocabulary, masks;  // readout
  List adapted, tapped;                                 // tuned models
} PassIndex;

// KeyBlock is a run of a path's keys, linked to the run before it.
typedef struct {
  int32_t previous, position, count, unused;
  int32_t slots[kKeyBlock];  // kNone from count on
} KeyBlock;

// Segment has the tokens [first, end) of a tile attend to the key blocks from newest back to, but without, stop.
typedef struct {
  int32_t newest, stop, first, end;
} Segment;

// QueryTile is a run of rows and the segments that they attend to.
typedef struct {
  int32_t row, tokens, segment, segments;
} QueryTile;

// A source is a row of the pass if it is 0 or more, zeros if kNone, and otherwise kept row -2 - source.
// An origin is likewise a stored state, the zero state, or checkpoint -2 - origin.

// Chunk is a path through one cell of the grid. It writes the output of its tokens from firstOwned on.
typedef struct {
  int32_t parent, len, firstOwned, state;
  int32_t sources[kWindow + kCell];
} Chunk;

// Chain is the depth chunks that lead to last, starting from origin. It only replays those before the last owned.
typedef struct {
  int32_t last, depth, owned, origin;
} Chain;

// Trunk is a run of trunk steps. A step with checkpoint set leaves its state in the checkpoint of its own index.
typedef struct {
  int32_t first, steps, origin;
} Trunk;

typedef struct {
  int32_t chunk, checkpoint;
} TrunkStep;

// Keep copies a source to a kept row: a trace, or a row of a state's convolution window.
typedef struct {
  int32_t source, kept;
} Keep;

// Listed asks for the logit of a row of the table after one of readRows.
typedef struct {
  int32_t readRow, tableRow;
} Listed;

enum { kAmong, kLikelihood, kSample };

// Question is a Read. Unless it is kAmong, readRow also indexes the vocabulary list.
typedef struct {
  int32_t kind, first, count, readRow;
} Question;

// VocabularyJob reduces all logits of a row: to their log-sum-exp if mask is kNone, else to a sample.
typedef struct {
  uint64_t seed;
  int32_t mask;
  float temperature;
} VocabularyJob;

// Partial is a job's result over one segment of the vocabulary.
typedef struct {
  float best, sum;
  int32_t token;
} Partial;

typedef struct {
  POINTER(const PassIndex) pass;
  POINTER(const List) rows;  // the rows to copy: all that the list counts, and if gather is set, those that it holds
  POINTER(const void) in;
  POINTER(void) out;
  POINTER(const float) scale;  // null for no norm
  int32_t gather, width, inPitch, outPitch, inWide, outWide;
  float eps;
} StageParams;

enum { kStoreNarrow, kStoreWide, kResidual, kSwiGLU };

typedef struct {
  POINTER(const List) liveRows;  // null if all of rows are live
  POINTER(const bf16) in;
  POINTER(const bf16) weights;
  POINTER(void) out;
  POINTER(const float) inSquares;  // set if in still lacks its norm's division
  POINTER(const float) nextScale;  // set if a residual also stages the next product's input
  POINTER(bf16) nextIn;
  POINTER(float) nextSquares;
  int32_t rows, depth, columns;  // columns counts weight rows, without padding
  int32_t outPitch, epilogue;
  float eps;
} GemmParams;

// AdaptedRows is a run of up to kAdaptedRows rows that have one adapter, counted from 1.
typedef struct {
  int32_t row, count, adapter;
} AdaptedRows;

typedef struct {
  POINTER(const PassIndex) pass;
  POINTER(const uint64_t) terms;  // each adapter's address, or 0
  POINTER(float) inner;           // [row][kRank], or null
  GemmParams product;             // the one that the terms are added to
  int32_t adapters;
} AdaptParams;

// TensorMap is a CUtensorMap.
typedef struct __attribute__((aligned(64))) {
  uint64_t opaque[16];
} TensorMap;

typedef struct {
  TensorMap in, weights;
  GemmParams gemm;
} HopperGemmParams;

typedef struct {
  POINTER(const PassIndex) pass;
  POINTER(const bf16) in;
  POINTER(bf16) out;
  POINTER(bf16) queries;  // [row][head][size], normalised and turned
  POINTER(bf16) keys;     // [slot][kvHead][size]
  POINTER(bf16) values;
  POINTER(const float) queryScale;
  POINTER(const float) keyScale;
  POINTER(const uint64_t) turns;  // per frequency, in 2^-64 turns a position
  int32_t inPitch, outPitch, heads, kvHeads, rotated, gated;
  float queryEps, keyEps, scoreScale;  // scoreScale includes log2(e)
} AttentionParams;

typedef struct {
  POINTER(const PassIndex) pass;
  POINTER(const bf16) in;
  POINTER(bf16) out;
  POINTER(bf16) kept;  // rows like in's
  POINTER(float) states;
  POINTER(float) checkpoints;
  POINTER(float) carried;  // one head's state for each block
  POINTER(void) prepared;
  POINTER(const float) conv;
  POINTER(const float) decayRate;  // exp(ALog) log2(e)
  POINTER(const float) dtBias;
  POINTER(const float) scale;
  int32_t inPitch, outPitch, keyHeads, valueHeads;
  float eps, l2Eps;
} DeltaParams;

typedef struct {
  POINTER(const PassIndex) pass;
  POINTER(const bf16) in;  // readRows, normalised
  POINTER(const bf16) table;
  POINTER(const float) logits;  // of the jobs from firstJob on
  POINTER(Partial) partials;
  POINTER(float) scores;
  POINTER(int32_t) sampled;
  int32_t width, vocabulary, logitPitch, segments, firstJob;
} ReadParams;

enum { kProbeWords = 64 };  // of out, for each thread

typedef struct {
  POINTER(const bf16) in;
  POINTER(uint32_t) out;
} ProbeParams;

typedef struct {
  TensorMap in;
  POINTER(uint32_t) out;
} HopperProbeParams;
