#include "node/features/hot_reads/hot_reads.h"

#include "node/command/call.h"
#include "node/command/dispatcher.h"
#include "node/engine/shard_worker.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/diagnostics/reports/info_writer.h"

namespace holdfast {

HotReads::HotReads(Dispatcher& dispatcher, Diagnostics& diagnostics)
    : shards_(dispatcher.engine()) {
  const int shards = dispatcher.engine().shard_count();
  for (int worker = 0; worker < shards; ++worker) workers_.emplace_back(dispatcher, shards_);
  diagnostics.Add(*this);
  // In a cluster, only work with the shard can tell whether the slot is still this node's.
  if (shards > 1 && dispatcher.slot_filter() == nullptr) dispatcher.observers().Add(*this);
}

void HotReads::Ran(Call& call, const Measured& measured) {
  const size_t size = measured.reply_bytes;
  const Reply& reply = call.reply();
  if (!call.command().copyable || size == 0 || size > ReplyCopies::kMaxReplyBytes ||
      reply.overflowed()) {
    return;
  }
  // So short a reply refers to no bytes outside.
  const std::string_view bytes = reply.CopiedSince({.bytes = reply.mark().bytes - size});
  workers_[call.work().worker().index()].Saw(call, bytes, measured.weight);
}

void HotReads::AddInfo(InfoWriter& info) const {
  uint64_t answered = 0;
  for (const ReplyCopies& worker : workers_) answered += worker.answered;
  info.Add("hot_reads", answered);
}

void HotReads::ResetCounters() {
  for (ReplyCopies& worker : workers_) worker.answered = 0;
}

}  // namespace holdfast
