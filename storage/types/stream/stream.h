#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "storage/types/parts/object.h"
#include "storage/types/stream/consumer_group.h"
#include "storage/types/stream/entry_log.h"
#include "storage/types/stream/receipts.h"

namespace holdfast {

// What a stream knows of the entries that it has had.
struct StreamHistory {
  StreamId last_id;
  StreamId max_deleted_id;  // Trimming does not count.
  uint64_t entries_added = 0;
};

struct ReceiptCounts {
  uint64_t added = 0;
  uint64_t repeats = 0;
};

// Entries, the groups that consume them, and their producers' receipts. Threads: see Object.
//
// A function that takes a group's name needs the group to exist, unless it says otherwise, and so
// for a consumer. Pointers into a stream are good until its next write, and are no arguments for
// it.
class Stream final : public Object {
 public:
  static constexpr Type kType = Type::kStream;
  // Each delivery is logged with its group's name.
  static constexpr size_t kMaxGroupName = 1024;
  using Groups = OrderedMap<std::string, CopyOnWrite<ConsumerGroup>>;

  const EntryLog& entries() const { return entries_; }
  const StreamHistory& history() const { return history_; }
  const Groups& groups() const { return groups_; }
  const ConsumerGroup* FindGroup(std::string_view name) const;
  const Receipts& receipts() const { return receipts_; }
  const ReceiptCounts& receipt_counts() const { return receipt_counts_; }

  // The ID is after history().last_id.
  void Append(const StreamEntry& entry, size_t block_entries = EntryLog::kDefaultBlockEntries);
  // As XDEL does. Returns whether the entry was there.
  bool Delete(StreamId id);
  // Removes the entries in [from, to] without noting it in the history, and returns how many.
  size_t Trim(StreamId from, StreamId to);
  // Its last ID is no less than the last entry's.
  void SetHistory(const StreamHistory& history);

  // Creates the group if need be.
  void SetGroup(std::string_view group, GroupPosition position);
  void EraseGroup(std::string_view group);
  // The name is unused.
  ConsumerNumber AddConsumer(std::string_view group, std::string_view name, int64_t now_ms);
  // The number is unused too. Its times are yet to be set.
  void AddNumberedConsumer(std::string_view group, std::string_view name, ConsumerNumber number);
  void SetConsumerTimes(std::string_view group, ConsumerNumber consumer, int64_t seen_ms,
                        int64_t active_ms);
  // Sets the consumer's seen time without recording it. Otherwise a poll that finds nothing would
  // wait for the log, and would wake the other pollers.
  void NoteSeen(std::string_view group, ConsumerNumber consumer, int64_t now_ms);
  void EraseConsumer(std::string_view group, ConsumerNumber consumer);
  void SetPending(std::string_view group, StreamId id, Delivery delivery);
  // Returns whether the entry was pending.
  bool Acknowledge(std::string_view group, StreamId id);

  // Other limits than the present ones make it forget the receipts that it has.
  void SetReceiptLimits(ReceiptLimits limits);
  // It is not there yet.
  void AddReceipt(const Receipt& receipt);
  // There is one.
  void DropOldestReceipt();
  void SetReceiptCounts(ReceiptCounts counts);

  Type type() const override { return kType; }
  std::string_view encoding() const override { return "stream"; }
  size_t size() const override { return entries_.size(); }
  bool Vanishes() const override { return false; }
  size_t MemoryUsage() const override;
  std::unique_ptr<Object> Share() const override { return std::make_unique<Stream>(*this); }
  bool FreeSome() override;
  void Vacate(const PageSet& pages, Portion portion) override;
  uint64_t Serialize(uint64_t cursor, Journal& out) const override;
  bool Apply(uint8_t op, FieldReader& in) override;
  // The parts are the receipts.
  int64_t NextPartExpiry() const override { return receipts_.NextExpiry(); }
  size_t ExpireParts(int64_t now_ms, size_t limit) override;

 private:
  template <typename Change>
  void EditGroup(std::string_view name, Change change);

  EntryLog entries_;
  StreamHistory history_;
  Groups groups_;
  size_t group_bytes_ = 0;
  Receipts receipts_;
  ReceiptCounts receipt_counts_;
};

}  // namespace holdfast
