#include "node/features/cluster/moves/shared_functions.h"

#include <vector>

#include "node/engine/work.h"
#include "node/features/scripting/scripting.h"
#include "node/features/scripting/stored_libraries.h"
#include "storage/effects/wire.h"
#include "storage/keyspace/keyspace.h"
#include "storage/types/hash.h"
#include "storage/types/make_object.h"

namespace holdfast {

std::string ExportFunctions(Work& work) {
  std::string out;
  for (const auto& [name, source] : ReadLibraries(work).sources) {
    PutField(out, name);
    PutField(out, source);
  }
  return out;
}

Status ImportFunctions(Work& work, Scripting& scripting, std::string_view exported) {
  TRY(work.MayWrite());
  const Key key = LibrarySourcesKey();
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
  StampLibraries(work);
  scripting.ShareLibraries(work);
  return Ok();
}

}  // namespace holdfast
