#include "storage/types/stream/stream_replay.h"

#include "storage/types/stream/stream.h"
#include "storage/types/stream/stream_op.h"

namespace holdfast {
namespace {

// A cursor is a section and a position in it. The sections are the entries, the receipts, and two
// for each group, numbered by its position: the consumers, and then the pending entries. Each
// section's function returns the position to go on from, or 0 at its end.
constexpr int kPositionBits = 36;
constexpr uint64_t kEntriesSection = 0;
constexpr uint64_t kReceiptsSection = 1;
constexpr uint64_t kFirstGroupSection = 2;

template <typename Map, typename Visitor>
uint64_t VisitSlice(const Map& map, uint64_t position, Visitor visit) {
  constexpr size_t kItemsPerSlice = 1024;
  auto at = map.From(position);
  for (size_t i = 0; i < kItemsPerSlice && at != map.end(); ++i, ++at) visit(*at);
  return at == map.end() ? 0 : at.position();
}

uint64_t SerializeEntries(const Stream& stream, uint64_t position, Journal& out) {
  const uint64_t next = stream.entries().VisitSlice(position, [&](const StreamEntry& entry) {
    out.Record(StreamOp::kAppend, entry.id, entry.names, entry.values);
  });
  if (next == 0) {
    const StreamHistory& history = stream.history();
    out.Record(StreamOp::kSetHistory, history.last_id, history.max_deleted_id,
               history.entries_added);
  }
  return next;
}

uint64_t SerializeReceipts(const Stream& stream, uint64_t position, Journal& out) {
  const ReceiptLimits& limits = stream.receipts().limits();
  if (position == 0) out.Record(StreamOp::kSetReceiptLimits, limits.seconds, limits.per_producer);
  const uint64_t next = VisitSlice(stream.receipts().records(), position, [&](const auto& item) {
    const Receipt receipt = item.value.View();
    out.Record(StreamOp::kAddReceipt, receipt.producer, receipt.token, receipt.id);
  });
  const ReceiptCounts& counts = stream.receipt_counts();
  if (next == 0) out.Record(StreamOp::kSetReceiptCounts, counts.added, counts.repeats);
  return next;
}

uint64_t SerializeConsumers(std::string_view name, const ConsumerGroup& group, uint64_t position,
                            Journal& out) {
  if (position == 0) {
    out.Record(StreamOp::kSetGroup, name, group.position().last_delivered,
               group.position().entries_read);
  }
  return VisitSlice(group.consumer_names(), position, [&](const auto& item) {
    const Consumer& consumer = *group.FindConsumer(item.value);
    out.Record(StreamOp::kAddConsumer, name, consumer.number, std::string_view(consumer.name));
    out.Record(StreamOp::kSetConsumerTimes, name, consumer.number, consumer.seen_ms,
               consumer.active_ms);
  });
}

// By age, so that deliveries of the same time keep their order.
uint64_t SerializePending(std::string_view name, const ConsumerGroup& group, uint64_t position,
                          Journal& out) {
  return VisitSlice(group.by_age(), position, [&](const auto& item) {
    const Delivery& delivery = *group.pending().Find(item.value);
    out.Record(StreamOp::kSetPending, name, item.value, delivery.consumer, delivery.time_ms,
               delivery.count);
  });
}

bool ApplyToEntries(Stream& stream, uint8_t op, FieldReader& in) {
  const StreamId id = ReadStreamId(in);
  switch (static_cast<StreamOp>(op)) {
    case StreamOp::kAppend: {
      const StreamEntry entry = {id, in.Bytes(), in.Bytes()};
      if (!in.ok() || id <= stream.history().last_id || !entry.WellFormed()) return false;
      return stream.Append(entry), true;
    }
    case StreamOp::kDelete:
      return in.ok() && stream.Delete(id);
    case StreamOp::kTrim: {
      const StreamId to = ReadStreamId(in);
      return in.ok() && stream.Trim(id, to) != 0;
    }
    case StreamOp::kSetHistory: {
      const StreamHistory history = {id, ReadStreamId(in), in.Unsigned()};
      if (!in.ok() || id < stream.entries().LastId()) return false;
      return stream.SetHistory(history), true;
    }
    default:
      return false;
  }
}

bool ApplyToGroup(Stream& stream, uint8_t op, FieldReader& in) {
  const std::string_view name = in.Bytes();
  const ConsumerGroup* group = stream.FindGroup(name);
  if (group == nullptr && static_cast<StreamOp>(op) != StreamOp::kSetGroup) return false;
  const auto known = [&](auto consumer) { return group->FindConsumer(consumer) != nullptr; };
  switch (static_cast<StreamOp>(op)) {
    case StreamOp::kSetGroup: {
      const GroupPosition position = {ReadStreamId(in), in.Signed()};
      return in.ok() && (stream.SetGroup(name, position), true);
    }
    case StreamOp::kEraseGroup:
      return in.ok() && (stream.EraseGroup(name), true);
    case StreamOp::kAddConsumer: {
      const ConsumerNumber number = in.Unsigned();
      const std::string_view consumer = in.Bytes();
      if (!in.ok() || number == kNoConsumer || known(number) || known(consumer)) return false;
      return stream.AddNumberedConsumer(name, consumer, number), true;
    }
    case StreamOp::kSetConsumerTimes: {
      const ConsumerNumber number = in.Unsigned();
      const int64_t seen_ms = in.Signed();
      const int64_t active_ms = in.Signed();
      return in.ok() && known(number) &&
             (stream.SetConsumerTimes(name, number, seen_ms, active_ms), true);
    }
    case StreamOp::kEraseConsumer: {
      const ConsumerNumber number = in.Unsigned();
      return known(number) && (stream.EraseConsumer(name, number), true);
    }
    case StreamOp::kSetPending: {
      const StreamId id = ReadStreamId(in);
      const Delivery delivery = {in.Unsigned(), in.Signed(), in.Signed()};
      if (!in.ok() || (delivery.consumer != kNoConsumer && !known(delivery.consumer))) return false;
      return stream.SetPending(name, id, delivery), true;
    }
    case StreamOp::kAcknowledge: {
      const StreamId id = ReadStreamId(in);
      return in.ok() && stream.Acknowledge(name, id);
    }
    default:
      return false;
  }
}

bool ApplyToReceipts(Stream& stream, uint8_t op, FieldReader& in) {
  switch (static_cast<StreamOp>(op)) {
    case StreamOp::kSetReceiptLimits: {
      const ReceiptLimits limits = {in.Signed(), in.Signed()};
      return limits.Valid() && (stream.SetReceiptLimits(limits), true);
    }
    case StreamOp::kAddReceipt: {
      const Receipt receipt = {in.Bytes(), in.Bytes(), ReadStreamId(in)};
      if (!in.ok() || stream.receipts().Find(receipt.producer, receipt.token)) return false;
      return stream.AddReceipt(receipt), true;
    }
    case StreamOp::kDropOldestReceipt:
      return !stream.receipts().records().empty() && (stream.DropOldestReceipt(), true);
    case StreamOp::kSetReceiptCounts: {
      const ReceiptCounts counts = {in.Unsigned(), in.Unsigned()};
      return in.ok() && (stream.SetReceiptCounts(counts), true);
    }
    default:
      return false;
  }
}

}  // namespace

uint64_t SerializeStream(const Stream& stream, uint64_t cursor, Journal& out) {
  uint64_t section = cursor >> kPositionBits;
  uint64_t position = cursor - (section << kPositionBits);
  if (section == kEntriesSection) {
    position = SerializeEntries(stream, position, out);
    if (position == 0) ++section;
  } else if (section == kReceiptsSection) {
    position = SerializeReceipts(stream, position, out);
    if (position == 0 && stream.groups().empty()) return 0;
    if (position == 0) ++section;
  } else if (auto group = stream.groups().From((section - kFirstGroupSection) / 2);
             section % 2 == 0) {
    position = SerializeConsumers(group->key, *group->value, position, out);
    if (position == 0) ++section;
  } else {
    position = SerializePending(group->key, *group->value, position, out);
    if (position == 0 && ++group == stream.groups().end()) return 0;
    if (position == 0) section = kFirstGroupSection + 2 * group.position();
  }
  return (section << kPositionBits) | position;
}

bool ApplyToStream(Stream& stream, uint8_t op, FieldReader& in) {
  if (op < static_cast<uint8_t>(StreamOp::kSetGroup)) return ApplyToEntries(stream, op, in);
  if (op < static_cast<uint8_t>(StreamOp::kSetReceiptLimits)) return ApplyToGroup(stream, op, in);
  return ApplyToReceipts(stream, op, in);
}

}  // namespace holdfast
