#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

#include "node/command/command.h"
#include "node/config/settings.h"
#include "node/engine/commit_marks.h"
#include "node/engine/scheduler.h"
#include "storage/effects/key.h"

namespace holdfast {

class Call;
class Client;
class Keyspace;
class Node;
class Reply;
class Shard;
struct Turn;
struct Waiter;

// One thread's turn with some shards, or with none. Commands run within it.
class Work {
 public:
  Work(ShardWorker& worker, const ShardSet& held, const Ticket& ticket);
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work();

  Node& node() const { return node_; }
  ShardWorker& worker() const { return worker_; }
  const ShardSet& held() const { return held_; }
  const Ticket& ticket() const { return ticket_; }
  const Settings& settings() const { return *settings_; }
  int64_t now_ms() const { return now_ms_; }
  // Whose command is running, if anyone's.
  Client* client() const { return client_; }

  // The key's shard must be held.
  Shard& ShardOf(const Key& key) const {
    return sole_shard_ != nullptr ? *sole_shard_ : Route(key);
  }
  Keyspace& KeyspaceOf(const Key& key) const {
    return sole_keyspace_ != nullptr ? *sole_keyspace_ : RouteKeyspace(key);
  }
  std::vector<Keyspace*> Keyspaces() const;

  // Runs a client's request and writes its reply or its error. `first_key` may be null.
  void Execute(Client& client, const Command& command, Args args, Reply& reply,
               const Key* first_key);
  // The same for one key's share of a scattered command. It is neither counted nor refused for
  // lack of memory, since that goes for the command as a whole.
  void ExecuteShare(Client& client, const Command& command, Args args, Reply& reply,
                    const Key& key);
  // Runs a command within another, and returns its error instead of writing it.
  Status ExecuteNested(Call& call);
  // Runs a blocked command again. False if it blocks again.
  bool RunAgain(Waiter& waiter, Reply& reply);
  // Counts the refusal of a command within another, and returns it.
  Status Rejected(const Command& command, Status error);

  Status MayWrite() const;
  Status MayGrow();
  // Makes room as MayGrow does, but only once, before the running script or transaction began, so
  // that no key is evicted from under it.
  const Status& RoomAtStart() const { return room_at_start_; }
  // Whether an import wants readers to leave expired keys. See ExpiryHold.
  bool holds_expiry() const { return holds_expiry_; }
  // Whether expired keys are deleted, and not just hidden.
  bool DeletesKeys() const {
    return ticket_.primary() && !ticket_.paused && !ticket_.writes_paused && !ticket_.refusing;
  }
  // Whether keys may be expired or evicted in the background.
  bool MayChangeUnasked() const;

  // What a reply that is written now has to wait for.
  Hold HoldSoFar() const;
  // The same, and the replies that follow are another client's, which need not wait for any of it.
  Hold TakeHold();
  // Makes that include the real commit of this epoch, whatever the settings allow.
  void AwaitCommit(uint64_t epoch) { must_commit_ = std::max(must_commit_, epoch); }

  bool Announces(uint32_t kind) const { return (events_ & kind) != 0; }
  void Notify(uint32_t kind, std::string_view event, const Key& key) {
    if (Announces(kind)) Publish(event, key);
  }
  // Some blocked client's key has changed.
  void NoteReady() { keys_ready_ = true; }
  // Rises with each call, so that the keys of all shards can be served in the order of their
  // changes.
  uint64_t NextChange() { return ++changes_; }
  void NoteFlush() { flushed_ = true; }
  // Between commands: serves the clients that were blocked on what has changed.
  void ServeBlocked() {
    if (keys_ready_ || flushed_) TellClients();
  }

  // Between commands: makes known what has changed so far, and reads the clock again.
  void Renew();
  // While replaying, changes are not logged, announce no events, and see expired keys as alive.
  void SetReplaying(bool replaying);
  // From within a long command: lets this thread's other connections be heard.
  void ServeSockets();

 private:
  Shard& Route(const Key& key) const;
  Keyspace& RouteKeyspace(const Key& key) const;
  void BeginTurns(bool replaying);
  void EndTurns();
  Status Admit(const Command& command, bool check_memory);
  Status RunCounted(Call& call);
  Status CountedNested(Status error);
  void Publish(std::string_view event, const Key& key);
  void TellClients();

  Node& node_;
  ShardWorker& worker_;
  const ShardSet& held_;
  const Ticket ticket_;
  const std::shared_ptr<const Settings> settings_;
  int64_t now_ms_;
  // Set when the node has one shard, which spares working out slots.
  Shard* sole_shard_ = nullptr;
  Keyspace* sole_keyspace_ = nullptr;
  Client* client_ = nullptr;
  Status room_at_start_;
  Status nested_error_;
  uint64_t must_commit_ = 0;
  uint64_t changes_ = 0;
  uint32_t events_ = 0;
  bool times_all_ = false;
  bool holds_expiry_ = false;
  bool keys_ready_ = false;
  bool flushed_ = false;
};

}  // namespace holdfast
