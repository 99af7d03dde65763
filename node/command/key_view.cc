#include "node/command/key_view.h"

#include "node/command/client.h"
#include "node/command/errors.h"
#include "node/command/stats.h"
#include "node/config/keyspace_events.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "storage/types/long_string.h"
#include "storage/types/make_object.h"

namespace holdfast {
namespace {

uint64_t ReverseBits(uint64_t value) {
  value = __builtin_bswap64(value);
  value = ((value & 0x0f0f0f0f0f0f0f0f) << 4) | ((value >> 4) & 0x0f0f0f0f0f0f0f0f);
  value = ((value & 0x3333333333333333) << 2) | ((value >> 2) & 0x3333333333333333);
  return ((value & 0x5555555555555555) << 1) | ((value >> 1) & 0x5555555555555555);
}

}  // namespace

int KeyView::db() const { return client_.db; }
int64_t KeyView::now_ms() const { return work_.now_ms(); }
Random& KeyView::random() const { return work_.worker().random(); }

void KeyView::EndEditsOfShards() {
  if (command_.one_key && first_key_ != nullptr) return work_.KeyspaceOf(*first_key_).EndEdits();
  for (const int shard : work_.held()) work_.engine().shard(shard).keyspace().EndEdits();
}

inline Entry* KeyView::FindEntry(const Key& key, bool touch) {
  Keyspace& keyspace = work_.KeyspaceOf(key);
  Entry* entry = keyspace.Find(key);
  if (entry != nullptr) {
    // A hash may have been given a stand-in, which goes when the edits end.
    edited_ = edited_ || entry->type() == Type::kHash;
    if (touch && (!client_.no_touch || command_.Has(kAlwaysTouches))) keyspace.Touch(*entry);
  }
  if (command_.Has(kReadOnly) && key.db >= 0) NoteRead(key, entry != nullptr);
  return entry;
}

inline void KeyView::NoteRead(const Key& key, bool hit) {
  stats_.Add(hit ? Counter::kHits : Counter::kMisses);
  if (!hit) work_.Notify(kKeyMissEvents, "keymiss", key);
  if (client_.read_observer != nullptr) client_.read_observer->Read(work_, client_, key);
}

inline void KeyView::NoteOverwrite(const Key& key, const Entry* old, Type type) {
  if (old == nullptr) return;
  work_.Notify(kOverwrittenEvents, "overwritten", key);
  if (old->type() != type) work_.Notify(kTypeChangedEvents, "type_changed", key);
}

const Entry* KeyView::Find(KeyArg key) { return FindEntry(Resolve(key), true); }

const Entry* KeyView::Peek(KeyArg key) { return FindEntry(Resolve(key), false); }

Result<const Entry*> KeyView::FindString(KeyArg key) {
  const Entry* entry = FindEntry(Resolve(key), true);
  if (entry != nullptr && entry->type() != Type::kString) return WrongType();
  return entry;
}

Result<const Object*> KeyView::ReadObject(KeyArg key, Type type) {
  const Entry* entry = FindEntry(Resolve(key), true);
  if (entry == nullptr) return nullptr;
  if (entry->type() != type) return WrongType();
  return entry->object();
}

Result<Object*> KeyView::WriteObject(KeyArg which, Type type, bool create) {
  const Key key = Resolve(which);
  Entry* entry = FindEntry(key, true);
  if (entry == nullptr && !create) return nullptr;
  if (entry != nullptr && entry->type() != type) return WrongType();
  edited_ = true;
  Keyspace& keyspace = work_.KeyspaceOf(key);
  return entry != nullptr ? &keyspace.Edit(key, *entry) : &keyspace.Create(key, MakeObject(type));
}

void KeyView::SetString(KeyArg which, std::string_view value, int64_t expiry) {
  const Key key = Resolve(which);
  Keyspace& keyspace = work_.KeyspaceOf(key);
  Entry* entry = keyspace.Find(key);
  if (expiry == kKeepExpiry) {
    expiry = entry != nullptr ? entry->expiry() : kNever;
  } else {
    NoteOverwrite(key, entry, Type::kString);
  }
  if (value.size() > Entry::kMaxInlineString && client_.huge_input != nullptr &&
      client_.huge_input->IsMostly(value)) {
    keyspace.SetString(key, entry, std::make_unique<LongString>(client_.huge_input, value), expiry);
  } else {
    keyspace.SetString(key, entry, value, expiry);
  }
}

void KeyView::Store(KeyArg which, std::unique_ptr<Object> object, int64_t expiry) {
  const Key key = Resolve(which);
  Keyspace& keyspace = work_.KeyspaceOf(key);
  Entry* entry = keyspace.Find(key);
  NoteOverwrite(key, entry, object->type());
  keyspace.Store(key, entry, std::move(object), expiry);
}

void KeyView::PatchString(KeyArg which, size_t offset, std::string_view bytes) {
  const Key key = Resolve(which);
  Keyspace& keyspace = work_.KeyspaceOf(key);
  keyspace.PatchString(key, keyspace.Find(key), offset, bytes);
}

void KeyView::SetExpiry(KeyArg which, int64_t expiry) {
  const Key key = Resolve(which);
  Keyspace& keyspace = work_.KeyspaceOf(key);
  keyspace.SetExpiry(key, *keyspace.FindStored(key), expiry);
}

bool KeyView::Delete(KeyArg which) {
  const Key key = Resolve(which);
  Keyspace& keyspace = work_.KeyspaceOf(key);
  Entry* entry = keyspace.Find(key);
  if (entry != nullptr) {
    keyspace.Delete(key, *entry);
    return true;
  }
  keyspace.DropShadow(key);
  work_.ShardOf(key).DeletedMissing(key);
  return false;
}

void KeyView::Transfer(const Key& from, const Key& to, bool keep_source) {
  NoteOverwrite(to, work_.KeyspaceOf(to).Find(to), work_.KeyspaceOf(from).FindStored(from)->type());
  Keyspace::Transfer(work_.KeyspaceOf(from), from, work_.KeyspaceOf(to), to, keep_source);
}

void KeyView::Notify(uint32_t kind, std::string_view event, KeyArg key) {
  if (work_.Announces(kind)) work_.Notify(kind, event, Resolve(key));
}

const Usage& KeyView::usage() const {
  return work_.engine().shard(*work_.held().begin()).keyspace().turn().usage;
}

int64_t KeyView::IdleSeconds(const Entry& entry) const {
  return usage().IdleMs(entry.usage()) / 1000;
}

int KeyView::Frequency(const Entry& entry) const { return usage().Frequency(entry.usage()); }

void KeyView::SetIdleSeconds(KeyArg which, int64_t seconds) {
  const Key key = Resolve(which);
  if (Entry* entry = work_.KeyspaceOf(key).FindStored(key); entry != nullptr && !usage().counts()) {
    entry->set_usage(usage().WithIdleMs(std::min<int64_t>(seconds, INT32_MAX) * 1000));
  }
}

void KeyView::SetFrequency(KeyArg which, int frequency) {
  const Key key = Resolve(which);
  if (Entry* entry = work_.KeyspaceOf(key).FindStored(key); entry != nullptr && usage().counts()) {
    entry->set_usage(usage().WithFrequency(frequency));
  }
}

size_t KeyView::DatabaseSize(int db) {
  size_t size = 0;
  for (Keyspace* keyspace : work_.Keyspaces()) {
    if (const holdfast::Database* database = keyspace->Survey(db)) size += database->VisibleKeys();
  }
  return size;
}

// The cursor is a shard and a hash value. The hash's bits are reversed, since only its first ones
// are set, and clients that keep the cursor in a double need it small.
uint64_t KeyView::Scan(uint64_t cursor, size_t count,
                       const std::function<void(const Entry&)>& visit) {
  const auto shards = static_cast<uint64_t>(work_.engine().shard_count());
  uint64_t shard = cursor % shards;
  uint64_t hash = ReverseBits(cursor / shards);
  std::vector<Entry*> entries;
  for (size_t left = std::max<size_t>(count, 1); left != 0;) {
    Keyspace& keyspace = work_.engine().shard(static_cast<int>(shard)).keyspace();
    const holdfast::Database* database = keyspace.Survey(db());
    entries.clear();
    hash =
        database == nullptr ? 0 : database->table.Scan(hash, std::min<size_t>(left, 256), entries);
    left -= std::min(left, entries.size());
    for (const Entry* entry : entries) {
      if (keyspace.any_frozen() && keyspace.IsHidden(Key(db(), entry->key()))) continue;
      if (entry->NextExpiry() <= now_ms()) {
        // Deleting it frees the entry, and so the name.
        const std::string name(entry->key());
        entry = keyspace.Find(Key(db(), name));
        edited_ = true;
      }
      if (entry != nullptr) visit(*entry);
    }
    if (hash == 0 && ++shard == shards) return 0;
  }
  return ReverseBits(hash) * shards + shard;
}

const Entry* KeyView::RandomEntry() {
  // Expired keys of a replica or a frozen slot are not deleted, so it has to give up at some point.
  constexpr int kFutileTries = 100;
  edited_ = true;
  for (int tries = 0; tries < kFutileTries;) {
    const size_t size = DatabaseSize(db());
    if (size == 0) break;
    size_t pick = random().Below(size);
    for (Keyspace* keyspace : work_.Keyspaces()) {
      const holdfast::Database* database = keyspace->DatabaseIfAny(db());
      if (const size_t here = database == nullptr ? 0 : database->VisibleKeys(); pick >= here) {
        pick -= here;
        continue;
      }
      std::string name;
      do {
        name = database->table.Sample(random())->key();
      } while (keyspace->IsHidden(Key(db(), name)));
      if (const Entry* entry = keyspace->Find(Key(db(), name))) return entry;
      const bool deletes = keyspace->turn().expiry == Turn::Expiry::kDelete;
      if (!deletes || keyspace->IsFrozen(Key(db(), name))) ++tries;
      break;
    }
  }
  return nullptr;
}

void KeyView::Flush(int db) {
  Keyspace::Flush(work_.Keyspaces(), db);
  work_.NoteChangedMany(KeysChange::kReplaced, [db](const Key& key) { return key.db == db; });
  work_.NoteFlush();
}

void KeyView::FlushAll() {
  Keyspace::Flush(work_.Keyspaces(), std::nullopt);
  work_.NoteChangedMany(KeysChange::kReplaced, [](const Key&) { return true; });
  work_.NoteFlush();
}

void KeyView::SwapDatabases(int a, int b) {
  if (a == b) return;
  Keyspace::Swap(work_.Keyspaces(), a, b);
  work_.NoteChangedMany(KeysChange::kReplaced,
                        [a, b](const Key& key) { return key.db == a || key.db == b; });
}

}  // namespace holdfast
