// What one shard does of a Scatter. Its thread fills in the results, and the batches' own thread
// reads them once `finished` is set.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>
#include <vector>

#include "node/command/batch/batch.h"
#include "node/engine/commit_marks.h"
#include "node/resp/reply.h"

namespace holdfast {

// A whole request, or one key of a request that spans shards. It repeats its step, so that the
// shard's thread need not load the steps of other shards.
struct Share {
  Share(const Batch::Step& whole, const std::string_view* all_words, uint32_t index, uint32_t at,
        const Key& its_key)
      : command(whole.command),
        words(all_words + whole.first_word),
        word_count(whole.word_count),
        step(index),
        key_at(at),
        key(its_key) {}

  const Command* command;
  const std::string_view* words;
  uint32_t word_count;
  uint32_t step;
  uint32_t key_at;  // 0 for the whole request.
  Key key;
};

// One batch's shares of a part, and what came of them.
struct Section {
  Batch* batch = nullptr;
  size_t end = 0;       // In the part's shares.
  size_t runnable = 0;  // Steps of the batch. Each of its sections that runs finds the same number.
  size_t nested = 0;    // See Runner::TakeNestedCount.
  Hold hold;
  int64_t ns_per_share = 0;  // The mean.
  bool timed = false;
  bool overflowed = false;
};

struct alignas(64) ScatterPart {
  std::vector<Share> shares;
  std::vector<Section> sections;
  // Where each share's reply starts, and where the last one ends.
  std::vector<Reply::Mark> marks;
  Reply reply;
  std::atomic<bool> finished = false;
  // For gathering: how many sections belong to the present batch or to those before it, and where
  // its next share is.
  size_t sections_reached = 0;
  size_t next_share = 0;
};

}  // namespace holdfast
