#include "storage/keyspace/database_set.h"

#include <utility>

namespace holdfast {

DatabaseSet::DatabaseSet(int count)
    : lowest_db_(kLowestDb - count), databases_(count - lowest_db_) {}

Database& DatabaseSet::Make(int db) {
  Database& database = *(databases_[db - lowest_db_] = std::make_unique<Database>());
  memory_ += database.MemoryUsage();
  slots_.Prepare(database);
  in_use_.push_back(db);
  has_shadows_ = has_shadows_ || IsShadowDb(db);
  return database;
}

std::unique_ptr<Database> DatabaseSet::Drop(int db) {
  std::unique_ptr<Database> database = std::move(databases_[db - lowest_db_]);
  if (database == nullptr) return nullptr;
  std::erase(in_use_, db);
  memory_ -= database->MemoryUsage();
  return database;
}

void DatabaseSet::Swap(int a, int b) {
  for (const auto& [x, y] : {std::pair(a, b), std::pair(CounterpartDb(a), CounterpartDb(b))}) {
    std::swap(databases_[x - lowest_db_], databases_[y - lowest_db_]);
    for (int& db : in_use_) db = db == x ? y : db == y ? x : db;
  }
}

void DatabaseSet::FreezeSlots(const SlotSet& frozen, const SlotSet& hidden) {
  slots_.Freeze(frozen, hidden);
  for (const int db : in_use_) slots_.Recount(db, Open(db));
}

}  // namespace holdfast
