// out = softmax(Q Kᵀ) V over each token's path, times the gate's sigmoid, with an online softmax.
//
// A block takes one QueryTile and one key-value head. Its 64 rows are the tile's tokens times the query heads that
// share that head, 16 to a warp, and may come from many branches. Each token meets its own key blocks from the
// newest to the root: first its branch's, then the trunk's, which the whole tile reads at once where they are stored.
// A key's place in its block follows from the path alone, and a block that a row does not see leaves it unchanged.
#pragma once

#include "tile.cuh"

// Products multiplies queries by keys and weights by values.
template <int kSize, typename Products>
struct Attention {
  using Params = AttentionParams;
  static constexpr int kThreads = 128, kBlocks = kSize == 256 ? 2 : 3;
  static constexpr int kPieces = kSize / 8;  // 16-byte pieces in a head

  struct Shared {
    Tile<kQueryTile, kSize> queries;
    Tile<kKeyBlock, kSize> keys[2], values[2];
  };

  // Visit is a key block within a segment. Lane j holds the slot of key j. A count of zero ends the walk.
  struct Visit {
    int segment, stop, first, end, previous, position, count, slot;
  };

  // Rows is a lane's part of the running softmax of two rows, 8 apart.
  struct Rows {
    int token[2], position[2];
    float peak[2], total[2];
    Sums out[kSize / 16];
  };

  static DEVICE Visit after(Visit visit, const Segment* segments, int endSegment, const KeyBlock* blocks) {
    int index = visit.previous;
    if (index == visit.stop) {
      if (visit.segment + 1 == endSegment) {
        visit.count = 0;
        return visit;
      }
      const Segment segment = segments[++visit.segment];
      index = segment.newest, visit.stop = segment.stop, visit.first = segment.first, visit.end = segment.end;
    }
    const KeyBlock& block = blocks[index];
    visit.previous = block.previous, visit.position = block.position, visit.count = block.count;
    visit.slot = block.slots[laneIndex()];
    return visit;
  }

  // fetch zero-fills missing keys, since a weight of zero would not cancel a stale NaN.
  static DEVICE void fetch(const Params& p, Shared& shared, int stage, const Visit& visit, int kvHead) {
#pragma unroll
    for (int i = 0; i < 8 * kPieces; i += 32) {
      const int key = 8 * warpIndex() + (i + laneIndex()) / kPieces, column = laneIndex() % kPieces * 8;
      const int slot = shuffle(visit.slot, key);
      const int64_t offset = static_cast<int64_t>(max(slot, 0)) * (p.kvHeads * kSize) + (kvHead * kSize + column);
      copyAsyncOrZero(shared.keys[stage].at(key, column), p.keys + offset, slot != kNone);
      copyAsyncOrZero(shared.values[stage].at(key, column), p.values + offset, slot != kNone);
    }
    commitCopies();
  }

  static DEVICE void attend(Rows& rows, const Params& p, Shared& shared, int stage, const Visit& visit) {
    Sums scores[kKeyBlock / 16] = {};
    Products::score(scores, shared.queries, shared.keys[stage]);

    int visible[2];
    float peak[2], shrink[2];
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const bool member = rows.token[half] >= visit.first && rows.token[half] < visit.end;
      visible[half] = member ? min(visit.count, rows.position[half] - visit.position + 1) : 0;
      peak[half] = rows.peak[half];
    }
#pragma unroll
    for (int i = 0; i < kKeyBlock / 2; i++) {
      float& score = scores[i / 8].v[i % 8];
      score = i / 8 * 16 + columnOfSum(i % 8) < visible[halfOfSum(i)] ? score * p.scoreScale : -INFINITY;
      peak[halfOfSum(i)] = fmaxf(peak[halfOfSum(i)], score);
    }
#pragma unroll
    for (int half = 0; half < 2; half++) {
      peak[half] = maxLanes<4>(peak[half]);
      shrink[half] = peak[half] == rows.peak[half] ? 1.0f : fastExp2(rows.peak[half] - peak[half]);
      rows.peak[half] = peak[half];
      rows.total[half] *= shrink[half];
    }
#pragma unroll
    for (int i = 0; i < kKeyBlock / 2; i++) {
      float& score = scores[i / 8].v[i % 8];
      score = fastExp2(score - peak[halfOfSum(i)]);
      rows.total[halfOfSum(i)] += score;
    }
    if (shrink[0] != 1.0f || shrink[1] != 1.0f) {
#pragma unroll
      for (int i = 0; i < kSize / 2; i++) rows.out[i / 8].v[i % 8] *= shrink[halfOfSum(i)];
    }

    static_assert(kKeyBlock == 32, "a key block is two factors of 16");
    Operand weights[] = {asLeft(scores[0]), asLeft(scores[1])};
    Products::mix(rows.out, weights, shared.values[stage]);
  }

  // finish passes the result through the warp's own query rows, to store it in 16-byte pieces.
  static DEVICE void finish(Rows& rows, const Params& p, Shared& shared, const QueryTile& tile, int kvHead) {
    const int group = p.heads / p.kvHeads;
    const float factors[2] = {fastReciprocal(sumLanes<4>(rows.total[0])), fastReciprocal(sumLanes<4>(rows.total[1]))};
#pragma unroll
    for (int j = 0; j < kSize / 16; j++) {
#pragma unroll
      for (int i = 0; i < 8; i++) rows.out[j].v[i] *= factors[halfOfSum(i)];
      shared.queries.put(16 * warpIndex(), 16 * j, rows.out[j]);
    }
    syncWarp();

    // All gates are loaded before the first store, which the compiler must assume could change them.
    constexpr int kRounds = kPieces / 2;
    const int column = laneIndex() % kPieces * 8;
    const auto rowInTile = [](int round) { return 16 * warpIndex() + (32 * round + laneIndex()) / kPieces; };
    Narrow<8> gates[kRounds] = {};
#pragma unroll
    for (int round = 0; round < kRounds; round++) {
      const int token = rowInTile(round) / group, head = kvHead * group + rowInTile(round) % group;
      if (p.gated && token < tile.tokens) {
        gates[round] = loadNarrow<8>(rowOf(p.in, tile.row + token, p.inPitch) + (2 * head + 1) * kSize + column);
      }
    }
#pragma unroll
    for (int round = 0; round < kRounds; round++) {
      const int token = rowInTile(round) / group, head = kvHead * group + rowInTile(round) % group;
      if (token >= tile.tokens) continue;
      float values[8];
      load(values, shared.queries.at(rowInTile(round), column));
      if (p.gated) {
#pragma unroll
        for (int i = 0; i < 8; i++) values[i] *= sigmoid(gates[round][i]);
      }
      store(rowOf(p.out, tile.row + token, p.outPitch) + head * kSize + column, values);
    }
  }

  static DEVICE void runTile(const Params& p, Shared& shared, const QueryTile tile, int kvHead, int& stage) {
    const Segment* segments = itemsOf<Segment>(p.pass, p.pass->segments);
    const KeyBlock* blocks = itemsOf<KeyBlock>(p.pass, p.pass->keyBlocks);
    const int group = p.heads / p.kvHeads, endSegment = tile.segment + tile.segments;

#pragma unroll 4
    for (int i = laneIndex(); i < 16 * kPieces; i += 32) {
      const int row = 16 * warpIndex() + i / kPieces, column = i % kPieces * 8, token = row / group;
      const bf16* query = rowOf(p.queries, tile.row + min(token, tile.tokens - 1), p.heads * kSize);
      copyAsync(shared.queries.at(row, column), query + (kvHead * group + row % group) * kSize + column);
    }
    Visit now = after({tile.segment - 1, kNone, 0, 0, kNone, 0, 0, 0}, segments, endSegment, blocks);
    fetch(p, shared, stage, now, kvHead);
    Visit next = after(now, segments, endSegment, blocks);

    Rows rows = {};
#pragma unroll
    for (int half = 0; half < 2; half++) {
      rows.token[half] = (16 * warpIndex() + rowOfSum(2 * half)) / group;
      rows.position[half] =
          itemsOf<int32_t>(p.pass, p.pass->positions)[tile.row + min(rows.token[half], tile.tokens - 1)];
      rows.peak[half] = -1e30f;  // finite, so that a row with no key yet subtracts no infinities
    }
    const int firstToken = 16 * warpIndex() / group, lastToken = (16 * warpIndex() + 15) / group;

    // Keys are fetched one block ahead, and the list of their slots two.
#pragma unroll 1
    for (; now.count > 0; stage ^= 1) {
      waitCopies<0>();
      Products::afterCopies();
      syncBlock();
      Visit later = next;
      if (next.count > 0) {
        fetch(p, shared, stage ^ 1, next, kvHead);
        later = after(next, segments, endSegment, blocks);
      }
      if (!Products::kWarpsAlone || (firstToken < now.end && lastToken >= now.first))
        attend(rows, p, shared, stage, now);
      now = next, next = later;
    }
    Products::afterLastBlock();
    finish(rows, p, shared, tile, kvHead);
  }

  static DEVICE void run(const Params& p, Shared& shared) {
    followPreviousKernel();
    int stage = 0;  // carries over, so that a tile's first keys go where no warp still reads the last one's
    for (int task = blockIdx.x; task < p.pass->queryTiles.count * p.kvHeads; task += gridDim.x) {
      runTile(p, shared, itemsOf<QueryTile>(p.pass, p.pass->queryTiles)[task / p.kvHeads], task % p.kvHeads, stage);
      syncWarp();
    }
  }
};
