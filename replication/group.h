#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replication/group_status.h"
#include "replication/state_machine.h"
#include "storage/result.h"

namespace holdfast {

struct GroupOptions {
  std::string dir;
  // False is `appendonly no`: only snapshots are stored. For a single node alone.
  bool logging = true;
  // False is `appendfsync everysec`: syncs need not follow each other at once.
  bool sync_at_once = true;

  std::vector<std::string> bind;  // IP addresses that the client port listens on.
  uint16_t port = 0;
  uint16_t sentinel_port = 0;
  std::optional<Address> announce;
  std::vector<Address> peers;  // Empty for a single node.
  std::optional<Address> replica_of;
  std::string peer_secret;
  bool protected_mode = true;
  int priority = 100;
};

// This node's part in a replica group: the stored log, its snapshots, and the peers. A single node
// is a group of one. Any thread may call it, and only Open and Stop block. Callbacks come on the
// group's threads, exactly once, and must not block.
class Group {
 public:
  using Done = std::function<void(Status)>;

  // Takes the directory and checks what it can at once. On an error nothing on disk has changed.
  static Result<std::unique_ptr<Group>> Open(GroupOptions options, StateMachine& machine);
  virtual ~Group() = default;

  // Loads the stored data into the machine in the background, then takes part in the group.
  virtual void Start() = 0;
  // Hands over if it leads others, syncs what has been executed, and joins its threads. The machine
  // must still be running.
  virtual void Stop() = 0;

  // The open epoch has effects, or a reply waits for it: cut it soon, and report it even if empty.
  // Cheap enough to call once per batch.
  virtual void Wake() = 0;
  // Whether no other node can have been elected by now. Cheap enough to call once per batch.
  virtual bool HoldsLease() const = 0;
  virtual GroupStatus status() const = 0;

  // `done` comes once a snapshot that began after this call is stored.
  virtual void TakeSnapshot(Done done) = 0;
  // Turning the log on takes a snapshot first, and no later epoch is reported before it is stored.
  virtual void SetLogging(bool logging, Done done) = 0;
  virtual void SetSyncAtOnce(bool sync_at_once) = 0;
  // Sends a message to every other node that is connected, in order, without storing it.
  virtual void Broadcast(std::string message) = 0;
};

}  // namespace holdfast
