#include <map>
#include <string>
#include <vector>

#include "storage/rdb/packed.h"
#include "storage/rdb/stream_value.h"

namespace holdfast {
namespace {

std::string RawId(StreamId id) {
  std::string raw;
  AppendBigEndian(raw, id.ms, sizeof id.ms);
  AppendBigEndian(raw, id.sequence, sizeof id.sequence);
  return raw;
}

void WriteId(StreamId id, RdbWriter& out) {
  out.Length(id.ms);
  out.Length(id.sequence);
}

void PackEntry(const StreamEntry& entry, const StreamEntry& first, ListpackWriter& node) {
  const bool usual = entry.names == first.names;
  const auto fields = static_cast<int64_t>(entry.FieldCount());
  node.Integer(usual ? kRdbEntryHasNodeNames : 0);
  node.Integer(static_cast<int64_t>(entry.id.ms - first.id.ms));
  node.Integer(static_cast<int64_t>(entry.id.sequence - first.id.sequence));
  if (!usual) node.Integer(fields);
  entry.ForEachField([&](std::string_view name, std::string_view value) {
    if (!usual) node.String(name);
    node.String(value);
  });
  node.Integer(usual ? 3 + fields : 4 + 2 * fields);
}

void WriteNode(const EntryLog& entries, EntryLog::Extent block, RdbWriter& out) {
  ListpackWriter node;
  std::optional<StreamEntry> first;
  entries.VisitRising(block.first, block.last, [&](const StreamEntry& entry) {
    if (!first) {
      first = entry;
      out.String(RawId(entry.id));
      node.Integer(static_cast<int64_t>(block.size));
      node.Integer(0);
      node.Integer(static_cast<int64_t>(entry.FieldCount()));
      entry.ForEachField([&](std::string_view name, std::string_view) { node.String(name); });
      node.Integer(0);
    }
    PackEntry(entry, *first, node);
    return true;
  });
  out.String(node.Finish());
}

void WriteGroup(const ConsumerGroup& group, RdbType type, RdbWriter& out) {
  const bool with_released = type == RdbType::kStream5;
  WriteId(group.position().last_delivered, out);
  out.Length(static_cast<uint64_t>(group.position().entries_read));
  out.Length(group.pending().size() - (with_released ? 0 : group.released_count()));
  for (const auto& [id, delivery] : group.pending()) {
    if (delivery.consumer == kNoConsumer && !with_released) continue;
    out.Bytes(RawId(id));
    out.Int64(delivery.time_ms);
    out.Length(delivery.count);
  }
  out.Length(group.consumer_names().size());
  for (const auto& [name, number] : group.consumer_names()) {
    const Consumer& consumer = *group.FindConsumer(number);
    out.String(name);
    out.Int64(consumer.seen_ms);
    if (type >= RdbType::kStream3) out.Int64(consumer.active_ms);
    out.Length(consumer.pending_count);
    group.VisitOwned(number, StreamId(), [&](StreamId id) { return out.Bytes(RawId(id)), true; });
  }
  if (!with_released) return;
  out.Length(group.released_count());
  auto at = group.by_age().begin();
  for (size_t i = 0; i < group.released_count(); ++i, ++at) out.Bytes(RawId(at->value));
}

void WriteReceipts(const Stream& stream, RdbWriter& out) {
  std::map<std::string_view, std::vector<Receipt>> by_producer;
  for (const auto& [number, record] : stream.receipts().records()) {
    by_producer[record.View().producer].push_back(record.View());
  }
  out.Length(stream.receipts().limits().seconds);
  out.Length(stream.receipts().limits().per_producer);
  out.Length(by_producer.size());
  for (const auto& [producer, receipts] : by_producer) {
    out.String(producer);
    out.Length(receipts.size());
    for (const Receipt& receipt : receipts) {
      out.String(receipt.token);
      WriteId(receipt.id, out);
    }
  }
  out.Length(stream.receipt_counts().added);
  out.Length(stream.receipt_counts().repeats);
}

// Names the first thing that only the newest form holds, or is empty.
std::string_view NewestFeature(const Stream& stream) {
  for (const auto& [name, group] : stream.groups()) {
    if (group->released_count() != 0) return "pending entries that XNACK has released";
  }
  const bool idempotent = stream.receipt_counts().added != 0 ||
                          !stream.receipts().records().empty() ||
                          stream.receipts().limits() != ReceiptLimits();
  return idempotent ? "the IDMP state of streams" : "";
}

}  // namespace

std::string_view LostInRdbStream(const Stream& stream, uint16_t target) {
  return target == kRdbOfRedis88 ? "" : NewestFeature(stream);
}

uint16_t WriteRdbStream(const Stream& stream, RdbWriter& out, uint16_t target) {
  const bool newest = target == kRdbOfRedis88 && !NewestFeature(stream).empty();
  const bool oldest = target < kRdbOfRedis72;
  const RdbType type = newest ? RdbType::kStream5 : oldest ? RdbType::kStream2 : RdbType::kStream3;
  const EntryLog& entries = stream.entries();
  out.ValueType(type);
  out.Length(entries.block_count());
  for (auto block = entries.BlockFrom({}); block;) {
    WriteNode(entries, *block, out);
    const auto after = block->first.Next();
    block = after ? entries.BlockFrom(*after) : std::nullopt;
  }
  out.Length(entries.size());
  WriteId(stream.history().last_id, out);
  WriteId(entries.FirstId(), out);
  WriteId(stream.history().max_deleted_id, out);
  out.Length(stream.history().entries_added);
  out.Length(stream.groups().size());
  for (const auto& [name, group] : stream.groups()) {
    out.String(name);
    WriteGroup(*group, type, out);
  }
  if (newest) WriteReceipts(stream, out);
  return newest ? kRdbOfRedis88 : oldest ? kRdbOfRedis70 : kRdbOfRedis72;
}

}  // namespace holdfast
