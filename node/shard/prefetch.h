#pragma once

#include <algorithm>
#include <span>

#include "node/shard/work.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {

// Calls `run` for each item until it returns false, having started to load the items' keys into the
// cache some way ahead. An item has a `key`, whose name is null if it has none.
template <typename Item, typename Run>
void RunPrefetched(Work& work, std::span<Item> items, const Run& run) {
  constexpr size_t kWindow = 32;
  while (!items.empty()) {
    const std::span<Item> window = items.first(std::min(items.size(), kWindow));
    const auto for_each_table = [&](auto prefetch) {
      for (const Item& item : window) {
        if (item.key.name.data() == nullptr) continue;
        if (const Database* database = work.KeyspaceOf(item.key).DatabaseIfAny(item.key.db)) {
          prefetch(database->table, item.key.hash);
        }
      }
    };
    if (window.size() > 1) {
      for_each_table([](const Table& table, uint64_t hash) { table.PrefetchSlot(hash); });
      for_each_table([](const Table& table, uint64_t hash) { table.PrefetchEntry(hash); });
    }
    for (Item& item : window) {
      if (!run(item)) return;
    }
    items = items.subspan(window.size());
  }
}

}  // namespace holdfast
