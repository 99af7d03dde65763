// What cores say to each other. Any message may be lost, delayed, reordered or duplicated without
// harm to safety. For speed, keep the Appends to one peer in order, and let all else overtake them.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "replication/consensus/readiness.h"
#include "replication/consensus/timing.h"
#include "replication/consensus/types.h"

namespace holdfast::consensus {

struct VoteRequest {
  Position last;
  bool pre_vote = false;  // Only asks; the message's term is the one that the sender would start.
  bool handover = false;  // The last leader has given up its lease, so nobody need wait for it.
};

// A refusal is sent only to tell the sender, of any message, that its term is over.
struct VoteReply {
  bool pre_vote = false;
  bool granted = false;
  uint32_t priority = 0;
  Readiness readiness = Readiness::kReady;
};

// The entries follow `previous`, and may be none. They leave the core without payloads.
struct Append {
  Position previous;
  std::vector<Entry> entries;
  Index commit_index = 0;
  bool report_written = false;
  // It is sent for its commit_index alone, so it needs no answer, and any later Append replaces it.
  bool notice = false;
};

struct AppendAccepted {
  Index synced_index = 0;  // Up to here the sender's disk holds the leader's log.
  // And up to here its operating system does. Zero unless the leader asked, and from old versions.
  Index written_index = 0;
};

struct AppendRejected {
  Index previous_index = 0;  // From the Append.
  Position hint;             // The sender's last entry that may still match.
};

struct Heartbeat {
  Time sent_at{};
  Index commit_index = 0;  // No more than the receiver has reported as synced.
  uint32_t rank = 0;       // The receiver's place in the line of succession, from 0.
  Position counted;        // The last entry that it has reported, if the leader still has that.
  Index term_start = 0;    // The leader's first entry of this term.
  Repair repair;
  Duration timeout = kBasePromise;  // The promise that the leader asks for.
};

struct HeartbeatReply {
  Time sent_at{};  // From the Heartbeat.
  uint32_t priority = 0;
  uint64_t repair_id = 0;           // Not zero while the sender is damaged.
  Duration promise = kBasePromise;  // It will not vote for this long.
  Readiness readiness = Readiness::kReady;
};

// The sender has given up its lease for this term, and asks the receiver to campaign at once.
struct TimeoutNow {};

// Never leaves a core. The receiving driver makes it, once it has staged a whole snapshot, with the
// sender and term of the SnapshotOrder.
struct InstallSnapshot {
  Prefix prefix;
};

struct Message {
  using Body = std::variant<VoteRequest, VoteReply, Append, AppendAccepted, AppendRejected,
                            Heartbeat, HeartbeatReply, TimeoutNow, InstallSnapshot>;

  NodeId from = kNobody;
  NodeId to = kNobody;
  Term term = 0;
  Body body;
};

}  // namespace holdfast::consensus
