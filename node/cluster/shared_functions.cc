#include "node/cluster/shared_functions.h"

#include <fmt/core.h>

#include "node/script/libraries.h"
#include "node/shard/shard_worker.h"
#include "node/shard/work.h"
#include "storage/effects/wire.h"
#include "storage/keyspace/keyspace.h"
#include "storage/types/hash.h"

namespace holdfast {

std::string ExportFunctions(Work& work) {
  const Key key = Libraries::SourcesKey();
  std::string out;
  if (const Entry* entry = work.KeyspaceOf(key).Find(key)) {
    for (const Member source : static_cast<const Hash*>(entry->object())->fields()) {
      PutField(out, source.key);
      PutField(out, source.value);
    }
  }
  return out;
}

Status ImportFunctions(Work& work, std::string_view exported) {
  TRY(work.MayWrite());
  const Key key = Libraries::SourcesKey();
  Keyspace& keyspace = work.KeyspaceOf(key);
  Entry* entry = keyspace.Find(key);
  std::vector<std::pair<std::string_view, std::string_view>> lacking;
  for (FieldReader in(exported); !in.empty();) {
    const std::string_view name = in.Bytes();
    const std::string_view source = in.Bytes();
    if (!in.ok()) return Error("ERR the function libraries are malformed");
    if (entry == nullptr || !static_cast<const Hash*>(entry->object())->Find(name)) {
      lacking.emplace_back(name, source);
    }
  }
  if (lacking.empty()) return Ok();
  auto& stored =
      static_cast<Hash&>(entry != nullptr ? keyspace.Edit(key, *entry)
                                          : keyspace.Create(key, MakeObject(Hash::kType)));
  for (const auto& [name, source] : lacking) stored.Set(name, source);
  keyspace.EndEdits();
  const Key stamp = Libraries::StampKey();
  keyspace.SetString(stamp, keyspace.Find(stamp),
                     fmt::format("{:016x}", work.worker().random().Next()), kNever);
  return Ok();
}

}  // namespace holdfast
