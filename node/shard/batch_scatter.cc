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
#include "node/shard/shard_worker.h"
#include "node/shard/work.h"
#include "node/trouble/trouble.h"

namespace holdfast {

void Batch::Divide() {
  parts_.resize(node_.shard_count());
  for (const int shard : shards) {
    Part& part = parts_[shard];
    part.shares.clear();
    part.reply.set_resp3(reply_->resp3());
    part.reply.set_limit(reply_->limit());
    part.gathered = 0;
  }
  share_shards_.clear();
  const auto add = [&](int shard, uint32_t step, uint32_t key_at, const Key& key) {
    parts_[shard].shares.push_back({step, key_at, key, {}});
    share_shards_.push_back(shard);
  };
  for (uint32_t index = 0; index < steps_.size(); ++index) {
    const Step& step = steps_[index];
    if (step.shard != kSeveral) {
      add(step.shard, index, 0, step.key);
      continue;
    }
    for (uint32_t at = 1; at < step.word_count; at += step.command->keys.step) {
      const Key key(client_->db, ArgsOf(step)[at]);
      const int shard = node_.ShardOfSlot(key.slot());
      add(shard, index, at, key);
    }
  }
}

void Batch::RunPart(Work& work) {
  if (work.ticket().paused) return;
  const int shard = *work.held().begin();
  const size_t runnable = RunnableSteps(work);
  if (shard == *shards.begin()) executed_ = runnable;
  Part& part = parts_[shard];
  const int64_t start_ns = MonotonicNs();
  RunPrefetched(work, std::span(part.shares), [&](Share& share) {
    if (share.step >= runnable) return false;
    const Step& step = steps_[share.step];
    const Args args = ArgsOf(step);
    if (in_cluster_) {
      RunInCluster(work, step, part.reply);
    } else if (share.key_at == 0) {
      work.Execute(*client_, *step.command, args, part.reply,
                   share.key.name.data() != nullptr ? &share.key : nullptr);
    } else {
      const auto width = static_cast<size_t>(step.command->keys.step);
      const std::array words = {args[0], args[share.key_at], args[share.key_at + width - 1]};
      work.ExecuteShare(*client_, *step.command, Args(words).first(1 + width), part.reply,
                        share.key);
    }
    share.reply_end = part.reply.mark();
    return true;
  });
  part.ns_per_share = (MonotonicNs() - start_ns) / std::max<int64_t>(std::ssize(part.shares), 1);
  part.hold = work.HoldSoFar();
}

std::pair<Reply::Mark, Reply::Mark> Batch::NextReply(int shard) {
  Part& part = parts_[shard];
  const size_t index = part.gathered++;
  return {index == 0 ? Reply::Mark() : part.shares[index - 1].reply_end,
          part.shares[index].reply_end};
}

void Batch::Gather() {
  if (executed_ == 0) return;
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
