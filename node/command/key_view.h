#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "base/random.h"
#include "base/result.h"
#include "node/command/command.h"
#include "storage/effects/key.h"
#include "storage/keyspace/entry.h"

namespace holdfast {

class Client;
class Stats;
class Usage;
class Work;

// For SetString: it updates the key, which keeps its expiry and is not announced as overwritten.
constexpr int64_t kKeepExpiry = -1;

// The keys as one run of a command sees them: those that its row declares, on whichever shards
// they are. Every change through it is logged, counted, saved for a running snapshot, and told to
// waiters and extensions. Nothing is rolled back, so a command checks everything before it writes.
class KeyView {
 public:
  // The position of an argument, or a Key.
  class KeyArg {
   public:
    KeyArg(size_t position) : position_(position) {}
    KeyArg(const Key& key) : key_(&key) {}

   private:
    friend class KeyView;
    size_t position_ = 0;
    const Key* key_ = nullptr;
  };

  const Command& command() const { return command_; }
  Client& client() const { return client_; }
  Work& work() const { return work_; }
  int db() const;
  // Fixed for the whole of a command, transaction or script.
  int64_t now_ms() const;
  Random& random() const;

  // The argument as a key of the selected database.
  Key KeyAt(size_t at) const {
    return at == 1 && first_key_ != nullptr ? *first_key_ : Key(db(), args_[at]);
  }

  // Reading. A missing or expired key gives null, and one of another type gives WRONGTYPE. Hits,
  // misses and the "keymiss" and "expired" events are taken care of.

  const Entry* Find(KeyArg key);
  // Does not count as a use of the key.
  const Entry* Peek(KeyArg key);
  Result<const Entry*> FindString(KeyArg key);
  template <typename T>
  Result<const T*> Read(KeyArg key) {
    TRY(const Object* object, ReadObject(key, T::kType));
    return static_cast<const T*>(object);
  }

  // Writing. An object may be changed until the command returns, or until its key is deleted or
  // replaced. If it is empty by then its key is deleted, with a "del" event if it existed before.

  template <typename T>
  Result<T*> Write(KeyArg key) {
    TRY(Object * object, WriteObject(key, T::kType, false));
    return static_cast<T*>(object);
  }
  template <typename T>
  Result<T*> WriteOrCreate(KeyArg key) {
    TRY(Object * object, WriteObject(key, T::kType, true));
    return static_cast<T*>(object);
  }
  // These replace a value of any type. `expiry` is in Unix milliseconds, and after now_ms().
  void SetString(KeyArg which, std::string_view value, int64_t expiry = kNever);
  void Store(KeyArg which, std::unique_ptr<Object> object, int64_t expiry = kNever);
  // Overwrites part of a string, or of a new one, padding with zero bytes. Only `bytes` are logged.
  // They must not point into the value.
  void PatchString(KeyArg which, size_t offset, std::string_view bytes);
  // The key exists. kNever takes its expiry away.
  void SetExpiry(KeyArg which, int64_t expiry);
  bool Delete(KeyArg which);
  // `from` exists and differs from `to`, which is replaced. The expiry goes along.
  void Move(KeyArg from, KeyArg to) { Transfer(Resolve(from), Resolve(to), false); }
  void Copy(KeyArg from, KeyArg to) { Transfer(Resolve(from), Resolve(to), true); }
  // A keyspace notification. `kind` is one of the bits in keyspace_events.h.
  void Notify(uint32_t kind, std::string_view event, KeyArg key);

  // What eviction knows, for OBJECT and RESTORE. Which of the two is kept depends on the policy.
  int64_t IdleSeconds(const Entry& entry) const;
  int Frequency(const Entry& entry) const;
  void SetIdleSeconds(KeyArg which, int64_t seconds);
  void SetFrequency(KeyArg which, int frequency);

  // The whole keyspace, for commands with kAllShards.

  size_t DatabaseSize(int db);
  // Visits about `count` live keys of the selected database, and returns the next cursor, or 0 at
  // the end. `visit` must not use this Call's view.
  uint64_t Scan(uint64_t cursor, size_t count, const std::function<void(const Entry&)>& visit);
  const Entry* RandomEntry();
  void Flush(int db);
  void FlushAll();
  void SwapDatabases(int a, int b);

 protected:
  KeyView(Work& work, Stats& stats, Client& client, const Command& command, Args args,
          const Key* first_key)
      : work_(work),
        client_(client),
        command_(command),
        args_(args),
        stats_(stats),
        first_key_(first_key) {}

  // At the end of the command.
  void EndEdits() {
    if (edited_) EndEditsOfShards();
  }

  Work& work_;
  Client& client_;
  const Command& command_;
  Args args_;

 private:
  Key Resolve(KeyArg key) const { return key.key_ != nullptr ? *key.key_ : KeyAt(key.position_); }
  Entry* FindEntry(const Key& key, bool touch);
  void NoteRead(const Key& key, bool hit);
  void NoteOverwrite(const Key& key, const Entry* old, Type type);
  void Transfer(const Key& from, const Key& to, bool keep_source);
  const Usage& usage() const;
  Result<const Object*> ReadObject(KeyArg key, Type type);
  Result<Object*> WriteObject(KeyArg which, Type type, bool create);
  void EndEditsOfShards();

  Stats& stats_;
  const Key* first_key_;
  bool edited_ = false;
};

}  // namespace holdfast
