#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "node/engine/work.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {

constexpr size_t kPrefetchWindow = 32;

// Loads the objects, and then what they hold. It uses `objects` up.
void PrefetchObjects(std::span<const Object*> objects);

// Up to a window of slots or entries, which start to load together. A prefetch holds the processor
// up until its page is found, and only those that are few instructions apart look for their pages
// at the same time. So their addresses are worked out first.
template <typename Place>
class PrefetchList {
 public:
  // Null is left out.
  void Add(const Place* place) {
    places_[size_] = place;
    size_ += place != nullptr ? 1 : 0;
  }
  void Load() const {
    for (const Place* place : places()) Table::PrefetchAt(place);
  }
  std::span<const Place* const> places() const { return {places_.data(), size_}; }

 private:
  std::array<const Place*, kPrefetchWindow> places_;
  size_t size_ = 0;
};

// Finding a value misses the cache at the slot, at the entry, at the object and at its elements.
// Taking each step for all the items before the next lets their misses overlap.
template <typename Item>
void PrefetchKeys(Work& work, std::span<Item> window) {
  std::array<const Table*, kPrefetchWindow> tables{};
  PrefetchList<uint64_t> homes;
  for (size_t i = 0; i < window.size(); ++i) {
    const Key& key = window[i].key;
    if (key.name.data() == nullptr) continue;
    if (const Database* database = work.KeyspaceOf(key).DatabaseIfAny(key.db)) {
      tables[i] = &database->table;
      homes.Add(tables[i]->HomeOf(key.hash));
    }
  }
  homes.Load();
  PrefetchList<Entry> entries;
  for (size_t i = 0; i < window.size(); ++i) {
    if (tables[i] != nullptr) entries.Add(tables[i]->LikelyEntry(window[i].key.hash));
  }
  entries.Load();
  std::array<const Object*, kPrefetchWindow> objects;
  size_t count = 0;
  for (const Entry* entry : entries.places()) {
    if (entry->object() != nullptr) objects[count++] = entry->object();
  }
  if (count != 0) PrefetchObjects({objects.data(), count});
}

// Calls `run` for each item until it returns false, having started to load the items' keys into the
// cache some way ahead. An item has a `key`, whose name is null if it has none.
template <typename Item, typename Run>
void RunPrefetched(Work& work, std::span<Item> items, const Run& run) {
  while (!items.empty()) {
    const std::span<Item> window = items.first(std::min(items.size(), kPrefetchWindow));
    if (window.size() > 1) PrefetchKeys(work, window);
    for (Item& item : window) {
      if (!run(item)) return;
    }
    items = items.subspan(window.size());
  }
}

}  // namespace holdfast
