#include "storage/keyspace/keyspace.h"

#include <algorithm>
#include <utility>

#include "storage/effects/effect.h"
#include "storage/keyspace/shadow.h"
#include "storage/types/long_string.h"

namespace holdfast {
namespace {

// Below this, a moved or copied value is logged whole, which lets replay stay parallel.
constexpr size_t kLogWholeBytes = 4096;

Entry* MakeStringEntry(std::string_view key, std::string_view value, int64_t expiry,
                       BlockPool& pool) {
  return value.size() <= Entry::kMaxInlineString
             ? Entry::MakeString(key, value, expiry, &pool)
             : Entry::MakeHolder(key, std::make_unique<LongString>(value), expiry);
}

}  // namespace

Keyspace::Keyspace(int databases, uint64_t seed, KeyObserver& observer,
                   std::atomic<uint64_t>& fence_counter)
    : observer_(observer), fence_counter_(fence_counter), random_(seed), databases_(databases) {}

Keyspace::~Keyspace() = default;

void Keyspace::BeginTurn(const Turn& turn) {
  turn_ = turn;
  if (turn.effects == nullptr) turn_.settled_epoch = UINT64_MAX;
  epochs_.ForgetConsulted();
}

const Database* Keyspace::Survey(int db) {
  epochs_.NoteReadOfAll(turn_.settled_epoch);
  return DatabaseIfAny(db);
}

void Keyspace::NoteChange(const Key& key) {
  ++changes_;
  if (turn_.effects != nullptr) epochs_.NoteWrite(key.hash, turn_.epoch);
  observer_.Changed(key);
  if (databases_.has_shadows()) DropShadow(key);
}

void Keyspace::NoteWholeChange() {
  ++replacements_;
  if (turn_.effects != nullptr) epochs_.NoteWriteOfAll(turn_.epoch);
}

void Keyspace::Fence() {
  if (turn_.effects == nullptr) return;
  turn_.effects->fences.push_back({turn_.effects->bytes.size(), ++fence_counter_});
}

void Keyspace::CountIn(Database& database, const Key& key, const Entry& entry) {
  if (databases_.Count(database, key, entry, +1) >= large_bytes_) observer_.Large(key, entry);
}

void Keyspace::Install(const Key& key, Entry* old, Entry* entry) {
  Database& database = databases_.Open(key.db);
  snapshotter_.MarkNew(*entry);
  CountIn(database, key, *entry);
  if (old != nullptr) {
    entry->CopyUsage(*old);
    Touch(*entry);
    database.table.Replace(key.hash, old, entry);
    Release(database, key, *old);
    return;
  }
  entry->set_usage(turn_.usage.Fresh());
  databases_.Insert(database, key, entry);
  observer_.Happened(KeyEvent::kCreated, key);
}

void Keyspace::Remove(const Key& key, Entry& entry) {
  Database& database = databases_.Open(key.db);
  databases_.Erase(database, key, &entry);
  Release(database, key, entry);
}

void Keyspace::Release(Database& database, const Key& key, Entry& entry) {
  edits_.CloseFor(entry);
  snapshotter_.BeforeChange(key.db, entry);
  CountOut(database, key, entry);
  lazy_free_.Take(Entry::Destroy(&entry));
}

void Keyspace::SetString(const Key& key, Entry* entry, std::string_view value, int64_t expiry) {
  if (std::string* log = Log()) PutSetString(*log, key, value, expiry);
  if (entry != nullptr) snapshotter_.BeforeChange(key.db, *entry);
  const int64_t old_expiry = entry != nullptr ? entry->expiry() : kNever;
  if (entry != nullptr && entry->ReplaceInPlace(value, expiry)) {
    Touch(*entry);
    if (expiry != old_expiry) {
      Database& database = databases_.Open(key.db);
      database.expiry_sum += __int128_t{expiry} - old_expiry;
      database.table.Replace(key.hash, entry, entry);
    }
  } else {
    Install(key, entry, MakeStringEntry(key.name, value, expiry, databases_.pool()));
  }
  NoteChange(key);
}

void Keyspace::SetString(const Key& key, Entry* entry, std::unique_ptr<LongString> value,
                         int64_t expiry) {
  if (std::string* log = Log()) PutSetString(*log, key, value->view(), expiry);
  Install(key, entry, Entry::MakeHolder(key.name, std::move(value), expiry));
  NoteChange(key);
}

void Keyspace::PatchString(const Key& key, Entry* entry, size_t offset, std::string_view bytes) {
  if (std::string* log = Log()) PutPatchString(*log, key, offset, bytes);
  Database& database = databases_.Open(key.db);
  if (entry != nullptr) snapshotter_.BeforeChange(key.db, *entry);
  const std::string_view old = entry != nullptr ? entry->string() : std::string_view();
  const int64_t expiry = entry != nullptr ? entry->expiry() : kNever;
  const size_t size = std::max(old.size(), offset + bytes.size());

  if (entry != nullptr && entry->object() != nullptr) {
    CountOut(database, key, *entry);
    static_cast<LongString*>(entry->object())->Patch(offset, bytes);
    CountIn(database, key, *entry);
  } else if (entry != nullptr && size == old.size()) {
    bytes.copy(entry->InlineBytes() + offset, bytes.size());
  } else if (size <= Entry::kMaxInlineString) {
    std::string value(old);
    value.resize(size);
    value.replace(offset, bytes.size(), bytes);
    Install(key, entry, Entry::MakeString(key.name, value, expiry, &databases_.pool()));
  } else {
    auto value = std::make_unique<LongString>(old);
    value->Patch(offset, bytes);
    Install(key, entry, Entry::MakeHolder(key.name, std::move(value), expiry));
  }
  NoteChange(key);
}

void Keyspace::Store(const Key& key, Entry* entry, std::unique_ptr<Object> object, int64_t expiry) {
  if (std::string* log = Log()) {
    if (entry != nullptr) PutDelete(*log, key);
    PutObject(*log, key, *object, expiry);
  }
  Install(key, entry, Entry::MakeHolder(key.name, std::move(object), expiry, &databases_.pool()));
  NoteChange(key);
}

void Keyspace::SetExpiry(const Key& key, Entry& entry, int64_t expiry) {
  if (std::string* log = Log()) PutSetExpiry(*log, key, expiry);
  Database& database = databases_.Open(key.db);
  snapshotter_.BeforeChange(key.db, entry);
  const Entry* old = &entry;
  CountOut(database, key, entry);
  Entry* changed = entry.WithExpiry(expiry);
  CountIn(database, key, *changed);
  database.table.Replace(key.hash, old, changed);
  NoteChange(key);
}

void Keyspace::Delete(const Key& key, Entry& entry) {
  if (std::string* log = Log()) PutDelete(*log, key);
  // In this order, because the key's name may point into the entry.
  NoteChange(key);
  Remove(key, entry);
}

void Keyspace::Evict(const Key& key, Entry& entry) {
  observer_.Happened(KeyEvent::kEvicted, key);
  Delete(key, entry);
}

void Keyspace::SetShadow(const Key& key, Shadow kind, std::string_view value, int64_t expiry) {
  const Key shadow = Counterpart(key);
  SetString(shadow, FindStored(shadow), ShadowString(kind, value), expiry);
}

void Keyspace::DropShadow(const Key& key) {
  // Replay finds this deletion in the log, and a snapshot may give the shadow before its key.
  if (key.db < 0 || turn_.expiry == Turn::Expiry::kIgnore) return;
  const Key shadow = Counterpart(key);
  if (Entry* entry = FindStored(shadow)) Delete(shadow, *entry);
}

Object& Keyspace::Edit(const Key& key, Entry& entry) {
  Object& object = *entry.object();
  if (object.journal() != nullptr) return object;
  snapshotter_.BeforeChange(key.db, entry);
  edits_.Open(key, object, Log(), false);
  return object;
}

Object& Keyspace::Create(const Key& key, std::unique_ptr<Object> object) {
  Object& created = *object;
  Install(key, nullptr, Entry::MakeHolder(key.name, std::move(object), kNever, &databases_.pool()));
  edits_.Open(key, created, Log(), true);
  return created;
}

void Keyspace::EndLastEdit() {
  if (const std::optional<OpenEdits::Outcome> edit = edits_.CloseLast()) {
    const Key& key = edit->key;
    if (!edit->changed) {
      if (edit->created) Remove(key, *FindStored(key));
    } else if (edit->object.Vanishes() && turn_.expiry != Turn::Expiry::kIgnore) {
      // Replay leaves an empty object alone: this deletion follows in the log, or more elements do.
      if (!edit->created) observer_.Happened(KeyEvent::kEmptied, key);
      Delete(key, *FindStored(key));
    } else {
      if (edit->object.MemoryUsage() >= large_bytes_) observer_.Large(key, *FindStored(key));
      NoteChange(key);
    }
  }
  edits_.PopLast();
}

void Keyspace::EndOpenEdits() {
  while (!edits_.empty()) EndLastEdit();
  for (Entry* entry : unexpired_copies_) lazy_free_.Take(Entry::Destroy(entry));
  unexpired_copies_.clear();
}

Entry* Keyspace::FindDue(const Key& key, Entry* entry) {
  if (turn_.expiry == Turn::Expiry::kIgnore) return entry;
  const bool deletes = turn_.expiry == Turn::Expiry::kDelete && !IsFrozen(key);
  // As in Redis, a key lives through the millisecond of its expiry.
  if (entry->expiry() < turn_.now_ms) {
    if (deletes) Expire(key, *entry);
    return nullptr;
  }
  const Object* object = entry->object();
  if (object == nullptr || object->journal() != nullptr ||
      object->NextPartExpiry() > turn_.now_ms) {
    return entry;
  }
  if (deletes) {
    ExpireParts(key, *entry, SIZE_MAX);
    return FindStored(key);
  }
  std::unique_ptr<Object> shown = object->Share();
  shown->ExpireParts(turn_.now_ms, SIZE_MAX);
  if (shown->Vanishes()) {
    lazy_free_.Take(std::move(shown));
    return nullptr;
  }
  return unexpired_copies_.emplace_back(
      Entry::MakeHolder(key.name, std::move(shown), entry->expiry()));
}

void Keyspace::Expire(const Key& key, Entry& entry) {
  observer_.Happened(KeyEvent::kExpired, key);
  const std::optional<int64_t> stale_until = StaleUntil(databases_, key, turn_.now_ms);
  if (!stale_until) return Delete(key, entry);
  // Both may point into the entry.
  const std::string name(key.name);
  const std::string value(entry.string());
  Key kept = key;
  kept.name = name;
  Delete(kept, entry);
  SetShadow(kept, Shadow::kStale, value, *stale_until);
}

size_t Keyspace::ExpireParts(const Key& key, Entry& entry, size_t limit) {
  const size_t removed = Edit(key, entry).ExpireParts(turn_.now_ms, limit);
  if (removed != 0 && entry.type() == Type::kHash) observer_.Happened(KeyEvent::kPartsExpired, key);
  EndLastEdit();
  return removed;
}

void Keyspace::Transfer(Keyspace& source, const Key& from, Keyspace& target, const Key& to,
                        bool keep_source) {
  // An effect that is still being extended must not run across a fence.
  source.EndEdits();
  target.EndEdits();
  Entry* replaced = target.Find(to);
  Entry& entry = *source.FindStored(from);
  const uint32_t usage = entry.usage();
  const Object* object = entry.object();

  if (object != nullptr && object->MemoryUsage() >= kLogWholeBytes) {
    if (std::string* log = target.Log()) {
      target.Fence();
      PutTransfer(*log, keep_source ? EffectKind::kCopy : EffectKind::kMove, from, to);
      source.Fence();
    }
    target.Install(to, replaced, Entry::MakeHolder(to.name, object->Share(), entry.expiry()));
    target.NoteChange(to);
    if (!keep_source) {
      source.NoteChange(from);
      source.Remove(from, entry);
    }
  } else {
    if (object != nullptr) {
      target.Store(to, replaced, object->Share(), entry.expiry());
    } else {
      target.SetString(to, replaced, entry.string(), entry.expiry());
    }
    if (!keep_source) source.Delete(from, entry);
  }
  if (keep_source) return;
  Entry& moved = *target.FindStored(to);
  moved.set_usage(usage);
  if (target.reported_bits_ != 0) target.MarkUnreported(moved);
}

void Keyspace::DropDatabase(int db) {
  observer_.Replacing(db, std::nullopt);
  std::unique_ptr<Database> database = databases_.Drop(db);
  if (database == nullptr) return;
  changes_ += database->table.size();
  lazy_free_.Take(std::move(database));
}

void Keyspace::Flush(std::span<Keyspace* const> all, std::optional<int> db) {
  for (Keyspace* keyspace : all) {
    keyspace->EndEdits();
    keyspace->Fence();
    if (std::string* log = keyspace->Log(); log != nullptr && keyspace == all.front()) {
      db ? PutFlush(*log, *db) : PutFlushAll(*log);
    }
    keyspace->NoteWholeChange();
    const std::span<const int> before = keyspace->databases_in_use();
    for (const int in_use : std::vector(before.begin(), before.end())) {
      const int owner = IsShadowDb(in_use) ? CounterpartDb(in_use) : in_use;
      if (db ? owner == *db : owner >= 0) keyspace->DropDatabase(in_use);
    }
  }
}

void Keyspace::Swap(std::span<Keyspace* const> all, int a, int b) {
  for (Keyspace* keyspace : all) {
    keyspace->EndEdits();
    keyspace->Fence();
    if (std::string* log = keyspace->Log(); log != nullptr && keyspace == all.front()) {
      PutSwap(*log, a, b);
    }
    keyspace->NoteWholeChange();
    ++keyspace->changes_;
    keyspace->observer_.Replacing(a, b);
    keyspace->observer_.Replacing(b, a);
    keyspace->databases_.Swap(a, b);
  }
}

void Keyspace::Clear() {
  ++replacements_;
  while (!databases_in_use().empty()) DropDatabase(databases_in_use().back());
}

}  // namespace holdfast
