#include "node/features/hot_reads/reply_copies.h"

#include <algorithm>

#include "node/command/client.h"
#include "node/command/runner.h"
#include "node/engine/shard_worker.h"
#include "replication/state_machine.h"

namespace holdfast {
namespace {

// A request is hot once a thread has run it so often in so short a time.
constexpr uint64_t kHotReads = 256;
constexpr int64_t kHotWithinMs = 10;
constexpr size_t kMaxRequestBytes = 1024;

uint64_t HashOf(const Command& command, const Key& key, Args args) {
  uint64_t hash = key.hash + command.id;
  for (const std::string_view word : args.subspan(2)) hash = 31 * hash + HashBytes(word);
  return hash;
}

size_t BytesOf(Args args) {
  size_t bytes = 0;
  for (const std::string_view word : args) bytes += sizeof(std::string) + word.size();
  return bytes;
}

}  // namespace

void ReplyCopies::Saw(Call& call, std::string_view reply, uint64_t weight) {
  const Args args = call.ArgsFrom(0);
  if (BytesOf(args) > kMaxRequestBytes) return;
  const uint64_t request = HashOf(call.command(), call.KeyAt(1), args);
  Candidate& candidate = candidates_[request % kPlaces];
  if (candidate.request != request || call.now_ms() - candidate.since_ms > kHotWithinMs) {
    candidate = {request, call.now_ms()};
  }
  candidate.reads += weight;
  if (candidate.reads < kHotReads) return;
  candidate.reads = 0;
  Keep(call, reply, copies_[request % kPlaces]);
}

void ReplyCopies::Keep(Call& call, std::string_view reply, Copy& copy) {
  Work& work = call.work();
  const Key key = call.KeyAt(1);
  // Not through the call, for which it would count as another read.
  const Entry* entry = work.KeyspaceOf(key).FindStored(key);
  if (entry == nullptr) return;
  const Args words = call.ArgsFrom(1);
  const Ticket& ticket = work.ticket();
  copy = {.command = &call.command(),
          .words = {words.begin(), words.end()},
          .db = key.db,
          .resp3 = call.reply().resp3(),
          .reply = std::string(reply),
          .unchanged = shards_.Of(work, key).Unchanged(key),
          .expiry = entry->NextExpiry(),
          .hold = work.HoldSoFar(),
          .leading = ticket.leading,
          .term = ticket.leading ? ticket.term : work.engine().marks().term()};
  newest_ms_ = call.now_ms();
  dispatcher_.of_worker(work.worker().index()).shortcut = this;
}

const ReplyCopies::Copy* ReplyCopies::Find(const Work& work, const Batch& batch,
                                           const Batch::Step& step) const {
  if (!step.command->copyable) return nullptr;
  const Args args = batch.ArgsOf(step);
  const Copy& copy = copies_[HashOf(*step.command, step.key, args) % kPlaces];
  if (copy.command != step.command || copy.db != step.key.db ||
      copy.resp3 != batch.reply().resp3() || !std::ranges::equal(copy.words, args.subspan(1))) {
    return nullptr;
  }
  // In this order. A write that is under way may have shown itself already, on another shard or by
  // a message, before it comes to this key. One that has ended has cleared the flag.
  Engine& engine = work.engine();
  const bool current = !engine.scheduler().MayBeWritten(step.shard) && *copy.unchanged &&
                       work.now_ms() < copy.expiry && copy.leading == work.ticket().leading &&
                       copy.term == engine.marks().term();
  return current && engine.marks().FateOf(copy.hold) == Fate::kCommitted ? &copy : nullptr;
}

bool ReplyCopies::Answer(Batch& batch) {
  Client& client = batch.client();
  Engine& engine = dispatcher_.engine();
  const ShardSet none;
  Work work(client.worker, none, {.leading = engine.leading()});
  if (work.now_ms() - newest_ms_ > 2 * CopiedKeys::kLifeMs) {
    copies_ = {};
    dispatcher_.of_worker(client.worker.index()).shortcut = nullptr;
  }
  Runner runner(dispatcher_, work);
  if (client.read_observer != nullptr || runner.times_all()) return false;

  Reply& reply = batch.reply();
  const Reply::Mark start = reply.mark();
  const bool found = std::ranges::all_of(batch.steps(), [&](const Batch::Step& step) {
    const Copy* copy = Find(work, batch, step);
    if (copy != nullptr) reply.Raw(copy->reply);
    return copy != nullptr;
  });
  // After the reads, as for any other.
  if (!found || engine.loading() || engine.admission().paused() ||
      (work.ticket().leading && !engine.log().HoldsLease())) {
    reply.Rewind(start);
    return false;
  }
  for (const Batch::Step& step : batch.steps()) {
    runner.CountHit(client, *step.command, batch.ArgsOf(step), reply, step.key);
  }
  answered += batch.size();
  return true;
}

}  // namespace holdfast
