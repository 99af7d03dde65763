// Call: the view of the keys.
#include "node/client/client.h"
#include "node/commands/call.h"
#include "node/node.h"
#include "node/shard/shard.h"
#include "node/shard/shard_worker.h"
#include "node/shard/work.h"
#include "storage/types/make_object.h"

namespace holdfast {
namespace {

uint64_t ReverseBits(uint64_t value) {
  value = __builtin_bswap64(value);
  value = ((value & 0x0f0f0f0f0f0f0f0f) << 4) | ((value >> 4) & 0x0f0f0f0f0f0f0f0f);
  value = ((value & 0x3333333333333333) << 2) | ((value >> 2) & 0x3333333333333333);
  return ((value & 0x5555555555555555) << 1) | ((value >> 1) & 0x5555555555555555);
}

// An import may yet extend a key that has expired here, so a reader leaves it, as on a replica.
// CACHE.GET is no mere reader: it makes such a key into a stale value.
[[gnu::noinline]] Status RunSparingExpired(Call& call) {
  const Command& command = call.command();
  if (!command.Has(kReadOnly) || command.family == Family::kCache) return command.run(call);
  const std::vector<Keyspace*> keyspaces = call.work().Keyspaces();
  if (keyspaces.empty()) return command.run(call);
  const Turn::Expiry before = keyspaces.front()->turn().expiry;
  for (Keyspace* keyspace : keyspaces) keyspace->set_expiry(Turn::Expiry::kHide);
  Status status = command.run(call);
  for (Keyspace* keyspace : keyspaces) keyspace->set_expiry(before);
  return status;
}

}  // namespace

Status Call::Run() {
  Status status = work_.holds_expiry() ? RunSparingExpired(*this) : command_.run(*this);
  if (edited_) {
    for (const int shard : work_.held()) work_.node().shard(shard).keyspace().EndEdits();
  }
  return status;
}

inline Entry* Call::FindEntry(const Key& key, bool touch) {
  Keyspace& keyspace = work_.KeyspaceOf(key);
  Entry* entry = keyspace.Find(key);
  if (entry != nullptr) {
    // A hash may have been given a stand-in, which goes when the edits end.
    edited_ = edited_ || entry->type() == Type::kHash;
    if (touch && (!client_.no_touch || command_.name == "touch")) keyspace.Touch(*entry);
  }
  if (command_.Has(kReadOnly) && key.db >= 0) NoteRead(key, entry != nullptr);
  return entry;
}

inline void Call::NoteRead(const Key& key, bool hit) {
  work_.worker().stats().Add(hit ? Counter::kHits : Counter::kMisses);
  if (!hit) work_.Notify(kKeyMissEvents, "keymiss", key);
  if (client_.TracksReads()) work_.ShardOf(key).tracked().Add(work_, key.name, client_.tracker);
}

inline void Call::NoteOverwrite(const Key& key, const Entry* old, Type type) {
  if (old == nullptr) return;
  work_.Notify(kOverwrittenEvents, "overwritten", key);
  if (old->type() != type) work_.Notify(kTypeChangedEvents, "type_changed", key);
}

const Entry* Call::Find(KeyArg key) { return FindEntry(Resolve(key), true); }

const Entry* Call::Peek(KeyArg key) { return FindEntry(Resolve(key), false); }

Result<const Entry*> Call::FindString(KeyArg key) {
  const Entry* entry = FindEntry(Resolve(key), true);
  if (entry != nullptr && entry->type() != Type::kString) return WrongType();
  return entry;
}

Result<const Object*> Call::ReadObject(KeyArg key, Type type) {
  const Entry* entry = FindEntry(Resolve(key), true);
  if (entry == nullptr) return nullptr;
  if (entry->type() != type) return WrongType();
  return entry->object();
}

Result<Object*> Call::WriteObject(KeyArg which, Type type, bool create) {
  const Key key = Resolve(which);
  Entry* entry = FindEntry(key, true);
  if (entry == nullptr && !create) return nullptr;
  if (entry != nullptr && entry->type() != type) return WrongType();
  edited_ = true;
  Keyspace& keyspace = work_.KeyspaceOf(key);
  return entry != nullptr ? &keyspace.Edit(key, *entry) : &keyspace.Create(key, MakeObject(type));
}

void Call::SetString(KeyArg which, std::string_view value, int64_t expiry) {
  const Key key = Resolve(which);
  Keyspace& keyspace = work_.KeyspaceOf(key);
  Entry* entry = keyspace.Find(key);
  if (expiry == kKeepExpiry) {
    expiry = entry != nullptr ? entry->expiry() : kNever;
  } else {
    NoteOverwrite(key, entry, Type::kString);
  }
  keyspace.SetString(key, entry, value, expiry);
}

void Call::Store(KeyArg which, std::unique_ptr<Object> object, int64_t expiry) {
  const Key key = Resolve(which);
  Keyspace& keyspace = work_.KeyspaceOf(key);
  Entry* entry = keyspace.Find(key);
  NoteOverwrite(key, entry, object->type());
  keyspace.Store(key, entry, std::move(object), expiry);
}

void Call::PatchString(KeyArg which, size_t offset, std::string_view bytes) {
  const Key key = Resolve(which);
  Keyspace& keyspace = work_.KeyspaceOf(key);
  keyspace.PatchString(key, keyspace.Find(key), offset, bytes);
}

void Call::SetExpiry(KeyArg which, int64_t expiry) {
  const Key key = Resolve(which);
  Keyspace& keyspace = work_.KeyspaceOf(key);
  keyspace.SetExpiry(key, *keyspace.FindStored(key), expiry);
}

bool Call::Delete(KeyArg which) {
  const Key key = Resolve(which);
  Keyspace& keyspace = work_.KeyspaceOf(key);
  Entry* entry = keyspace.Find(key);
  if (entry != nullptr) {
    keyspace.Delete(key, *entry);
    return true;
  }
  keyspace.DropShadow(key);
  FillLeases& leases = work_.ShardOf(key).fill_leases();
  if (!leases.empty()) leases.Void(work_, key);
  return false;
}

void Call::Transfer(const Key& from, const Key& to, bool keep_source) {
  NoteOverwrite(to, work_.KeyspaceOf(to).Find(to), work_.KeyspaceOf(from).FindStored(from)->type());
  Keyspace::Transfer(work_.KeyspaceOf(from), from, work_.KeyspaceOf(to), to, keep_source);
}

void Call::Notify(uint32_t kind, std::string_view event, KeyArg key) {
  if (work_.Announces(kind)) work_.Notify(kind, event, Resolve(key));
}

const Usage& Call::usage() const {
  return work_.node().shard(*work_.held().begin()).keyspace().turn().usage;
}

int64_t Call::IdleSeconds(const Entry& entry) const { return usage().IdleMs(entry.usage()) / 1000; }

int Call::Frequency(const Entry& entry) const { return usage().Frequency(entry.usage()); }

void Call::SetIdleSeconds(KeyArg which, int64_t seconds) {
  const Key key = Resolve(which);
  if (Entry* entry = work_.KeyspaceOf(key).FindStored(key); entry != nullptr && !usage().counts()) {
    entry->set_usage(usage().WithIdleMs(std::min<int64_t>(seconds, INT32_MAX) * 1000));
  }
}

void Call::SetFrequency(KeyArg which, int frequency) {
  const Key key = Resolve(which);
  if (Entry* entry = work_.KeyspaceOf(key).FindStored(key); entry != nullptr && usage().counts()) {
    entry->set_usage(usage().WithFrequency(frequency));
  }
}

size_t Call::DatabaseSize(int db) {
  size_t size = 0;
  for (Keyspace* keyspace : work_.Keyspaces()) {
    if (const holdfast::Database* database = keyspace->Survey(db)) size += database->VisibleKeys();
  }
  return size;
}

// The cursor is a shard and a hash value. The hash's bits are reversed, since only its first ones
// are set, and clients that keep the cursor in a double need it small.
uint64_t Call::Scan(uint64_t cursor, size_t count, const std::function<void(const Entry&)>& visit) {
  const auto shards = static_cast<uint64_t>(node().shard_count());
  uint64_t shard = cursor % shards;
  uint64_t hash = ReverseBits(cursor / shards);
  std::vector<Entry*> entries;
  for (size_t left = std::max<size_t>(count, 1); left != 0;) {
    Keyspace& keyspace = node().shard(static_cast<int>(shard)).keyspace();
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

const Entry* Call::RandomEntry() {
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

void Call::Flush(int db) {
  Keyspace::Flush(work_.Keyspaces(), db);
  VoidFillLeases(work_, [db](const Key& key) { return key.db == db; });
  work_.NoteFlush();
}

void Call::FlushAll() {
  Keyspace::Flush(work_.Keyspaces(), std::nullopt);
  VoidFillLeases(work_, [](const Key&) { return true; });
  work_.NoteFlush();
}

void Call::SwapDatabases(int a, int b) {
  if (a == b) return;
  Keyspace::Swap(work_.Keyspaces(), a, b);
  VoidFillLeases(work_, [a, b](const Key& key) { return key.db == a || key.db == b; });
}

}  // namespace holdfast
