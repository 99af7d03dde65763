// Convoy: dividing batches among shards, and running a shard's part.
#include "node/command/batch/scatter.h"

#include <array>

#include "base/clock.h"
#include "node/command/client.h"
#include "node/engine/engine.h"
#include "node/command/batch/scatter_queue.h"
#include "node/command/batch/prefetch.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

namespace holdfast {
namespace {

// So that the shards need not wait for a long round, nor other work for a long convoy.
constexpr size_t kMaxBatches = 64;
constexpr size_t kFullShares = 2048;
constexpr int kMaxSlowSteps = 512;
// It is cheaper to move a shard's few busy cache lines to another core than this many requests and
// their replies. Beyond the second figure, running the parts in parallel is worth more.
constexpr size_t kLeastSharesAtHome = 64;
constexpr size_t kMostSharesAtHome = 2048;
constexpr size_t kKeptShares = 8192;
constexpr size_t kKeptReplyBytes = size_t{256} << 10;  // By all the parts.
// Parts that run side by side do not see what the others add until that is reported.
constexpr int64_t kUnreportedBytes = int64_t{64} << 10;

}  // namespace

// Starts to load what a part's shares need, in bursts, some way ahead of the one that runs.
class Convoy::Lookahead {
 public:
  Lookahead(Work& work, Part& part, bool on_strings)
      : work_(work),
        keyspace_(work.node().shard(*work.held().begin()).keyspace()),
        shares_(part.shares),
        on_strings_(on_strings) {
    LoadRequests(0);
    if (!on_strings_) return;
    LoadSlots(0);
    LoadSlots(kBurst);
    LoadEntries(0);
  }

  // For each share in turn.
  void Before(size_t index) {
    if (index % kBurst != 0) return;
    LoadRequests(index + kBurst);
    if (on_strings_) {
      // The entry is all there is to a short string, so its loading can overlap the work.
      LoadSlots(index + 2 * kBurst);
      LoadEntries(index + kBurst);
    } else if (index % kPrefetchWindow == 0) {
      PrefetchKeys(work_, BurstAt(index, kPrefetchWindow));
    }
  }

 private:
  static constexpr size_t kBurst = 16;

  std::span<Share> BurstAt(size_t index, size_t size = kBurst) const {
    const std::span<Share> rest = shares_.subspan(std::min(index, shares_.size()));
    return rest.first(std::min(rest.size(), size));
  }
  void LoadRequests(size_t index) const {
    for (const Share& share : BurstAt(index)) {
      Prefetch(share.words);
      Prefetch(share.key.name.data());
    }
  }
  void LoadSlots(size_t index) const {
    Burst<uint64_t> homes;
    for (const Share& share : BurstAt(index)) {
      const Database* database = keyspace_.DatabaseIfAny(share.key.db);
      if (database != nullptr) homes.Add(database->table.HomeOf(share.key.hash));
    }
    homes.Load();
  }
  void LoadEntries(size_t index) const {
    Burst<Entry> entries;
    for (const Share& share : BurstAt(index)) {
      const Database* database = keyspace_.DatabaseIfAny(share.key.db);
      if (database != nullptr) entries.Add(database->table.LikelyEntry(share.key.hash));
    }
    entries.Load();
  }

  Work& work_;
  const Keyspace& keyspace_;
  const std::span<Share> shares_;
  const bool on_strings_;
};

Convoy::Convoy(Convoys& owner, ShardWorker& worker)
    : owner_(owner), node_(worker.node()), parts_(node_.shard_count()) {
  home = &worker;
  withdrawable = true;
}

bool Convoy::Reset() {
  if (share_shards_.size() > kKeptShares) return false;
  for (const int shard : shards) {
    Part& part = parts_[shard];
    part.shares.clear();
    part.legs.clear();
    part.marks.clear();
    part.reply.Rewind({});
    if (part.reply.capacity() > kKeptReplyBytes / parts_.size()) part.reply.Clear();
    part.finished.store(false, std::memory_order_relaxed);
  }
  shards = at_home = {};
  share_shards_.clear();
  members_.clear();
  slow_steps_ = 0;
  mixed_ = false;
  all_brief_ = all_on_strings_ = true;
  return true;
}

bool Convoy::Add(Batch& batch) {
  const size_t first_share = share_shards_.size();
  members_.push_back({&batch, batch.shards, first_share});
  const std::string_view* words = batch.words_.views.data();
  for (uint32_t index = 0; const Batch::Step& step : batch.steps_) {
    const Command& command = *step.command;
    const auto add = [&](int shard, uint32_t key_at, const Key& key) {
      parts_[shard].shares.emplace_back(step, words, index, key_at, key);
      share_shards_.push_back(static_cast<uint8_t>(shard));
    };
    if (step.shard != Batch::kSeveral) {
      add(step.shard, 0, step.key);
    } else {
      for (uint32_t at = 1; at < step.word_count; at += command.keys.step) {
        const Key key(batch.client_->db, words[step.first_word + at]);
        add(node_.ShardOfSlot(key.slot()), at, key);
      }
    }
    if (command.family != Family::kString) all_on_strings_ = false;
    ++index;
  }
  // Only a request that spans shards needs the time of its shares.
  const bool timed = share_shards_.size() - first_share != batch.size();
  for (const int shard : batch.shards) {
    Part& part = parts_[shard];
    part.legs.push_back({.batch = &batch, .end = part.shares.size(), .timed = timed});
  }
  shards.Add(batch.shards);
  mixed_ = mixed_ || batch.shards.size() != shards.size() ||
           members_.front().shards.size() != shards.size();
  all_brief_ = all_brief_ && batch.brief();
  slow_steps_ += batch.slow_steps_;
  return members_.size() < kMaxBatches && slow_steps_ < kMaxSlowSteps &&
         share_shards_.size() < kFullShares;
}

void Convoy::Submit() {
  for (const int shard : shards) {
    const size_t count = parts_[shard].shares.size();
    if (all_brief_ && count >= kLeastSharesAtHome && count <= kMostSharesAtHome) at_home.Add(shard);
    // So that the buffers stay in this thread's heap.
    parts_[shard].marks.reserve(count + 1);
  }
  weight = static_cast<int>(members_.size());
  node_.scheduler().Submit(home, *this);
}

void Convoy::Run(Work& work) {
  if (work.ticket().paused) return;
  const Scheduler::LongTurn long_turn(work, !all_brief_);
  const int shard = *work.held().begin();
  Part& part = parts_[shard];
  Lookahead lookahead(work, part, all_on_strings_);
  part.marks.push_back(part.reply.mark());
  for (Leg& leg : part.legs) {
    RunLeg(work, part, leg, lookahead);
    if (!leg.batch->brief() || node_.shard(shard).unreported_memory() >= kUnreportedBytes) {
      work.Renew();
    }
  }
  part.finished.store(true, std::memory_order_release);
}

void Convoy::RunLeg(Work& work, Part& part, Leg& leg, Lookahead& lookahead) {
  Batch& batch = *leg.batch;
  Reply& reply = part.reply;
  const size_t begin = part.marks.size() - 1;
  const Reply::Mark start = reply.mark();
  reply.set_resp3(batch.resp3_);
  reply.set_limit(start.bytes + std::min(batch.reply_limit_, SIZE_MAX - start.bytes));
  leg.runnable = batch.RunnableSteps(work);
  const int64_t start_ns = leg.timed ? MonotonicNs() : 0;

  for (size_t index = begin; index < leg.end; ++index) {
    lookahead.Before(index);
    const Share& share = part.shares[index];
    const Args args(share.words, share.word_count);
    if (share.step >= leg.runnable) {
      // It is run again later.
    } else if (batch.in_cluster_) {
      batch.RunInCluster(work, batch.steps_[share.step], reply);
    } else if (share.key_at == 0) {
      work.Execute(*batch.client_, *share.command, args, reply,
                   share.key.name.data() != nullptr ? &share.key : nullptr);
    } else {
      const auto width = static_cast<size_t>(share.command->keys.step);
      const std::array words = {args[0], args[share.key_at], args[share.key_at + width - 1]};
      work.ExecuteShare(*batch.client_, *share.command, Args(words).first(1 + width), reply,
                        share.key);
    }
    part.marks.push_back(reply.mark());
  }

  if (leg.timed && leg.end != begin) {
    leg.ns_per_share = (MonotonicNs() - start_ns) / static_cast<int64_t>(leg.end - begin);
  }
  leg.hold = work.TakeHold();
  leg.overflowed = reply.overflowed();
  if (leg.overflowed) {
    reply.Rewind(start);
    reply.set_overflowed(false);
    part.marks.back() = start;
  }
}

void Convoy::Done(ShardWorker& /*worker*/) {
  home->loop().Post([this] {
    Deliver(shards);
    owner_.Ended(*this);
  });
}

}  // namespace holdfast
