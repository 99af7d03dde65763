#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "node/command/command.h"
#include "node/resp/reply.h"
#include "node/command/batch/batch.h"
#include "node/engine/commit_marks.h"
#include "node/engine/scheduler.h"
#include "storage/effects/key.h"

namespace holdfast {

class Convoys;

// Batches of one thread that span shards, scattered as one job. Each shard is taken once for all of
// them, and runs its share of each in their order. Only its worker's thread may call it.
class Convoy final : private Job {
 public:
  Convoy(Convoys& owner, ShardWorker& worker);

  // Returns whether another may follow it.
  bool Add(Batch& batch);
  void Submit();
  // Whether some batch can do without one of its shards.
  bool mixed() const { return mixed_; }
  // Ends the batches whose own shards have run their parts, without waiting for the others.
  void DeliverFinished();
  // Makes it empty. False if it has grown too big to be worth keeping.
  bool Reset();

 private:
  // What one shard does of a batch: whole requests, and single keys of those that span shards. It
  // repeats its step, so that the shard's thread need not load the steps of other shards.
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
  struct Leg {
    Batch* batch = nullptr;
    size_t end = 0;       // In the part's shares.
    size_t runnable = 0;  // Steps of the batch. Each of its legs finds the same number.
    Hold hold;
    int64_t ns_per_share = 0;  // The mean.
    bool timed = false;
    bool overflowed = false;
  };

  struct alignas(64) Part {
    std::vector<Share> shares;
    std::vector<Leg> legs;
    // Where each share's reply starts, and where the last one ends.
    std::vector<Reply::Mark> marks;
    Reply reply;
    std::atomic<bool> finished = false;
    size_t next_leg = 0;  // These two are for gathering.
    size_t next_share = 0;
  };

  struct Member {
    Batch* batch = nullptr;  // Null once it is delivered.
    ShardSet shards;
    size_t first_share = 0;  // In share_shards_.
  };

  class Lookahead;

  void Run(Work& work) override;
  void RunLeg(Work& work, Part& part, Leg& leg, Lookahead& lookahead);
  void Done(ShardWorker& worker) override;

  // In convoy_replies.cc.
  void Deliver(const ShardSet& finished);
  void Gather(Batch& batch, const uint8_t* next_shard);
  void GatherSeveral(Batch& batch, const Batch::Step& step, const uint8_t*& next_shard);

  // Apart from the countdown in Job, which each part changes while the others read these.
  alignas(64) Convoys& owner_;
  Node& node_;
  std::vector<Part> parts_;
  std::vector<uint8_t> share_shards_;  // In the order of the requests.
  std::vector<Member> members_;
  int slow_steps_ = 0;
  bool mixed_ = false;
  bool all_brief_ = true;
  bool all_on_strings_ = true;
};

}  // namespace holdfast
