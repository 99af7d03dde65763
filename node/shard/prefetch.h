#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "node/shard/work.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {

constexpr size_t kPrefetchWindow = 32;

// Loads the objects, and then what they hold. It uses `objects` up.
void PrefetchObjects(std::span<const Object*> objects);

// Finding a value misses the cache at the slot, at the entry, at the object and at its elements.
// Taking each step for all the items before the next lets their misses overlap.
template <typename Item>
void PrefetchKeys(Work& work, std::span<Item> window) {
  std::array<const Table*, kPrefetchWindow> tables{};
  std::array<const Entry*, kPrefetchWindow> entries{};
  for (size_t i = 0; i < window.size(); ++i) {
    const Key& key = window[i].key;
    if (key.name.data() == nullptr) continue;
    if (const Database* database = work.KeyspaceOf(key).DatabaseIfAny(key.db)) {
      tables[i] = &database->table;
      tables[i]->PrefetchSlot(key.hash);
    }
  }
  for (size_t i = 0; i < window.size(); ++i) {
    if (tables[i] != nullptr) entries[i] = tables[i]->PrefetchEntry(window[i].key.hash);
  }
  std::array<const Object*, kPrefetchWindow> objects;
  size_t count = 0;
  for (const Entry* entry : entries) {
    if (entry != nullptr && entry->object() != nullptr) objects[count++] = entry->object();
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
