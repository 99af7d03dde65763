#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "node/config/settings.h"
#include "node/engine/commit_marks.h"
#include "node/engine/scheduler.h"
#include "node/engine/shard_extension.h"
#include "storage/effects/key.h"

namespace holdfast {

class Engine;
class Keyspace;
class Session;
class Shard;

// One thread's turn with some shards, or with none, under one ticket.
class Work {
 public:
  Work(ShardWorker& worker, const ShardSet& held, const Ticket& ticket);
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work();

  Engine& engine() const { return engine_; }
  ShardWorker& worker() const { return worker_; }
  const ShardSet& held() const { return held_; }
  const Ticket& ticket() const { return ticket_; }
  const Settings& settings() const { return *settings_; }
  int64_t now_ms() const { return now_ms_; }
  // Whose command is running, if anyone's.
  const Session* session() const { return session_; }
  void set_session(const Session* session) { session_ = session; }

  // The key's shard must be held.
  Shard& ShardOf(const Key& key) const {
    return sole_shard_ != nullptr ? *sole_shard_ : Route(key);
  }
  Keyspace& KeyspaceOf(const Key& key) const {
    return sole_keyspace_ != nullptr ? *sole_keyspace_ : RouteKeyspace(key);
  }
  std::vector<Keyspace*> Keyspaces() const;

  // What the ticket and the memory limit allow.

  Status MayWrite() const;
  // It may evict keys.
  Status MayGrow();
  // Whether readers should leave expired keys. See Engine::PutOffExpiry.
  bool spares_expired() const { return spares_expired_; }
  // Whether expired keys are deleted, and not just hidden.
  bool DeletesKeys() const {
    return ticket_.primary() && !ticket_.paused && !ticket_.writes_paused && !ticket_.refusing;
  }
  // Whether keys may be expired or evicted in the background.
  bool MayChangeUnasked() const;

  // Holds.

  // What a reply that is written now has to wait for.
  Hold HoldSoFar() const;
  // The same, and the replies that follow are another client's, which need not wait for any of it.
  Hold TakeHold();
  // Makes that include the real commit of this epoch, whatever the settings allow.
  void AwaitCommit(uint64_t epoch) { must_commit_ = std::max(must_commit_, epoch); }
  // On a primary: a hold for the real commit of all that this work sees or does, which it hastens.
  Hold HoldForCommit() const;

  // Telling others.

  // Keyspace notifications. `kind` is one of the bits in keyspace_events.h.
  bool Announces(uint32_t kind) const { return (events_ & kind) != 0; }
  void Notify(uint32_t kind, std::string_view event, const Key& key) {
    if (Announces(kind)) Publish(event, key);
  }
  // Tells the extensions of the shards that it has, and wakes the waiters of thawed or lost keys.
  void NoteChangedMany(KeysChange change, const KeyChooser& chosen);
  // Some waiter's key has changed.
  void NoteReady() { keys_ready_ = true; }
  // Rises with each call, so that the keys of all shards can be served in the order of their
  // changes.
  uint64_t NextChange() { return ++changes_; }
  // See EngineObserver::Flushed.
  void NoteFlush() { flushed_ = true; }

  // Between commands.

  // Serves those who wait for what has changed.
  void ServeBlocked() {
    if (keys_ready_ || flushed_) ServeReady();
  }
  // Makes known what has changed so far, and reads the clock again.
  void Renew();
  // While replaying, changes are not logged, announce no events, and see expired keys as alive.
  void SetReplaying(bool replaying);

 private:
  Shard& Route(const Key& key) const;
  Keyspace& RouteKeyspace(const Key& key) const;
  void BeginTurns(bool replaying);
  void EndTurns();
  void Publish(std::string_view event, const Key& key);
  void ServeReady();

  Engine& engine_;
  ShardWorker& worker_;
  const ShardSet& held_;
  const Ticket ticket_;
  const std::shared_ptr<const Settings> settings_;
  int64_t now_ms_;
  // Set when the node has one shard, which spares working out slots.
  Shard* sole_shard_ = nullptr;
  Keyspace* sole_keyspace_ = nullptr;
  const Session* session_ = nullptr;
  uint64_t must_commit_ = 0;
  uint64_t changes_ = 0;
  uint32_t events_ = 0;
  bool spares_expired_ = false;
  bool keys_ready_ = false;
  bool flushed_ = false;
};

}  // namespace holdfast
