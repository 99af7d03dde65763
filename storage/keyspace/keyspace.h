#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "storage/effects/effect_buffer.h"
#include "storage/effects/key.h"
#include "storage/keyspace/compaction_pass.h"
#include "storage/keyspace/database_set.h"
#include "storage/keyspace/expiry_sweep.h"
#include "storage/keyspace/lazy_free.h"
#include "storage/keyspace/open_edits.h"
#include "storage/keyspace/shard_snapshotter.h"
#include "storage/keyspace/usage.h"
#include "storage/keyspace/write_epochs.h"

namespace holdfast {

class LongString;
enum class Shadow : char;

// What the keyspace does of its own accord, or knows better than the command.
enum class KeyEvent : uint8_t {
  kCreated,
  kEmptied,  // Deleted because its last element went.
  kExpired,
  kPartsExpired,
  kEvicted,
};

// Hears of every change, on the thread that makes it. It must not change the keyspace.
class KeyObserver {
 public:
  virtual ~KeyObserver() = default;

  virtual void Changed(const Key& key) = 0;
  virtual void Happened(KeyEvent event, const Key& key) = 0;
  // A database is about to be flushed, or to get the contents of `swapped_with`.
  virtual void Replacing(int db, std::optional<int> swapped_with) = 0;
  // The key was written, and its entry takes at least what set_large_bytes was given.
  virtual void Large(const Key& /*key*/, const Entry& /*entry*/) {}
};

// The conditions under which a keyspace is used for one stretch of work.
struct Turn {
  enum class Expiry : uint8_t {
    kDelete,  // A primary deletes what has expired, and logs that.
    kHide,    // A replica waits for the primary's deletion.
    kIgnore,  // Replay repeats the past, when the key was alive.
  };

  int64_t now_ms = 0;
  Expiry expiry = Expiry::kIgnore;
  Usage usage;
  EffectBuffer* effects = nullptr;  // Null: changes are not logged.
  uint64_t epoch = 0;               // The one that `effects` is for.
  uint64_t settled_epoch = 0;       // Nobody has to wait for this one or any before it.
};

// One shard's keys. Every change goes through here, which logs it, counts its memory, saves what it
// replaces for a running snapshot, and tells the observer. Each of those is the job of a part, and
// no part that could change a key is handed out. One thread at a time.
class Keyspace final : private ExpirySweep::Remover {
 public:
  // `fence_counter` is shared by all the keyspaces of a node.
  Keyspace(int databases, uint64_t seed, KeyObserver& observer,
           std::atomic<uint64_t>& fence_counter);
  Keyspace(const Keyspace&) = delete;
  Keyspace& operator=(const Keyspace&) = delete;
  ~Keyspace();

  void BeginTurn(const Turn& turn);
  const Turn& turn() const { return turn_; }
  // For the rest of the turn. Nothing may be written while it is kHide.
  void set_expiry(Turn::Expiry expiry) { turn_.expiry = expiry; }
  // The newest epoch that wrote something read or written since BeginTurn or ForgetConsulted, or 0.
  uint64_t epoch_consulted() const { return epochs_.consulted(); }
  void ForgetConsulted() { epochs_.ForgetConsulted(); }

  // Reading.

  // Null if the key is missing or has expired.
  Entry* Find(const Key& key) {
    ++lookups_;
    epochs_.NoteRead(key.hash, turn_.settled_epoch);
    Entry* entry = FindStored(key);
    if (entry == nullptr || (entry->expiry() == kNever && entry->type() != Type::kHash))
      return entry;
    return entry->NextExpiry() > turn_.now_ms ? entry : FindDue(key, entry);
  }
  // Whether or not it has expired, and without counting as a read.
  Entry* FindStored(const Key& key) const { return databases_.Find(key); }
  // Counts a use, and marks the entry if that changes one of the reported bits of its usage.
  void Touch(Entry& entry) {
    const uint32_t usage = turn_.usage.Touched(entry.usage(), random_);
    const uint32_t changed = usage ^ entry.usage();
    if (changed == 0) return;
    entry.set_usage(usage);
    if ((changed & reported_bits_) != 0) MarkUnreported(entry);
  }
  // For reads without a key. Null if the database has never had one.
  const Database* Survey(int db);
  const Database* DatabaseIfAny(int db) const { return databases_.IfAny(db); }
  bool HasDatabase(int db) const { return databases_.Has(db); }
  int database_count() const { return databases_.count(); }
  // The numbers of those that are not null, the server's own and the shadows included.
  std::span<const int> databases_in_use() const { return databases_.in_use(); }

  // Writing. `entry` is what Find has just given for the key.

  void SetString(const Key& key, Entry* entry, std::string_view value, int64_t expiry);
  void SetString(const Key& key, Entry* entry, std::unique_ptr<LongString> value, int64_t expiry);
  void PatchString(const Key& key, Entry* entry, size_t offset, std::string_view bytes);
  void Store(const Key& key, Entry* entry, std::unique_ptr<Object> object, int64_t expiry);
  void SetExpiry(const Key& key, Entry& entry, int64_t expiry);
  void Delete(const Key& key, Entry& entry);
  void Evict(const Key& key, Entry& entry);
  // `key` is a client's. Any later change to it drops the shadow.
  void SetShadow(const Key& key, Shadow kind, std::string_view value, int64_t expiry);
  void DropShadow(const Key& key);
  // Grants write access to the entry's object until EndEdits.
  Object& Edit(const Key& key, Entry& entry);
  // The same for a new, empty object. If nothing is put into it, the key never was.
  Object& Create(const Key& key, std::unique_ptr<Object> object);
  // Accounts for the edits, and deletes what they left empty. Their objects may move.
  void EndEdits() {
    if (!edits_.empty() || !unexpired_copies_.empty()) EndOpenEdits();
  }

  // These involve several keyspaces, all in one turn.

  // `from` exists in `source`, and is not `to`.
  static void Transfer(Keyspace& source, const Key& from, Keyspace& target, const Key& to,
                       bool keep_source);
  // `all` is every keyspace of the node, or any of them when nothing is logged. Without a `db`,
  // it flushes every database that clients can select.
  static void Flush(std::span<Keyspace* const> all, std::optional<int> db);
  static void Swap(std::span<Keyspace* const> all, int a, int b);
  // Drops everything, the server's own databases too, without logging it.
  void Clear();

  // Slots, for a node of a cluster. See SlotCounts.

  void CountSlots(int stride) { databases_.CountSlots(stride); }
  SlotCount InSlot(int db, uint16_t slot) const {
    return databases_.slots().InSlot(DatabaseIfAny(db), slot);
  }
  void FreezeSlots(const SlotSet& frozen, const SlotSet& hidden) {
    databases_.FreezeSlots(frozen, hidden);
  }
  bool IsFrozen(const Key& key) const { return databases_.slots().IsFrozen(key); }
  bool IsHidden(const Key& key) const { return databases_.slots().IsHidden(key); }
  bool any_frozen() const { return databases_.slots().any_frozen(); }
  // Grows whenever whole databases are flushed or swapped.
  uint64_t replacements() const { return replacements_; }

  // For whoever passes usage on to other nodes. It clears the entries' marks itself.

  void set_reported_bits(uint32_t bits) { reported_bits_ = bits; }
  // Does nothing in replay, which repeats uses that another node has counted.
  void MarkUnreported(Entry& entry) {
    if (turn_.expiry == Turn::Expiry::kIgnore) return;
    entry.set_unreported(true);
    any_unreported_ = true;
  }
  // Whether an entry was marked since the last call.
  bool TakeAnyUnreported() { return std::exchange(any_unreported_, false); }

  // Background work. Each step takes some tens of microseconds.

  // False once it has been over every key since it last said so.
  bool StepExpiry() { return expiry_sweep_.Step(turn_.now_ms); }
  ShardSnapshotter& snapshotter() { return snapshotter_; }
  CompactionPass& compaction() { return compaction_; }
  LazyFree& lazy_free() { return lazy_free_; }

  // Keys, values and tables. What waits to be freed counts as freed.
  size_t memory() const { return databases_.memory(); }
  uint64_t changes() const { return changes_; }
  uint64_t lookups() const { return lookups_; }
  Random& random() { return random_; }
  void set_large_bytes(size_t bytes) { large_bytes_ = bytes; }

 private:
  std::string* Log() const { return turn_.effects == nullptr ? nullptr : &turn_.effects->bytes; }
  void Fence();
  void NoteChange(const Key& key);
  void NoteWholeChange();
  void CountIn(Database& database, const Key& key, const Entry& entry);
  void CountOut(Database& database, const Key& key, const Entry& entry) {
    databases_.Count(database, key, entry, -1);
  }

  // These two neither log nor call NoteChange.
  void Install(const Key& key, Entry* old, Entry* entry);
  void Remove(const Key& key, Entry& entry);
  void Release(Database& database, const Key& key, Entry& entry);
  void DropDatabase(int db);

  void EndLastEdit();
  void EndOpenEdits();

  Entry* FindDue(const Key& key, Entry* entry);
  void Expire(const Key& key, Entry& entry) override;
  size_t ExpireParts(const Key& key, Entry& entry, size_t limit) override;

  KeyObserver& observer_;
  std::atomic<uint64_t>& fence_counter_;
  Turn turn_;
  uint32_t reported_bits_ = 0;
  bool any_unreported_ = false;
  Random random_;
  uint64_t changes_ = 0;
  uint64_t lookups_ = 0;
  uint64_t replacements_ = 0;
  size_t large_bytes_ = SIZE_MAX;
  // Copies without their expired parts, which a replica shows for the length of a command.
  std::vector<Entry*> unexpired_copies_;

  WriteEpochs epochs_;
  DatabaseSet databases_;
  OpenEdits edits_{databases_};
  LazyFree lazy_free_;
  ShardSnapshotter snapshotter_{databases_, lazy_free_};
  ExpirySweep expiry_sweep_{databases_, *this};
  CompactionPass compaction_{databases_};
};

}  // namespace holdfast
