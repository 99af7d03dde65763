#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/tls/source.h"
#include "replication/group_status.h"
#include "replication/state_machine.h"

namespace holdfast {

class Disk;
class GroupMessages;
class PieceReader;

constexpr size_t kMaxPeerPasswords = 32;

struct GroupPasswords {
  // Without a peer secret, members prove one of these, so that the peer port is no way around the
  // clients' passwords.
  std::vector<std::string> peers = {""};
  std::string source_user;  // masteruser
  std::string source;       // masterauth
  bool has_users = false;   // The files define users, and no `requirepass`.
};

// What a read replica needs to reach its source. The ticket shows that it passed the client port.
struct PeerPort {
  uint16_t port = 0;
  std::string ticket;
};

// When a write may be acknowledged, from the safest down: `appendfsync` always, everysec and no.
// Only the primary's setting matters.
enum class Durability : uint8_t { kMajoritySynced, kMajorityWritten, kPrimaryWritten };

struct GroupOptions {
  std::string dir;
  // False is `appendonly no`: only snapshots are stored. For a single node alone.
  bool logging = true;
  Durability durability = Durability::kMajoritySynced;

  std::vector<std::string> bind;  // IP addresses that the client port listens on.
  uint16_t port = 0;
  uint16_t sentinel_port = 0;
  std::optional<Address> announce;
  std::vector<Address> peers;  // Empty for a single node.
  std::optional<Address> replica_of;
  std::string peer_secret;
  TlsSource tls;  // If set, all that passes between nodes does so in mutual TLS.
  bool protected_mode = true;
  int priority = 100;
  std::chrono::milliseconds failover_timeout{400};
  GroupPasswords passwords;
  std::string label;  // Passed on to the other members. Only a node of a cluster has one.
  // If set, the peer port is always open, and this answers Group::Call from nodes of any group. It
  // has a thread to itself, and may block.
  std::function<std::string(std::string_view request)> answer_call;
  // The same for Group::CallMember.
  std::function<std::string(std::string_view request)> answer_member;

  // A snapshot is due once the log is larger than the last one, and than this.
  uint64_t snapshot_floor_bytes = uint64_t{64} << 20;
  Disk* disk = nullptr;  // The real one, unless a test gives its own.
};

// What WAIT and WAITAOF wait for.
struct CopiesWanted {
  bool local = false;  // This node's own disk.
  int replicas = 0;
  int64_t timeout_ms = 0;  // Zero is for ever.
};

// The disks that have synced some work.
struct Copies {
  bool local = false;
  int replicas = 0;
};

struct FailoverRequest {
  std::optional<Address> target;  // Without one, the best successor.
  // How long the successor may take to answer and catch up. Given zero, it must be answering now,
  // and gets a second.
  int64_t timeout_ms = 0;
  // In place of a timeout: it waits for as long as that takes, and lets writes go on meanwhile.
  bool until_aborted = false;
  bool answer_when_caught_up = false;  // Otherwise `done` comes as the wait begins.
};

struct CallOutcome {
  Result<std::string> answer;
  bool may_have_arrived = false;
};

// Whether the proofs that a primary sent with HOLDFAST LISTED were made with one of these.
bool ProvesListing(std::string_view proofs, const Address& primary,
                   const std::vector<std::string>& secrets);

// This node's part in a replica group: the stored log, its snapshots, and the peers. A single node
// is a group of one. Any thread may call it, and only Open, Stop and the two calls block. Callbacks
// come on the group's threads, exactly once, and must not block.
class Group : public MachineLog {
 public:
  using Done = std::function<void(Status)>;

  // Takes the directory and checks what it can at once. On an error nothing on disk has changed.
  static Result<std::unique_ptr<Group>> Open(GroupOptions options, StateMachine& machine);

  // Loads the stored data into the machine in the background, then takes part in the group.
  virtual void Start() = 0;
  // Hands over if it leads others, syncs what has been executed, and joins its threads. The machine
  // must still be running.
  virtual void Stop() = 0;

  // `done` comes once a snapshot that began after this call is stored.
  virtual void TakeSnapshot(Done done) = 0;
  // The same, and opens it for ReadPiece. Its files stay for as long as the reader does.
  virtual void OpenSnapshot(std::function<void(Result<std::shared_ptr<PieceReader>>)> done) = 0;
  // One call at a time for a reader. The error is for a client.
  virtual void ReadPiece(std::shared_ptr<PieceReader> reader,
                         std::function<void(Result<std::optional<std::string>>)> done) = 0;
  // Turning the log on takes a snapshot first, and no later epoch is reported before it is stored.
  virtual void SetLogging(bool logging, Done done) = 0;
  virtual void SetDurability(Durability durability) = 0;
  // For what clients publish.
  virtual GroupMessages& messages() = 0;
  // Sends a message to every other node that is connected, in order, without storing it. It may be
  // lost unnoticed.
  virtual void Broadcast(std::string message) = 0;
  // Sends a request to the node with this client address, in any group that has the same secret,
  // and waits for its answer. The timeout is for each step, after at most some seconds to connect.
  virtual CallOutcome Call(const Address& node, std::string_view request,
                           std::chrono::nanoseconds timeout) = 0;
  // The same for another member of this group, whose revision IsPastFirstRelease.
  virtual CallOutcome CallMember(const Address& member, std::string_view request,
                                 std::chrono::nanoseconds timeout) = 0;
  virtual void SetPriority(int priority) = 0;
  virtual void SetFailoverTimeout(std::chrono::milliseconds timeout) = 0;
  // Only on a node that has no other members. The links of its read replicas stay.
  virtual void SetPorts(uint16_t port, uint16_t sentinel_port) = 0;
  virtual void SetPasswords(GroupPasswords passwords) = 0;
  // The tickets that OpenPeerPort has given to this user open no more links.
  virtual void RevokeTickets(const std::string& user, bool end_links) = 0;

  // Counts the disks that hold all that was executed before this call, once there are enough, the
  // time is up, the node stops leading, or EndWait is given the returned ticket. `done` may come
  // before the call returns.
  virtual uint64_t AwaitCopies(CopiesWanted wanted, std::function<void(Copies)> done) = 0;
  virtual void EndWait(uint64_t ticket) = 0;

  // Ends the wait of Failover. The error is for a client.
  virtual Status AbortFailover() = 0;
  // The primary of another group, at this address, says that it has a member at this node's.
  virtual void NoteListed(const Address& primary) = 0;

  // The calls below run one after another. Their errors are ready to be sent to a client.

  // Has the primary hold writes until its successor has caught up, and then hand over.
  virtual void Failover(FailoverRequest request, Done done) = 0;
  // On the primary: adds a node that waits for a group, having been started with `peers` and no
  // data. `done` comes once it is a learner; it becomes a voter by itself when it has caught up.
  virtual void AddMember(Address address, Done done) = 0;
  // On the primary: removes another member, named by its ID or as host:port. On any node: forgets a
  // missing read replica, named likewise.
  virtual void RemoveMember(std::string member, Done done) = 0;
  // Makes a node that has no other members a read replica of `source`. It keeps its data until the
  // first copy has arrived. Given nothing, makes a read replica a single node with the data it has.
  virtual void Follow(std::optional<Address> source, Done done) = 0;
  // Makes this node the only member of a new group, with the log that it has. Whatever only other
  // nodes stored is lost. Refused while the group has a primary.
  virtual void Recover(Done done) = 0;
  // Answers `REPLCONF PEERPORT`, which a read replica sends to the client port of its source. A
  // single node opens its peer port only now.
  virtual void OpenPeerPort(std::string user, std::function<void(Result<PeerPort>)> done) = 0;
};

}  // namespace holdfast
