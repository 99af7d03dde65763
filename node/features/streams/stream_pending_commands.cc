// XPENDING: what a group has delivered and not had acknowledged.
#include <algorithm>

#include "base/text/number.h"
#include "node/command/call.h"
#include "node/features/streams/stream_arguments.h"
#include "node/features/streams/stream_replies.h"

namespace holdfast {
namespace {

Status ReplySummary(Reply& out, const ConsumerGroup& group) {
  out.Array(4);
  out.Integer(static_cast<int64_t>(group.pending().size()));
  if (group.pending().empty()) {
    out.Null();
    out.Null();
    out.NullArray();
    return Ok();
  }
  AddId(out, group.pending().front().key);
  AddId(out, group.pending().back().key);
  const Reply::Mark start = out.mark();
  size_t owners = 0;
  for (const auto& [name, number] : group.consumer_names()) {
    const auto pending = static_cast<int64_t>(group.FindConsumer(number)->pending_count);
    if (pending == 0) continue;
    out.Array(2);
    out.Bulk(name);
    out.Bulk(NumberText(pending).view());
    ++owners;
  }
  out.ArrayAt(start, owners);
  return Ok();
}

struct PendingQuery {
  int64_t min_idle_ms = 0;
  StreamId from;
  StreamId to;
  int64_t count = 0;
  std::optional<std::string_view> consumer;
};

Result<PendingQuery> ParseQuery(const Call& call) {
  if (call.ArgCount() < 6 || call.ArgCount() > 9) return SyntaxError();
  PendingQuery query;
  size_t at = 3;
  if (call.ArgIs(at, "idle")) {
    TRY(query.min_idle_ms, call.Integer(at + 1));
    if (call.ArgCount() < 8) return SyntaxError();
    at += 2;
  }
  TRY(query.count, call.Integer(at + 2));
  TRY(query.from, ParseRangeStart(call.Arg(at)));
  TRY(query.to, ParseRangeEnd(call.Arg(at + 1)));
  if (at + 3 < call.ArgCount()) query.consumer = call.Arg(at + 3);
  return query;
}

Status ReplyDetails(Call& call, const ConsumerGroup& group, const PendingQuery& query) {
  Reply& out = call.reply();
  const Reply::Mark start = out.mark();
  int64_t count = 0;
  // Returns whether to go on.
  const auto add = [&](StreamId id, const Delivery& delivery) {
    if (id > query.to || count >= query.count) return false;
    const Consumer* owner = group.FindConsumer(delivery.consumer);
    const int64_t idle = std::max<int64_t>(0, call.now_ms() - delivery.time_ms);
    if (owner != nullptr && idle < query.min_idle_ms) return true;
    out.Array(4);
    AddId(out, id);
    out.Bulk(owner == nullptr ? std::string_view() : owner->name);
    out.Integer(owner == nullptr ? -1 : idle);
    out.Integer(delivery.count);
    ++count;
    return true;
  };
  if (!query.consumer) {
    auto at = group.pending().LowerBound(query.from);
    while (at != group.pending().end() && add(at->key, at->value)) ++at;
  } else if (const Consumer* consumer = group.FindConsumer(*query.consumer)) {
    group.VisitOwned(consumer->number, query.from,
                     [&](StreamId id) { return add(id, *group.pending().Find(id)); });
  }
  out.ArrayAt(start, count);
  return Ok();
}

Status StreamPending(Call& call) {
  const bool summary = call.ArgCount() == 3;
  TRY(const PendingQuery query, summary ? PendingQuery() : ParseQuery(call));
  TRY(const Stream* stream, call.Read<Stream>(1));
  TRY(const ConsumerGroup* group, RequireGroup(call, stream));
  return summary ? ReplySummary(call.reply(), *group) : ReplyDetails(call, *group, query);
}

constexpr Command kCommands[] = {
    {.name = "xpending",
     .run = StreamPending,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kStream,
     .keys = OneKey(),
     .syntax = "key group [[IDLE min-idle] start end count [consumer]]",
     .summary = "Sums up or lists a group's pending entries."},
};

}  // namespace

std::span<const Command> StreamPendingCommands() { return kCommands; }

}  // namespace holdfast
