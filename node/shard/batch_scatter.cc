// Batch: dividing it among shards, and putting the replies back in order.
#include <array>
#include <charconv>

#include "node/client/client.h"
#include "node/clock.h"
#include "node/commands/call.h"
#include "node/introspection/slow_log.h"
#include "node/node.h"
#include "node/shard/batch.h"
#include "node/shard/prefetch.h"
#include "node/shard/shard.h"
#include "node/shard/shard_worker.h"
#include "node/shard/work.h"
#include "node/trouble/trouble.h"

namespace holdfast {
namespace {

constexpr size_t kLineBytes = 64;
constexpr size_t kMaxPrefetchedBytes = 4096;
constexpr size_t kTypicalReplyBytes = 72;

// A scatter's buffers go back and forth between cores. These two fetch a buffer's lines all at
// once.

template <typename T>
void PrefetchToRead(const T* items, size_t count) {
  const auto* bytes = reinterpret_cast<const char*>(items);
  const size_t size = std::min(count * sizeof(T), kMaxPrefetchedBytes);
  for (size_t at = 0; at < size; at += kLineBytes) Prefetch(bytes + at);
}

template <typename T>
void PrefetchToWrite(const T* items, size_t count) {
  const auto* bytes = reinterpret_cast<const char*>(items);
  const size_t size = std::min(count * sizeof(T), kMaxPrefetchedBytes);
  for (size_t at = 0; at < size; at += kLineBytes) {
#ifdef __x86_64__
    // Every such processor accepts it, but GCC emits it only for a named one.
    asm volatile("prefetchw (%0)" : : "r"(bytes + at));
#else
    __builtin_prefetch(bytes + at, 1);
#endif
  }
}

}  // namespace

void Batch::Divide() {
  parts_.resize(node_.shard_count());
  for (const int shard : shards) {
    Part& part = parts_[shard];
    part.shares.clear();
    part.reply_ends.clear();
    part.reply.set_resp3(reply_->resp3());
    part.reply.set_limit(reply_->limit());
    part.runnable = part.gathered = part.approaches = 0;
  }
  share_shards_.clear();
  for (uint32_t index = 0; index < steps_.size(); ++index) {
    const Step& step = steps_[index];
    const auto add = [&](int shard, uint32_t key_at, const Key& key) {
      parts_[shard].shares.emplace_back(step, index, key_at, key);
      share_shards_.push_back(shard);
    };
    if (step.shard != kSeveral) {
      add(step.shard, 0, step.key);
      continue;
    }
    for (uint32_t at = 1; at < step.word_count; at += step.command->keys.step) {
      const Key key(client_->db, ArgsOf(step)[at]);
      add(node_.ShardOfSlot(key.slot()), at, key);
    }
  }
}

// A part has too few keys for their cache misses to overlap each other, so they overlap the work of
// the parts before it. Each call follows the pointers that the one before has loaded.
void Batch::Approach(int shard) {
  if (!scattered_) return;
  Part& part = parts_[shard];
  const Database* database = node_.shard(shard).keyspace().DatabaseIfAny(client_->db);
  if (database == nullptr || part.shares.size() > kPrefetchWindow) return;
  switch (part.approaches++) {
    case 0:
      return PrefetchToRead(part.shares.data(), part.shares.size());
    case 1:
      for (const Share& share : part.shares) database->table.PrefetchSlot(share.key.hash);
      return;
    case 2:
      for (const Share& share : part.shares) database->table.PrefetchEntry(share.key.hash);
      return;
    default:
      for (const Share& share : part.shares) {
        Prefetch(share.key.name.data());
        Prefetch(ArgsOf(share).data());
      }
  }
}

void Batch::RunPart(Work& work) {
  if (work.ticket().paused) return;
  Part& part = parts_[*work.held().begin()];
  part.runnable = RunnableSteps(work);
  part.reply_ends.reserve(part.shares.size());
  PrefetchToWrite(part.reply_ends.data(), part.shares.size());
  PrefetchToWrite(part.reply.CopiedSince({}).data(),
                  std::min(part.reply.capacity(), part.shares.size() * kTypicalReplyBytes));
  // Only a request that spans shards needs the time of its shares.
  const bool timed = share_shards_.size() != steps_.size();
  const int64_t start_ns = timed ? MonotonicNs() : 0;

  const auto run = [&](const Share& share) {
    if (share.step >= part.runnable) return false;
    RunShare(work, share, part.reply);
    part.reply_ends.push_back(part.reply.mark());
    return true;
  };
  // Approach goes as far as the entries, which is all there is to a short string.
  const auto on_string = [](const Share& share) {
    return share.command->family == Family::kString;
  };
  if (part.approaches == kMaxApproaches && std::ranges::all_of(part.shares, on_string)) {
    for (const Share& share : part.shares) {
      if (!run(share)) break;
    }
  } else {
    RunPrefetched(work, std::span(part.shares), run);
  }
  if (timed)
    part.ns_per_share = (MonotonicNs() - start_ns) / std::max<int64_t>(std::ssize(part.shares), 1);
  part.hold = work.HoldSoFar();
}

inline void Batch::RunShare(Work& work, const Share& share, Reply& reply) {
  const Args args = ArgsOf(share);
  if (in_cluster_) {
    RunInCluster(work, steps_[share.step], reply);
  } else if (share.key_at == 0) {
    work.Execute(*client_, *share.command, args, reply,
                 share.key.name.data() != nullptr ? &share.key : nullptr);
  } else {
    const auto width = static_cast<size_t>(share.command->keys.step);
    const std::array words = {args[0], args[share.key_at], args[share.key_at + width - 1]};
    work.ExecuteShare(*client_, *share.command, Args(words).first(1 + width), reply, share.key);
  }
}

std::pair<Reply::Mark, Reply::Mark> Batch::NextReply(int shard) {
  Part& part = parts_[shard];
  const size_t index = part.gathered++;
  return {index == 0 ? Reply::Mark() : part.reply_ends[index - 1], part.reply_ends[index]};
}

void Batch::Gather() {
  executed_ = parts_[*shards.begin()].runnable;
  if (executed_ == 0) return;
  for (const int shard : shards) {
    const Part& part = parts_[shard];
    PrefetchToRead(part.reply_ends.data(), part.reply_ends.size());
    PrefetchToRead(part.reply.CopiedSince({}).data(), part.reply.mark().bytes);
    // This and the two below are for the next batch.
    PrefetchToWrite(part.shares.data(), part.shares.size());
  }
  PrefetchToWrite(words_.views.data(), words_.views.size());
  if (words_.unquoted.empty())
    PrefetchToWrite(words_.views.front().data(), steps_.back().input_end);
  // An empty append passes on an overflow, after which the parts' replies are not whole.
  for (const int shard : shards) reply_->Append(parts_[shard].reply, {}, {});
  const int* next_shard = share_shards_.data();
  for (const Step& step : std::span(steps_).first(executed_)) {
    if (reply_->overflowed()) break;
    if (step.shard == kSeveral) {
      GatherSeveral(step, next_shard);
    } else {
      const auto [from, to] = NextReply(*next_shard);
      reply_->Append(parts_[*next_shard++].reply, from, to);
    }
  }
  for (const int shard : shards) {
    hold_.Add(parts_[shard].hold);
    parts_[shard].reply.Clear();
  }
}

void Batch::GatherSeveral(const Step& step, const int*& next_shard) {
  constexpr size_t kOneElementHeader = std::string_view("*1\r\n").size();
  const Command& command = *step.command;
  const size_t count = (step.word_count - 1) / command.keys.step;
  const Reply::Mark start = reply_->mark();
  if (command.scatter == Scatter::kElements) reply_->Array(count);
  int64_t sum = 0;
  int64_t ns = 0;
  std::string_view error;
  for (size_t i = 0; i < count; ++i) {
    auto [from, to] = NextReply(*next_shard);
    ns += parts_[*next_shard].ns_per_share;
    const Reply& part = parts_[*next_shard++].reply;
    const std::string_view bytes = part.CopiedSince(from).substr(0, to.bytes - from.bytes);
    if (bytes.front() == '-') {
      error = bytes;
    } else if (command.scatter == Scatter::kElements) {
      from.bytes += kOneElementHeader;
      reply_->Append(part, from, to);
    } else if (int64_t one = 0; command.scatter == Scatter::kSum) {
      std::from_chars(bytes.data() + 1, bytes.data() + bytes.size(), one);
      sum += one;
    }
  }

  node_.trouble().CheckSize(*home->settings(), *client_, command, ArgsOf(step));
  CommandStats& stats = home->stats().command(command.id);
  (error.empty() ? stats.calls : stats.rejected) += 1;
  if (error.empty()) stats.AddTime(ns, 1);
  // The latency monitor counts whole milliseconds.
  const Settings& settings = *home->settings();
  if (error.empty() && (ns >= 1'000'000 || ns / 1000 >= settings.slowlog_log_slower_than_us)) {
    const ShardSet none;
    Work work(*home, none, {});
    Call call(work, *client_, command, ArgsOf(step), *reply_);
    node_.slow_log().Consider(settings, call, ns / 1000);
  }
  if (!error.empty()) {
    // The shares had one ticket, so all of them were refused.
    reply_->Rewind(start);
    reply_->Raw(error);
    home->stats().AddError(error.substr(1));
  } else if (command.scatter == Scatter::kSum) {
    reply_->Integer(sum);
  } else if (command.scatter == Scatter::kAllOk) {
    reply_->Simple("OK");
  }
}

}  // namespace holdfast
