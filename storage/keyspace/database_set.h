#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "storage/effects/key.h"
#include "storage/keyspace/block_pool.h"
#include "storage/keyspace/database.h"
#include "storage/keyspace/slot_counts.h"

namespace holdfast {

// One shard's databases by number, and the counts of what they hold. It logs nothing and tells
// nobody, so only Keyspace and its parts may change it. One thread at a time: the one that has the
// keyspace.
class DatabaseSet {
 public:
  // `count` is how many databases clients can select.
  explicit DatabaseSet(int count);

  int count() const { return static_cast<int>(databases_.size()) + lowest_db_; }
  bool Has(int db) const { return db >= lowest_db_ && db < count(); }
  // Null if the database has had no key since it was last dropped.
  const Database* IfAny(int db) const { return databases_[db - lowest_db_].get(); }
  // The numbers of those that are not null, the server's own and the shadows included.
  std::span<const int> in_use() const { return in_use_; }
  // Or has had.
  bool has_shadows() const { return has_shadows_; }
  // Keys, values and tables.
  size_t memory() const { return memory_; }
  const SlotCounts& slots() const { return slots_; }
  // For their entries. A database that is dropped must go before it.
  BlockPool& pool() { return pool_; }

  Entry* Find(const Key& key) const {
    const Database* database = IfAny(key.db);
    return database == nullptr ? nullptr : database->table.Find(key.name, key.hash);
  }

  // Makes the database if there is none.
  Database& Open(int db) {
    Database* database = databases_[db - lowest_db_].get();
    return database != nullptr ? *database : Make(db);
  }
  // Hands the database over, or null if there is none.
  std::unique_ptr<Database> Drop(int db);
  // Two clients' databases, with their shadows.
  void Swap(int a, int b);

  // These two change the table and count its memory. The entry is for Count.
  void Insert(Database& database, const Key& key, Entry* entry) {
    memory_ -= database.table.MemoryUsage();
    database.table.Insert(key.hash, entry);
    memory_ += database.table.MemoryUsage();
  }
  void Erase(Database& database, const Key& key, const Entry* entry) {
    memory_ -= database.table.MemoryUsage();
    database.table.Erase(key.hash, entry);
    memory_ += database.table.MemoryUsage();
  }

  // Adds an entry to every count if `sign` is +1, and takes it off them if it is -1. Returns by how
  // many bytes they grew.
  size_t Count(Database& database, const Key& key, const Entry& entry, int sign) {
    const size_t bytes = entry.MemoryUsage() * sign;
    database.entry_bytes += bytes;
    memory_ += bytes;
    if (slots_.enabled()) {
      const auto keys = static_cast<size_t>(sign);
      slots_.Add(database, key, {keys, entry.expiry() == kNever ? 0 : keys, bytes});
    }
    if (entry.expiry() != kNever) {
      database.expiring += sign;
      database.expiry_sum += __int128_t{entry.expiry()} * sign;
    }
    return bytes;
  }
  // A counted entry has changed its size. A decrease is a growth that wraps around.
  void CountGrowth(Database& database, const Key& key, size_t bytes) {
    database.entry_bytes += bytes;
    memory_ += bytes;
    if (slots_.enabled()) slots_.Add(database, key, {.bytes = bytes});
  }

  // See SlotCounts.
  void CountSlots(int stride) { slots_.Enable(stride); }
  void FreezeSlots(const SlotSet& frozen, const SlotSet& hidden);

 private:
  Database& Make(int db);

  const int lowest_db_;
  bool has_shadows_ = false;
  BlockPool pool_;
  std::vector<std::unique_ptr<Database>> databases_;
  std::vector<int> in_use_;
  size_t memory_ = 0;
  SlotCounts slots_;
};

}  // namespace holdfast
