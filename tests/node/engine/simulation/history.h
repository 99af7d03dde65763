// What happened in one simulation, for CheckHistory. One thread at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tests/node/engine/simulation/key_model.h"

namespace holdfast::simulation {

// Events are numbered in the order in which they happened.
using Moment = uint64_t;
constexpr Moment kNotYet = UINT64_MAX;

// A command, or the commands between MULTI and EXEC, as the client saw it.
struct ClientRequest {
  bool refused() const {
    return reply.starts_with("-LOADING") || reply.starts_with("-READONLY") ||
           reply.starts_with("-EXECABORT");
  }

  std::vector<CommandWords> commands;
  bool transaction = false;
  size_t connection = 0;
  Moment sent = 0;
  Moment answered = kNotYet;
  std::string reply;
  // A replica must show the log as of some entry between these two.
  size_t applied_when_sent = 0;
  size_t committed_when_answered = 0;
  size_t received_when_sent = 0;  // It must not miss a write of these entries either.
};

// One call of a command's function: for a request, for one key of it, or for one command of it.
struct Execution {
  size_t request = 0;
  KeyBits keys;
  std::optional<size_t> term;  // Nothing on a replica.
  uint64_t epoch = 0;
  bool woken = false;  // It was blocked, and has now been served.
  bool share = false;  // It has only some of the command's keys.
};

struct TermRecord {
  struct Entry {
    uint64_t epoch;
    Contents after;  // What replaying the log up to here gives.
  };
  // The log reported an epoch as released or committed.
  struct Report {
    Moment when;
    uint64_t epoch;
  };

  Contents first;
  Moment serving = kNotYet;
  Moment deposed = kNotYet;    // From then on another node may lead.
  std::vector<Entry> entries;  // One for each cut, even if it was empty or is lost later.
  std::vector<Report> reports;
  // At its end.
  bool repaired = false;
  bool reloaded = false;
};

struct SnapshotRecord {
  Contents found;
  Contents at_its_cut;
};

struct History {
  Moment Now() { return ++last_moment; }
  // For what is plain at once. Only the first counts.
  void NoteViolation(const std::string& what) {
    if (violation.empty()) violation = what;
  }

  KeyNames key_names;
  std::deque<ClientRequest> requests;
  size_t connections = 0;
  std::vector<Execution> executions;  // In the order in which they ran.
  std::vector<TermRecord> terms;
  std::vector<SnapshotRecord> snapshots;  // The whole ones, and copies of all the keys.
  // What replaying none, one, two... of the log's present entries gives.
  std::vector<Contents> log{1};
  size_t committed = 0;  // Entries.
  size_t applied = 0;    // Of those: the engine has written them, or was given them.
  size_t received = 0;   // Entries that it has had as a replica. All of them commit.
  uint64_t keys_restored = 0;
  Moment last_moment = 0;
  uint64_t steps = 0;
  std::string violation;
};

}  // namespace holdfast::simulation
