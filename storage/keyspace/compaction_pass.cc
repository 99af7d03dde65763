#include "storage/keyspace/compaction_pass.h"

#include <algorithm>

#include "base/page_set.h"

namespace holdfast {
namespace {

constexpr size_t kStepBytes = size_t{256} << 10;

size_t KeysPerStep(const Database& database) {
  constexpr size_t kMaxKeys = 128;
  return std::clamp<size_t>(kStepBytes * database.table.size() / database.MemoryUsage(), 1,
                            kMaxKeys);
}

}  // namespace

size_t CompactionPass::StepsToVacate() const {
  size_t steps = 0;
  for (const int db : databases_.in_use()) {
    const Database& database = *databases_.IfAny(db);
    steps += 1 + std::max(database.table.size() / KeysPerStep(database),
                          database.MemoryUsage() / kStepBytes);
  }
  return steps;
}

uint64_t CompactionPass::Vacate(int db, uint64_t cursor, const PageSet& pages) {
  Database& database = databases_.Open(db);
  database.table.Vacate(cursor, pages);
  std::vector<Entry*> entries;
  cursor = database.table.Scan(cursor, KeysPerStep(database), entries);
  for (const Entry* entry : entries) Prefetch(entry->object());
  for (Entry* entry : entries) {
    if (entry->object() == nullptr && !entry->ShouldMove(pages)) continue;
    const size_t before = entry->MemoryUsage();
    if (before > kStepBytes && entry->type() != Type::kString) {
      big_values_.push_back({db, std::string(entry->key()), before / kStepBytes + 1});
    } else if (Object* object = entry->object()) {
      object->Vacate(pages, Portion());
    }
    Entry* moved = entry->Vacate(pages);
    // A copy may have less spare room.
    const size_t growth = moved->MemoryUsage() - before;
    if (moved == entry && growth == 0) continue;
    const Key key(db, moved->key());
    database.table.Replace(key.hash, entry, moved);
    databases_.CountGrowth(database, key, growth);
  }
  return cursor;
}

bool CompactionPass::VacateRest(const PageSet& pages) {
  if (big_values_.empty()) return false;
  BigValue& big = big_values_.back();
  // The key may have another value by now, for which these portions would be too big.
  Entry* entry = databases_.Find(Key(big.db, big.key));
  Object* object = entry != nullptr ? entry->object() : nullptr;
  const bool goes_on = object != nullptr && entry->type() != Type::kString &&
                       object->MemoryUsage() / big.portions <= 2 * kStepBytes;
  if (goes_on) object->Vacate(pages, Portion::Nth(big.next++, big.portions));
  if (!goes_on || big.next == big.portions) big_values_.pop_back();
  return true;
}

}  // namespace holdfast
