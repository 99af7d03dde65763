#include "node/command/batch/scatter.h"

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/prefetch.h"
#include "node/command/batch/gather.h"
#include "node/command/batch/prefetch.h"
#include "node/command/client.h"
#include "node/command/runner.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"

namespace holdfast {
namespace {

// So that the shards need not wait for a long round, nor other work for a long scatter.
constexpr size_t kMaxBatches = 64;
constexpr size_t kFullShares = 2048;
constexpr int kMaxSlowSteps = 512;
// It is cheaper to move a shard's few busy cache lines to another core than this many requests and
// their replies. Fewer are not worth waking a thread for, or keeping the shard waiting for one.
// Beyond the second figure, running the parts in parallel is worth more.
constexpr size_t kLeastSharesAtHome = 64;
constexpr size_t kMostSharesAtHome = 2048;
constexpr size_t kKeptShares = 8192;
constexpr size_t kKeptReplyBytes = size_t{256} << 10;  // By all the parts.
// Parts that run side by side do not see what the others add until that is reported.
constexpr int64_t kUnreportedBytes = int64_t{64} << 10;

// The requests are in the cache of the core that read them.
void PrefetchShares(Work& work, std::span<Share> rest) {
  const std::span<Share> window = rest.first(std::min(rest.size(), kPrefetchWindow));
  for (const Share& share : window) {
    Prefetch(share.words);
    Prefetch(share.key.name.data());
  }
  PrefetchKeys(work, window);
}

void RunShare(Runner& runner, Batch& batch, const Share& share, Reply& reply) {
  const Args args(share.words, share.word_count);
  if (runner.dispatcher().slot_filter() != nullptr) {
    batch.RunFiltered(runner, batch.steps()[share.step], reply);
  } else if (share.key_at == 0) {
    runner.Execute(batch.client(), *share.command, args, reply,
                   FirstArgument(*share.command, share.key));
  } else {
    const auto width = static_cast<size_t>(share.command->keys.step);
    const std::array words = {args[0], args[share.key_at], args[share.key_at + width - 1]};
    runner.ExecuteShare(batch.client(), *share.command, Args(words).first(1 + width), reply,
                        share.key);
  }
}

void RunSection(Runner& runner, ScatterPart& part, Section& section) {
  Batch& batch = *section.batch;
  Reply& reply = part.reply;
  const size_t begin = part.marks.size() - 1;
  const Reply::Mark start = reply.mark();
  batch.ConfigureReply(reply);
  section.runnable = batch.RunnableSteps(runner);

  const int64_t start_ns = section.timed ? MonotonicNs() : 0;
  for (size_t index = begin; index < section.end; ++index) {
    if (index % kPrefetchWindow == 0) {
      PrefetchShares(runner.work(), std::span(part.shares).subspan(index));
    }
    // One that is not runnable is submitted again later.
    if (const Share& share = part.shares[index]; share.step < section.runnable) {
      RunShare(runner, batch, share, reply);
    }
    part.marks.push_back(reply.mark());
  }
  if (section.timed && section.end != begin) {
    section.ns_per_share = (MonotonicNs() - start_ns) / static_cast<int64_t>(section.end - begin);
  }

  section.nested = runner.TakeNestedCount();
  section.hold = runner.work().TakeHold();
  section.overflowed = reply.overflowed();
  if (section.overflowed) {
    reply.Rewind(start);
    reply.set_overflowed(false);
    part.marks.back() = start;
  }
}

}  // namespace

ScatterJob::ScatterJob(Dispatcher& dispatcher, ShardWorker& worker,
                       std::function<void(ScatterJob&)> ended)
    : dispatcher_(dispatcher), ended_(std::move(ended)), parts_(worker.engine().shard_count()) {
  home = &worker;
  withdrawable = parts_withdrawable = true;
}

bool ScatterJob::Reset() {
  if (share_shards_.size() > kKeptShares) return false;
  for (const int shard : shards) {
    ScatterPart& part = parts_[shard];
    part.shares.clear();
    part.sections.clear();
    part.marks.clear();
    part.reply.Rewind({});
    if (part.reply.capacity() > kKeptReplyBytes / parts_.size()) part.reply.Clear();
    part.finished.store(false, std::memory_order_relaxed);
  }
  shards = at_home = anywhere = {};
  share_shards_.clear();
  members_.clear();
  slow_steps_ = 0;
  mixed_ = false;
  all_brief_ = parts_withdrawable = true;
  return true;
}

bool ScatterJob::Add(Batch& batch) {
  const ShardSet& needed = batch.needed_shards();
  const size_t first_share = share_shards_.size();
  members_.push_back({&batch, needed, first_share});
  const std::string_view* words = batch.words().views.data();
  for (uint32_t index = 0; const Batch::Step& step : batch.steps()) {
    const auto add = [&](int shard, uint32_t key_at, const Key& key) {
      parts_[shard].shares.emplace_back(step, words, index, key_at, key);
      share_shards_.push_back(static_cast<uint8_t>(shard));
    };
    if (step.shard != Batch::kSeveral) {
      add(step.shard, 0, step.key);
    } else {
      for (uint32_t at = 1; at < step.word_count; at += step.command->keys.step) {
        const Key key(batch.client().db, words[step.first_word + at]);
        add(dispatcher_.engine().ShardOfSlot(key.slot()), at, key);
      }
    }
    ++index;
  }

  // Only a request that spans shards needs the time of its shares.
  const bool timed = share_shards_.size() - first_share != batch.size();
  for (const int shard : needed) {
    ScatterPart& part = parts_[shard];
    part.sections.push_back({.batch = &batch, .end = part.shares.size(), .timed = timed});
  }
  shards.Add(needed);
  mixed_ =
      mixed_ || needed.size() != shards.size() || members_.front().shards.size() != shards.size();
  only_reads = (members_.size() == 1 || only_reads) && !batch.writes();
  all_brief_ = all_brief_ && batch.brief();
  parts_withdrawable = parts_withdrawable && batch.repeatable();
  slow_steps_ += batch.slow_steps();
  return members_.size() < kMaxBatches && slow_steps_ < kMaxSlowSteps &&
         share_shards_.size() < kFullShares;
}

void ScatterJob::Submit() {
  for (const int shard : shards) {
    const size_t count = parts_[shard].shares.size();
    if (all_brief_ && count <= kMostSharesAtHome) {
      (count < kLeastSharesAtHome ? anywhere : at_home).Add(shard);
    }
    // So that the buffers stay in this thread's heap.
    parts_[shard].marks.reserve(count + 1);
  }
  weight = static_cast<int>(members_.size());
  dispatcher_.engine().scheduler().Submit(home, *this);
}

void ScatterJob::Run(Work& work) {
  if (work.ticket().paused) return;
  const Scheduler::LongTurn long_turn(work, !all_brief_);
  const Shard& shard = work.engine().shard(*work.held().begin());
  ScatterPart& part = parts_[shard.index()];
  Runner runner(dispatcher_, work);
  part.marks.push_back(part.reply.mark());
  for (Section& section : part.sections) {
    RunSection(runner, part, section);
    if (!section.batch->brief() || shard.unreported_memory() >= kUnreportedBytes) work.Renew();
  }
  part.finished.store(true, std::memory_order_release);
}

void ScatterJob::Done(ShardWorker& /*worker*/) {
  home->loop().Post([this] {
    Deliver(shards);
    // A copy, since the call may destroy this job.
    const std::function<void(ScatterJob&)> ended = ended_;
    ended(*this);
  });
}

void ScatterJob::DeliverFinished() {
  ShardSet finished;
  for (const int shard : shards) {
    if (parts_[shard].finished.load(std::memory_order_acquire)) finished.Add(shard);
  }
  Deliver(finished);
}

void ScatterJob::Deliver(const ShardSet& finished) {
  for (const int shard : shards) parts_[shard].sections_reached = 0;
  for (Member& member : members_) {
    for (const int shard : member.shards) ++parts_[shard].sections_reached;
    if (member.batch == nullptr || !finished.HasAll(member.shards)) continue;
    Gather(*std::exchange(member.batch, nullptr), parts_, share_shards_.data() + member.first_share,
           at_home);
  }
}

}  // namespace holdfast
