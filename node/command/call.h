#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "base/random.h"
#include "base/result.h"
#include "base/text/ascii.h"
#include "node/command/command.h"
#include "node/command/errors.h"
#include "node/config/keyspace_events.h"
#include "node/resp/reply.h"
#include "storage/effects/key.h"
#include "storage/keyspace/entry.h"

namespace holdfast {

class Client;
class Keyspace;
class Node;
class Usage;
class Work;
struct Settings;

// For SetString: it updates the key, which keeps its expiry and is not announced as overwritten.
constexpr int64_t kKeepExpiry = -1;

// One run of one command: its arguments, its view of the keys, and its reply.
//
// The view reaches the keys that the command's row declares, on whichever shards they are. Every
// change through it is logged, counted, saved for a running snapshot, and told to WATCH, blocked
// clients and trackers. Nothing is rolled back, so a command checks everything before it writes.
class Call {
 public:
  // The position of an argument, or a Key.
  class KeyArg {
   public:
    KeyArg(size_t position) : position_(position) {}
    KeyArg(const Key& key) : key_(&key) {}

   private:
    friend class Call;
    size_t position_ = 0;
    const Key* key_ = nullptr;
  };

  // Takes the reply of a command that answers later. Call it once, from any thread.
  using Resume = std::function<void(std::function<Status(Reply&)>)>;

  // `first_key`, if given, is argument 1, hashed already.
  Call(Work& work, Client& client, const Command& command, Args args, Reply& reply,
       const Key* first_key = nullptr)
      : work_(work),
        client_(client),
        command_(command),
        args_(args),
        reply_(reply),
        first_key_(first_key) {}

  // Arguments. Position 0 is the command's name.

  size_t ArgCount() const { return args_.size(); }
  std::string_view Arg(size_t at) const { return args_[at]; }
  Args ArgsFrom(size_t at) const { return args_.subspan(at); }
  bool ArgIs(size_t at, std::string_view lower) const { return IsWord(args_[at], lower); }
  // `error`, with its code, replaces Redis's usual text.
  Result<int64_t> Integer(size_t at, std::string_view error = {}) const;
  Result<int64_t> IntegerIn(size_t at, int64_t min, int64_t max, std::string_view error = {}) const;
  Result<double> Double(size_t at, std::string_view error = {}) const;
  // A blocking command's timeout in seconds, which may have a fraction. 0 is for ever.
  Result<int64_t> TimeoutMs(size_t at) const;
  // A database number, checked against `databases`.
  Result<int> Database(size_t at, std::string_view error = {}) const;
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

  // Replying. The short forms are for `return call.ReplyOk();`.

  Reply& reply() { return reply_; }
  Status ReplyOk() { return reply_.Raw("+OK\r\n"), Ok(); }
  Status ReplyInteger(std::integral auto value) {
    return reply_.Integer(static_cast<int64_t>(value)), Ok();
  }
  Status ReplyBulk(std::string_view bytes) { return reply_.Bulk(bytes), Ok(); }
  Status ReplyDouble(double value) { return reply_.Double(value), Ok(); }
  Status ReplyNull() { return reply_.Null(), Ok(); }
  Status ReplyNullArray() { return reply_.NullArray(), Ok(); }
  Status ReplyEmptyArray() { return reply_.Array(0), Ok(); }
  // Writes a string entry's value, without copying a long one, or null if there is no entry.
  void AddString(const Entry* entry);
  // Refuses a reply of `count` elements that cannot fit the output limit, however short they are.
  Status CheckReplyCount(uint64_t count) const;

  // Waiting.

  // False inside MULTI and scripts.
  bool CanWait() const { return !nested_; }
  // For `return call.Block(...)`, having written no reply. The command runs again whenever one of
  // the `count` keys from position `first` changes and holds a `type`, and may block again. A
  // stream's waiters also run when it is deleted or replaced. On timeout the reply is a null array.
  Status Block(size_t first, size_t count, Type type, int64_t timeout_ms);
  // Changes an argument for those later runs. Call it after Block.
  void ReplaceArg(size_t at, std::string_view value);
  // Has it run again at this Unix time too, whether or not a key has changed. Call it after Block.
  void RunAgainAt(int64_t unix_ms);
  // For a command without shards that answers later. The connection runs nothing else until then.
  Resume Suspend();

  // Runs another command as part of this one, which has kAllShards or has declared its keys, and
  // writes its reply to `out`. On an error it writes nothing. It checks permissions and whether
  // the node takes writes, but not the memory limit: see MayGrow. SELECT changes client().db.
  Status Invoke(const Command& command, Args args, Reply& out);
  // Whether the client's user may run a request. A refusal is not logged.
  Status Permits(const Command& command, Args args) const;
  // The row for a request, with its arity checked. The error is what a client would be told.
  Result<const Command*> Lookup(Args args) const;
  // The error that a kWrite or a kGrows command would get now.
  Status MayWrite() const;
  Status MayGrow();

  // Surroundings.

  const Command& command() const { return command_; }
  int db() const;
  // Fixed for the whole of a command, transaction or script.
  int64_t now_ms() const;
  // What has expired by now is gone. That is nothing while an import repeats another server's
  // writes, since a later one of them may extend it.
  int64_t expiry_clock_ms() const;
  // Whether it repeats such a write.
  bool mirrored() const;
  Random& random();
  const Settings& settings() const;
  Client& client() { return client_; }
  Node& node();
  Work& work() { return work_; }
  bool from_script() const { return from_script_; }

  // Runs the command and ends its write access. An error is returned, not written.
  Status Run();
  // Says that the command is blocked already.
  void RunsAgain() { again_ = true; }

 private:
  Key Resolve(KeyArg key) const { return key.key_ != nullptr ? *key.key_ : KeyAt(key.position_); }
  Entry* FindEntry(const Key& key, bool touch);
  void NoteRead(const Key& key, bool hit);
  void NoteOverwrite(const Key& key, const Entry* old, Type type);
  void Transfer(const Key& from, const Key& to, bool keep_source);
  const Usage& usage() const;
  Result<const Object*> ReadObject(KeyArg key, Type type);
  Result<Object*> WriteObject(KeyArg which, Type type, bool create);

  Work& work_;
  Client& client_;
  const Command& command_;
  Args args_;
  Reply& reply_;
  const Key* first_key_;
  bool nested_ = false;
  bool from_script_ = false;
  bool again_ = false;
  bool edited_ = false;
};

}  // namespace holdfast
