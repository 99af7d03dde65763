#include "node/features/scripting/stored_libraries.h"

#include <fmt/core.h>

#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "storage/keyspace/keyspace.h"
#include "storage/types/hash.h"

namespace holdfast {

std::string_view LibrariesStamp(Work& work) {
  const Key key = LibrariesStampKey();
  const Entry* entry = work.KeyspaceOf(key).Find(key);
  return entry == nullptr ? std::string_view() : entry->string();
}

StoredLibraries ReadLibraries(Work& work) {
  const Key key = LibrarySourcesKey();
  Keyspace& keyspace = work.KeyspaceOf(key);
  StoredLibraries stored;
  stored.stamp = LibrariesStamp(work);
  if (const Entry* entry = keyspace.Find(key)) {
    for (const Member source : static_cast<const Hash*>(entry->object())->fields()) {
      stored.sources.emplace(source.key, source.value);
    }
  }
  stored.epoch = keyspace.epoch_consulted();
  return stored;
}

std::string StampLibraries(Work& work) {
  const Key key = LibrariesStampKey();
  Keyspace& keyspace = work.KeyspaceOf(key);
  std::string stamp = fmt::format("{:016x}", work.worker().random().Next());
  keyspace.SetString(key, keyspace.Find(key), stamp, kNever);
  return stamp;
}

}  // namespace holdfast
