// Convoy: putting each batch's replies back in order.
#include <charconv>
#include <utility>

#include "base/prefetch.h"
#include "node/client/client.h"
#include "node/commands/call.h"
#include "node/introspection/slow_log.h"
#include "node/node.h"
#include "node/shard/convoy.h"
#include "node/shard/shard_worker.h"
#include "node/shard/work.h"
#include "node/trouble/trouble.h"

namespace holdfast {
namespace {

// Takes back, all at once, the cache lines of a buffer that another core has read.
void PrefetchToWrite(const void* start, size_t size) {
  constexpr size_t kMaxBytes = 4096;
  const auto* bytes = static_cast<const char*>(start);
  for (size_t at = 0; at < std::min(size, kMaxBytes); at += kCacheLine) {
#ifdef __x86_64__
    // Every such processor accepts it, but GCC emits it only for a named one.
    asm volatile("prefetchw (%0)" : : "r"(bytes + at));
#else
    __builtin_prefetch(bytes + at, 1);
#endif
  }
}

}  // namespace

void Convoy::DeliverFinished() {
  ShardSet finished;
  for (const int shard : shards) {
    if (parts_[shard].finished.load(std::memory_order_acquire)) finished.Add(shard);
  }
  Deliver(finished);
}

void Convoy::Deliver(const ShardSet& finished) {
  for (const int shard : shards) parts_[shard].next_leg = 0;
  for (Member& member : members_) {
    for (const int shard : member.shards) ++parts_[shard].next_leg;
    if (member.batch == nullptr || !finished.HasAll(member.shards)) continue;
    Batch& batch = *std::exchange(member.batch, nullptr);
    Gather(batch, share_shards_.data() + member.first_share);
    // Posted, since one client's next request may be a long script.
    home->loop().Post(std::exchange(batch.done_, nullptr));
  }
}

void Convoy::Gather(Batch& batch, const uint8_t* next_shard) {
  Reply& reply = *batch.reply_;
  for (const int shard : batch.shards) {
    Part& part = parts_[shard];
    part.next_share = part.next_leg == 1 ? 0 : part.legs[part.next_leg - 2].end;
    const Leg& leg = part.legs[part.next_leg - 1];
    batch.executed_ = leg.runnable;
    batch.hold_.Add(leg.hold);
    if (leg.overflowed) reply.set_overflowed(true);
    // For the next convoy, as those below are for the next batch.
    if (!at_home.Has(shard)) {
      PrefetchToWrite(part.shares.data() + part.next_share,
                      (leg.end - part.next_share) * sizeof(Share));
    }
  }
  if (const Words& words = batch.words_; !at_home.HasAll(batch.shards)) {
    PrefetchToWrite(words.views.data(), std::span(words.views).size_bytes());
    if (words.unquoted.empty())
      PrefetchToWrite(words.views.front().data(), batch.steps_.back().input_end);
  }
  for (const Batch::Step& step : std::span(batch.steps_).first(batch.executed_)) {
    if (reply.overflowed()) break;
    if (step.shard == Batch::kSeveral) {
      GatherSeveral(batch, step, next_shard);
    } else {
      Part& part = parts_[*next_shard++];
      const Reply::Mark* from = &part.marks[part.next_share++];
      reply.Append(part.reply, from[0], from[1]);
    }
  }
}

void Convoy::GatherSeveral(Batch& batch, const Batch::Step& step, const uint8_t*& next_shard) {
  constexpr size_t kOneElementHeader = std::string_view("*1\r\n").size();
  const Command& command = *step.command;
  Reply& reply = *batch.reply_;
  const size_t count = (step.word_count - 1) / command.keys.step;
  const Reply::Mark start = reply.mark();
  if (command.scatter == Scatter::kElements) reply.Array(count);
  int64_t sum = 0;
  int64_t ns = 0;
  std::string_view error;
  for (size_t i = 0; i < count; ++i) {
    Part& part = parts_[*next_shard++];
    Reply::Mark from = part.marks[part.next_share];
    const Reply::Mark to = part.marks[++part.next_share];
    ns += part.legs[part.next_leg - 1].ns_per_share;
    const std::string_view bytes = part.reply.CopiedSince(from).substr(0, to.bytes - from.bytes);
    if (bytes.front() == '-') {
      error = bytes;
    } else if (command.scatter == Scatter::kElements) {
      from.bytes += kOneElementHeader;
      reply.Append(part.reply, from, to);
    } else if (int64_t one = 0; command.scatter == Scatter::kSum) {
      std::from_chars(bytes.data() + 1, bytes.data() + bytes.size(), one);
      sum += one;
    }
  }

  node_.trouble().CheckSize(*home->settings(), *batch.client_, command, batch.ArgsOf(step));
  CommandStats& stats = home->stats().command(command.id);
  (error.empty() ? stats.calls : stats.rejected) += 1;
  if (error.empty()) stats.AddTime(ns, 1, home->settings()->latency_tracking);
  // The latency monitor counts whole milliseconds.
  if (error.empty() &&
      (ns >= 1'000'000 || ns / 1000 >= home->settings()->slowlog_log_slower_than_us)) {
    const ShardSet none;
    Work work(*home, none, {});
    Call call(work, *batch.client_, command, batch.ArgsOf(step), reply);
    node_.slow_log().Consider(work.settings(), call, ns / 1000);
  }
  if (!error.empty()) {
    // The shares had one ticket, so all of them were refused.
    reply.Rewind(start);
    reply.Raw(error);
    home->stats().AddError(error.substr(1));
  } else if (command.scatter == Scatter::kSum) {
    reply.Integer(sum);
  } else if (command.scatter == Scatter::kAllOk) {
    reply.Simple("OK");
  }
}

}  // namespace holdfast
