#include "node/features/sharing/stored_record.h"

#include <vector>

#include "node/engine/work.h"
#include "storage/keyspace/keyspace.h"
#include "storage/types/hash.h"
#include "storage/types/make_object.h"

namespace holdfast {
namespace {

// The names are stored, and the key's carries the version of this layout.
Key RecordKey() { return {kSystemDb, "{shared}:1:record"}; }
constexpr std::string_view kSerialField = "serial";

const Hash* FindRecord(Work& work) {
  const Key key = RecordKey();
  const Entry* entry = work.KeyspaceOf(key).FindStored(key);
  return entry == nullptr || entry->type() != Hash::kType
             ? nullptr
             : static_cast<const Hash*>(entry->object());
}

template <typename Goes>
Status Rewrite(Work& work, const SharedItems& items, bool any_goes, Goes goes) {
  TRY(work.MayWrite());
  const SharedRecord former =
      any_goes ? ReadSharedRecord(work) : SharedRecord{.serial = StoredSerial(work)};
  const Key key = RecordKey();
  Keyspace& keyspace = work.KeyspaceOf(key);
  Entry* entry = keyspace.Find(key);
  auto& stored =
      static_cast<Hash&>(entry != nullptr ? keyspace.Edit(key, *entry)
                                          : keyspace.Create(key, MakeObject(Hash::kType)));
  std::string bytes;
  PutField(bytes, former.serial + 1);
  stored.Set(kSerialField, bytes);
  for (const auto& [name, item] : former.items) {
    if (goes(name, item)) stored.Erase(name);
  }
  for (const auto& [name, item] : items) {
    bytes.clear();
    item.Encode(bytes);
    stored.Set(name, bytes);
  }
  keyspace.EndEdits();
  return Ok();
}

}  // namespace

uint64_t StoredSerial(Work& work) {
  const Hash* stored = FindRecord(work);
  return stored == nullptr ? 0 : FieldReader(stored->Find(kSerialField).value_or("")).Unsigned();
}

SharedRecord ReadSharedRecord(Work& work) {
  SharedRecord record{.serial = StoredSerial(work)};
  if (const Hash* stored = FindRecord(work)) {
    for (const Member field : stored->fields()) {
      FieldReader in(field.value);
      if (field.key != kSerialField) record.items.emplace(field.key, SharedItem::Decode(in));
    }
  }
  return record;
}

Status StoreSharedItems(Work& work, const SharedItems& items) {
  return Rewrite(
      work, items, items.contains(kLoadedUsersItem),
      [&](std::string_view name, const SharedItem& item) { return Obsoletes(items, name, item); });
}

Status ClearSharedItems(Work& work) {
  return Rewrite(work, {}, true, [](std::string_view, const SharedItem&) { return true; });
}

}  // namespace holdfast
