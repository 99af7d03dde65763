// XINFO: the state of a stream, its groups and their consumers.
#include <algorithm>

#include "node/command/arguments/fields.h"
#include "node/command/call.h"
#include "node/features/streams/stream_arguments.h"
#include "node/features/streams/stream_replies.h"
#include "storage/types/stream/progress.h"

namespace holdfast {
namespace {

// Each of these adds one pair of a map.

void AddNumberIfKnown(Reply& out, std::string_view name, std::optional<int64_t> value) {
  out.Bulk(name);
  value ? out.Integer(*value) : out.Null();
}

void AddText(Reply& out, std::string_view name, std::string_view text) {
  out.Bulk(name);
  out.Bulk(text);
}

void AddNamedId(Reply& out, std::string_view name, StreamId id) {
  AddText(out, name, StreamIdText(id).view());
}

void AddNamedEntry(Reply& out, std::string_view name, const std::optional<StreamEntry>& entry) {
  out.Bulk(name);
  entry ? AddEntry(out, *entry) : out.Null();
}

constexpr size_t kPositionPairs = 3;

void AddPosition(Reply& out, const Stream& stream, GroupPosition position) {
  const bool known = position.entries_read != GroupPosition::kUnknown;
  AddNamedId(out, "last-delivered-id", position.last_delivered);
  AddNumberIfKnown(out, "entries-read",
                   known ? std::optional(position.entries_read) : std::nullopt);
  AddNumberIfKnown(out, "lag", LagOf(stream, position));
}

constexpr size_t kOverviewPairs = 13;

void AddOverview(Reply& out, const Stream& stream) {
  AddField(out, "length", stream.size());
  AddField(out, "radix-tree-keys", stream.entries().block_count());
  AddField(out, "radix-tree-nodes", stream.entries().block_count() + 1);
  AddNamedId(out, "last-generated-id", stream.history().last_id);
  AddNamedId(out, "max-deleted-entry-id", stream.history().max_deleted_id);
  AddField(out, "entries-added", stream.history().entries_added);
  AddNamedId(out, "recorded-first-entry-id", stream.entries().FirstId());
  AddField(out, "idmp-duration", stream.receipts().limits().seconds);
  AddField(out, "idmp-maxsize", stream.receipts().limits().per_producer);
  AddField(out, "pids-tracked", stream.receipts().producer_count());
  AddField(out, "iids-tracked", stream.receipts().records().size());
  AddField(out, "iids-added", stream.receipt_counts().added);
  AddField(out, "iids-duplicates", stream.receipt_counts().repeats);
}

void AddFullConsumer(Reply& out, const ConsumerGroup& group, const Consumer& consumer,
                     size_t count) {
  out.Map(5);
  AddText(out, "name", consumer.name);
  AddField(out, "seen-time", consumer.seen_ms);
  AddField(out, "active-time", consumer.active_ms);
  AddField(out, "pel-count", consumer.pending_count);
  out.Bulk("pending");
  out.Array(std::min(count, consumer.pending_count));
  group.VisitOwned(consumer.number, StreamId(), [&](StreamId id) {
    const Delivery& delivery = *group.pending().Find(id);
    out.Array(3);
    AddId(out, id);
    out.Integer(delivery.time_ms);
    out.Integer(delivery.count);
    return --count != 0;
  });
}

void AddFullGroup(Reply& out, const Stream& stream, const Stream::Groups::Item& item,
                  size_t count) {
  const ConsumerGroup& group = *item.value;
  out.Map(kPositionPairs + 5);
  AddText(out, "name", item.key);
  AddPosition(out, stream, group.position());
  AddField(out, "pel-count", group.pending().size());
  AddField(out, "nacked-count", group.released_count());
  out.Bulk("pending");
  size_t left = std::min(count, group.pending().size());
  out.Array(left);
  for (auto at = group.pending().begin(); left != 0; --left, ++at) {
    const Consumer* owner = group.FindConsumer(at->value.consumer);
    out.Array(4);
    AddId(out, at->key);
    out.Bulk(owner == nullptr ? std::string_view() : owner->name);
    out.Integer(at->value.time_ms);
    out.Integer(at->value.count);
  }
  out.Bulk("consumers");
  out.Array(group.consumer_names().size());
  for (const auto& [name, number] : group.consumer_names()) {
    AddFullConsumer(out, group, *group.FindConsumer(number), count);
  }
}

// How long each list may be.
Result<size_t> ParseFullCount(const Call& call) {
  constexpr size_t kDefault = 10;
  if (!call.ArgIs(3, "full")) return SubcommandSyntaxError(call);
  if (call.ArgCount() == 4) return kDefault;
  if (call.ArgCount() != 6 || !call.ArgIs(4, "count")) return SubcommandSyntaxError(call);
  TRY(const int64_t count, call.Integer(5));
  if (count < 0) return kDefault;
  return count == 0 ? SIZE_MAX : static_cast<size_t>(count);
}

Result<const Stream*> ReadExisting(Call& call) {
  TRY(const Stream* stream, call.Read<Stream>(2));
  if (stream == nullptr) return NoSuchKey();
  return stream;
}

Status InfoStream(Call& call) {
  TRY(const Stream* stream, ReadExisting(call));
  const EntryLog& entries = stream->entries();
  Reply& out = call.reply();
  if (call.ArgCount() == 3) {
    out.Map(kOverviewPairs + 3);
    AddOverview(out, *stream);
    AddField(out, "groups", stream->groups().size());
    AddNamedEntry(out, "first-entry", entries.Find(entries.FirstId()));
    AddNamedEntry(out, "last-entry", entries.Find(entries.LastId()));
    return Ok();
  }
  TRY(const size_t count, ParseFullCount(call));
  out.Map(kOverviewPairs + 2);
  AddOverview(out, *stream);
  out.Bulk("entries");
  AddEntries(out, entries, {.count = count});
  out.Bulk("groups");
  out.Array(stream->groups().size());
  for (const auto& item : stream->groups()) AddFullGroup(out, *stream, item, count);
  return Ok();
}

Status InfoGroups(Call& call) {
  TRY(const Stream* stream, ReadExisting(call));
  Reply& out = call.reply();
  out.Array(stream->groups().size());
  for (const auto& [name, group] : stream->groups()) {
    out.Map(kPositionPairs + 3);
    AddText(out, "name", name);
    AddField(out, "consumers", group->consumer_names().size());
    AddField(out, "pending", group->pending().size());
    AddPosition(out, *stream, group->position());
  }
  return Ok();
}

Status InfoConsumers(Call& call) {
  TRY(const Stream* stream, ReadExisting(call));
  TRY(const ConsumerGroup* group, RequireSubcommandGroup(call, *stream));
  const auto since = [&](int64_t ms) { return std::max<int64_t>(0, call.now_ms() - ms); };
  Reply& out = call.reply();
  out.Array(group->consumer_names().size());
  for (const auto& [name, number] : group->consumer_names()) {
    const Consumer& consumer = *group->FindConsumer(number);
    out.Map(4);
    AddText(out, "name", name);
    AddField(out, "pending", consumer.pending_count);
    AddField(out, "idle", since(consumer.seen_ms));
    AddField(out, "inactive",
             consumer.active_ms == Consumer::kNeverActive ? -1 : since(consumer.active_ms));
  }
  return Ok();
}

constexpr Command kCommands[] = {
    {.name = "xinfo|stream",
     .run = InfoStream,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kStream,
     .keys = OneKey(2),
     .syntax = "key [FULL [COUNT count]]",
     .summary = "Describes a stream.",
     .differs = "There is no radix tree, so its two figures count blocks of entries."},
    {.name = "xinfo|groups",
     .run = InfoGroups,
     .arity = 3,
     .flags = kReadOnly,
     .family = Family::kStream,
     .keys = OneKey(2),
     .syntax = "key",
     .summary = "Describes a stream's groups."},
    {.name = "xinfo|consumers",
     .run = InfoConsumers,
     .arity = 4,
     .flags = kReadOnly,
     .family = Family::kStream,
     .keys = OneKey(2),
     .syntax = "key group",
     .summary = "Describes a group's consumers."},
};

}  // namespace

std::span<const Command> StreamInfoCommands() { return kCommands; }

}  // namespace holdfast
