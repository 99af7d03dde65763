#include "storage/types/stream/stream.h"

#include <algorithm>

#include "base/allocation.h"
#include "storage/types/stream/stream_op.h"
#include "storage/types/stream/stream_replay.h"

namespace holdfast {
namespace {

size_t BytesOf(std::string_view name, const ConsumerGroup& group) {
  return StringHeapSize(name.size()) + CopyOnWrite<ConsumerGroup>::BoxSize() + group.MemoryUsage();
}

}  // namespace

const ConsumerGroup* Stream::FindGroup(std::string_view name) const {
  const CopyOnWrite<ConsumerGroup>* group = groups_.Find(name);
  return group == nullptr ? nullptr : &**group;
}

void Stream::Append(const StreamEntry& entry, size_t block_entries) {
  Record(StreamOp::kAppend, entry.id, entry.names, entry.values);
  entries_.Append(entry, block_entries);
  history_.last_id = entry.id;
  ++history_.entries_added;
}

bool Stream::Delete(StreamId id) {
  if (entries_.Erase(id, id) == 0) return false;
  Record(StreamOp::kDelete, id);
  history_.max_deleted_id = std::max(history_.max_deleted_id, id);
  return true;
}

size_t Stream::Trim(StreamId from, StreamId to) {
  const size_t removed = entries_.Erase(from, to);
  if (removed != 0) Record(StreamOp::kTrim, from, to);
  return removed;
}

void Stream::SetHistory(const StreamHistory& history) {
  Record(StreamOp::kSetHistory, history.last_id, history.max_deleted_id, history.entries_added);
  history_ = history;
}

template <typename Change>
void Stream::EditGroup(std::string_view name, Change change) {
  CopyOnWrite<ConsumerGroup>& group = groups_.EditAt(name);
  group_bytes_ -= group->MemoryUsage();
  change(group.Edit());
  group_bytes_ += group->MemoryUsage();
}

void Stream::SetGroup(std::string_view group, GroupPosition position) {
  Record(StreamOp::kSetGroup, group, position.last_delivered, position.entries_read);
  if (FindGroup(group) == nullptr) {
    groups_.Insert(std::string(group));
    group_bytes_ += BytesOf(group, *FindGroup(group));
  }
  EditGroup(group, [&](ConsumerGroup& edited) { edited.set_position(position); });
}

void Stream::EraseGroup(std::string_view group) {
  Record(StreamOp::kEraseGroup, group);
  group_bytes_ -= BytesOf(group, *FindGroup(group));
  groups_.EraseAt(group);
}

void Stream::AddNumberedConsumer(std::string_view group, std::string_view name,
                                 ConsumerNumber number) {
  Record(StreamOp::kAddConsumer, group, number, name);
  EditGroup(group, [&](ConsumerGroup& edited) { edited.AddConsumer(number, name); });
}

ConsumerNumber Stream::AddConsumer(std::string_view group, std::string_view name, int64_t now_ms) {
  const ConsumerNumber number = FindGroup(group)->UnusedNumber();
  AddNumberedConsumer(group, name, number);
  SetConsumerTimes(group, number, now_ms, Consumer::kNeverActive);
  return number;
}

void Stream::SetConsumerTimes(std::string_view group, ConsumerNumber consumer, int64_t seen_ms,
                              int64_t active_ms) {
  Record(StreamOp::kSetConsumerTimes, group, consumer, seen_ms, active_ms);
  EditGroup(group, [&](ConsumerGroup& edited) { edited.SetTimes(consumer, seen_ms, active_ms); });
}

void Stream::NoteSeen(std::string_view group, ConsumerNumber consumer, int64_t now_ms) {
  EditGroup(group, [&](ConsumerGroup& edited) {
    edited.SetTimes(consumer, now_ms, edited.FindConsumer(consumer)->active_ms);
  });
}

void Stream::EraseConsumer(std::string_view group, ConsumerNumber consumer) {
  Record(StreamOp::kEraseConsumer, group, consumer);
  EditGroup(group, [&](ConsumerGroup& edited) { edited.EraseConsumer(consumer); });
}

void Stream::SetPending(std::string_view group, StreamId id, Delivery delivery) {
  Record(StreamOp::kSetPending, group, id, delivery.consumer, delivery.time_ms, delivery.count);
  EditGroup(group, [&](ConsumerGroup& edited) { edited.SetPending(id, delivery); });
}

bool Stream::Acknowledge(std::string_view group, StreamId id) {
  if (FindGroup(group)->pending().Find(id) == nullptr) return false;
  Record(StreamOp::kAcknowledge, group, id);
  EditGroup(group, [&](ConsumerGroup& edited) { edited.ErasePending(id); });
  return true;
}

void Stream::SetReceiptLimits(ReceiptLimits limits) {
  if (limits == receipts_.limits()) return;
  Record(StreamOp::kSetReceiptLimits, limits.seconds, limits.per_producer);
  receipts_.Reset(limits);
}

void Stream::AddReceipt(const Receipt& receipt) {
  Record(StreamOp::kAddReceipt, receipt.producer, receipt.token, receipt.id);
  receipts_.Add(receipt);
  ++receipt_counts_.added;
}

void Stream::SetReceiptCounts(ReceiptCounts counts) {
  Record(StreamOp::kSetReceiptCounts, counts.added, counts.repeats);
  receipt_counts_ = counts;
}

void Stream::DropOldestReceipt() {
  Record(StreamOp::kDropOldestReceipt);
  receipts_.DropOldest();
}

size_t Stream::ExpireParts(int64_t now_ms, size_t limit) {
  size_t removed = 0;
  for (; removed < limit && receipts_.NextExpiry() <= std::min(now_ms, kNever - 1); ++removed) {
    DropOldestReceipt();
  }
  return removed;
}

size_t Stream::MemoryUsage() const {
  return AllocatedSize(sizeof(*this)) + entries_.MemoryUsage() + groups_.MemoryUsage() +
         group_bytes_ + receipts_.MemoryUsage();
}

uint64_t Stream::Serialize(uint64_t cursor, Journal& out) const {
  return SerializeStream(*this, cursor, out);
}

bool Stream::Apply(uint8_t op, FieldReader& in) { return ApplyToStream(*this, op, in); }

bool Stream::FreeSome() {
  constexpr int kGroupsAtOnce = 16;
  if (!entries_.FreeSome() || !receipts_.FreeSome()) return false;
  for (int i = 0; i < kGroupsAtOnce && !groups_.empty(); ++i) {
    const auto last = --groups_.end();
    CopyOnWrite<ConsumerGroup>& group = groups_.Edit(last);
    if (!group.shared() && !group.Edit().FreeSome()) return false;
    groups_.Erase(last);
  }
  return groups_.empty();
}

void Stream::Vacate(const PageSet& pages, Portion portion) {
  entries_.Vacate(pages, portion);
  receipts_.Vacate(pages, portion);
  // One of a few groups may be most of the stream. Many are too many to visit each time.
  constexpr size_t kFewGroups = 256;
  const bool few = groups_.size() <= kFewGroups;
  groups_.Vacate(pages, few ? Portion() : portion, [&](Groups::Item& item) {
    pages.VacateContents(item.key);
    ConsumerGroup* group = item.value.Vacate(pages);
    if (group != nullptr) group->Vacate(pages, few ? portion : Portion());
  });
}

}  // namespace holdfast
