// A group of cores with a simulated network, disks and clocks. A seed decides everything, and the
// safety properties are checked after every step.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "replication/consensus/core.h"
#include "tests/replication/consensus/simulated_disk.h"

namespace holdfast::consensus {

// Each one breaks a rule of the protocol from outside the core, to show that the checks notice.
enum class PlantedBug : uint8_t {
  kNone,
  kCommitWithoutMajority,   // Copies count before they are synced.
  kForgetVote,              // A restart loses the vote.
  kSkipLeaseWait,           // Nodes vote although they have just heard from a leader.
  kForgetPromise,           // A restarted node votes at once.
  kOverlookDamage,          // A node that has lost the end of its log goes on as if it had not.
  kCountQueuedWrites,       // Copies count as written before the operating system has them.
  kLeaseOfTheFirstRelease,  // A leader counts on 700 ms, whatever its followers promised.
  kLeaseWithoutCap,         // A lease grows with the timeout, past what a restart renews.
  kOwnPromiseToOldLeader,   // A leader that names no time is promised the follower's own timeout.
  kOwnPromiseAtStart,       // A node that starts promises only its timeout, which may be new.
  kPromiseCutShort,         // A shorter promise replaces a longer one.
  kHideReadiness,           // A node that is not ready does not say so.
};

struct Weather {
  int loss_percent = 0;
  int duplicate_percent = 0;
  int straggler_percent = 0;  // Such a message takes up to two seconds.
  Duration max_delay = std::chrono::milliseconds(1);
  Duration max_sync = std::chrono::milliseconds(2);
  int batch_percent = 0;    // How often a driver takes another input before the output.
  bool ranks_count = true;  // Otherwise all followers are first in line, and votes split.
};

struct SimulatedNode {
  struct UnsyncedWrite {
    Write write;
    uint64_t snapshot_digest;
    bool handed_over = false;  // To the operating system.
  };

  Options options;
  std::unique_ptr<Core> core;  // Null while it is down.
  // It reports only syncs, always promises 700 ms and counts on as much, and knows no readiness.
  bool old_version = false;
  Readiness readiness = Readiness::kReady;
  Term writing_term = 0;  // In which its driver last began to take writes.
  Time last_promise_ends{};
  uint64_t boots = 0;
  double clock_rate = 1;
  Duration clock_offset{};
  Duration paused_until{};
  Duration disk_stalled_until{};

  SimulatedDisk synced;
  SimulatedDisk written;
  std::vector<SimulatedDisk> before_damage;  // A leader may still count these copies.
  std::deque<UnsyncedWrite> unsynced;
  uint64_t staged_digest = 0;

  Time lease_until{};  // As last published.
  Term lease_term = 0;
  Index applied_index = 0;

  bool takes_writes() const { return core && core->serving() && writing_term == core->term(); }
};

// Raft's safety properties (figure 3.2 of the thesis), and those of leases.
class SafetyCheck {
 public:
  void Wrote(const SimulatedNode& node, const Write& write);
  void Sent(const Message& message);
  void Leads(const SimulatedNode& node);
  void Applied(const SimulatedNode& node, Index index, const std::vector<SimulatedNode>& all);
  // A leader under `appendfsync everysec` answers its clients.
  void Acknowledges(const SimulatedNode& node);
  // A node lost power between writing and syncing this entry, so only a commit keeps it.
  void Excuse(uint64_t digest) { excused_.insert(digest); }
  void HoldsLease(const SimulatedNode& node);
  void TakesPart(const SimulatedNode& node);

  // The first property that was broken, or nothing.
  const std::string& violation() const { return violation_; }
  size_t elections() const { return leaders_.size(); }
  size_t unready_leaders() const { return unready_leaders_; }
  size_t acknowledged_early() const { return acknowledged_.size(); }
  Index committed_index() const { return committed_.size(); }

 private:
  struct Committed {
    uint64_t digest;
    Term in_term;
  };

  void Require(bool holds, const char* otherwise);

  std::string violation_;
  std::map<Term, NodeId> leaders_;
  size_t unready_leaders_ = 0;
  std::map<std::pair<Term, NodeId>, NodeId> votes_;
  std::map<std::pair<Index, Term>, uint64_t> digests_;
  std::vector<Committed> committed_;
  std::map<std::pair<Index, Term>, uint64_t> acknowledged_;  // Before they committed.
  std::set<uint64_t> excused_;
};

class World {
 public:
  // Nodes have the IDs 1 to `nodes`. The first `voters` found the group; the rest wait to be added.
  World(uint64_t seed, size_t voters, size_t nodes, const Options& options = {},
        PlantedBug bug = PlantedBug::kNone);

  // Both stop early at a violation.
  void Run(Duration duration);
  bool RunUntil(const std::function<bool()>& done, Duration limit);

  // Gives a node one input, unless it is down or paused.
  void Drive(NodeId id, const std::function<void(Core&, Time)>& input);
  // Both hold across a restart.
  void SetTimeout(NodeId id, Duration timeout);
  void SetReadiness(NodeId id, Readiness readiness);
  // Returns the entry's index, or 0 if the node does not take writes.
  Index Propose(NodeId id, EntryKind kind = EntryKind::kData);
  void Compact(NodeId id);
  // Keeps only some of the oldest writes that were not synced.
  void Crash(NodeId id);
  // Keeps all that the operating system has.
  void Kill(NodeId id);
  // Crashes it, and takes the synced entries after `index`.
  void LoseTail(NodeId id, Index index, bool noticed = true);
  void Restart(NodeId id);
  void Cut(NodeId from, NodeId to) { cuts_.emplace(from, to); }
  void Isolate(NodeId id);
  void Heal() { cuts_.clear(); }

  // The node that takes writes in the highest term, or kNobody.
  NodeId Primary() const;
  bool HoldsLease(NodeId id) const;
  SimulatedNode& node(NodeId id) { return nodes_.at(id - 1); }
  const Core& core(NodeId id) { return *node(id).core; }
  size_t size() const { return nodes_.size(); }
  Duration now() const { return now_; }
  Weather& weather() { return weather_; }
  const SafetyCheck& check() const { return check_; }
  size_t snapshots_installed() const { return snapshots_installed_; }

  uint64_t Below(uint64_t limit) { return random_() % limit; }
  bool Chance(int percent) { return static_cast<int>(Below(100)) < percent; }
  Duration UpTo(Duration limit);

 private:
  struct Event {
    enum class Kind : uint8_t { kTick, kDeliver, kWrite, kSync, kSnapshotEnded };

    Kind kind;
    NodeId node;
    uint64_t boot = 0;   // All but a delivery end with the process that they belong to.
    uint64_t value = 0;  // A write's sequence, or a snapshot's digest.
    Message message;
  };

  void Step();
  void Handle(SimulatedNode& node, Event& event);
  void Deliver(SimulatedNode& node, Event& event);
  void PlantBugIn(Message& message, SimulatedNode& receiver) const;
  void ReportReadiness(SimulatedNode& node) const;
  void HandOver(SimulatedNode& node, uint64_t sequence);
  void Flush(SimulatedNode& node);
  void Store(SimulatedNode& node, Write write);
  void Transmit(const Message& message, uint64_t snapshot_digest);
  void SendSnapshot(SimulatedNode& node, const SnapshotOrder& order);
  Time ClockOf(const SimulatedNode& node) const;

  std::mt19937_64 random_;
  PlantedBug bug_;
  Weather weather_;
  Duration now_{};
  std::vector<SimulatedNode> nodes_;
  std::multimap<Duration, Event> events_;
  std::set<std::pair<NodeId, NodeId>> cuts_;
  SafetyCheck check_;
  uint64_t proposals_ = 0;
  size_t snapshots_installed_ = 0;
};

}  // namespace holdfast::consensus
