// The state that a Core has in only one of its roles.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "replication/consensus/readiness.h"
#include "replication/consensus/types.h"

namespace holdfast::consensus {

// A node's claim to lead, apart from its log. Less is better: readiness counts before priority,
// except that priority 0 comes last of all.
using Standing = std::tuple<bool, Readiness, uint32_t>;
constexpr Standing StandingOf(uint32_t priority, Readiness readiness) {
  return {priority == 0, readiness, priority};
}

// What a leader knows of another member.
struct Peer {
  enum class Flow : uint8_t {
    kProbing,    // Looking for the point where the logs match, with one empty Append at a time.
    kStreaming,  // Sending ahead of the answers.
    kSnapshot,   // Waiting for the driver to send a snapshot.
  };

  NodeId id = kNobody;
  Flow flow = Flow::kProbing;
  Index synced_index = 0;
  Index written_index = 0;  // A loss of power may take it back, so nothing commits by it.
  Index next_index = 0;
  Index commit_sent = 0;
  Time probe_at{};
  // When the newest heartbeat that it answered was sent.
  std::optional<Time> answered;
  Time lease_until{};                       // As far as its promises go.
  uint32_t priority = 0;                    // Known once it has answered.
  Readiness readiness = Readiness::kReady;  // Likewise.
  Repair repair;

  bool damaged() const { return repair.id != 0; }
};

struct Follower {
  NodeId leader = kNobody;
  Index matched_index = 0;  // Up to here the log is known to be the leader's.
  Index reported_synced = 0;
  Index reported_written = 0;
  bool reports_written = false;  // As the newest Append asked.
};

struct Candidate {
  bool handover = false;
  Time ask_at{};
  // For this term. Empty until the node's own vote is synced, and if it never stood in this term.
  std::vector<NodeId> votes;
  // For the next term. Late votes still count while it gathers these, so slow disks cost no term.
  std::vector<NodeId> pre_votes;
  // The supporter with the best standing, or kNobody.
  NodeId best = kNobody;
  Standing best_standing;
};

struct Transfer {
  NodeId target = kNobody;
  Time deadline{};
  bool lease_given_up = false;
};

struct Leader {
  std::vector<Peer> peers;
  Index first_index = 0;  // Of its no-op.
  Index majority_written = 0;
  Time heartbeat_at{};
  Time grace_until{};  // It does not resign for want of answers before this.
  std::optional<Transfer> transfer;
};

// The greatest value that a majority of the voters has reached. The leader is always a voter.
template <typename T, typename Read>
T ReachedByMajority(const Leader& leader, const Configuration& configuration, T own, Read read) {
  std::vector<T> values{own};
  for (const Peer& peer : leader.peers) {
    if (configuration.IsVoter(peer.id)) values.push_back(read(peer));
  }
  std::sort(values.begin(), values.end());
  return values[values.size() - configuration.Majority()];
}

}  // namespace holdfast::consensus
