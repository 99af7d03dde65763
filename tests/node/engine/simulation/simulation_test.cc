#include "tests/node/engine/simulation/simulation.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <set>
#include <string>

#include "tests/node/engine/simulation/history_check.h"
#include "tests/seeds.h"

namespace holdfast::simulation {
namespace {

// A broken invariant stops the process, and would take the seed with it.
class SeedOnAbort {
 public:
  explicit SeedOnAbort(uint64_t seed) {
    size_ = fmt::format_to_n(message_.data(), message_.size(), "in seed {}\n", seed).size;
    former_ = std::signal(SIGABRT, [](int) {
      [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message_.data(), size_);
    });
  }
  SeedOnAbort(const SeedOnAbort&) = delete;
  SeedOnAbort& operator=(const SeedOnAbort&) = delete;
  ~SeedOnAbort() { std::signal(SIGABRT, former_); }

 private:
  static inline std::array<char, 32> message_;
  static inline size_t size_ = 0;
  void (*former_)(int);
};

std::string Violation(const History& history) {
  return std::string(CheckHistory(history).message());
}

void AddCounts(const History& history, std::map<std::string, uint64_t>& counts) {
  std::set<size_t> divided;
  std::set<size_t> on_replica;
  for (const Execution& execution : history.executions) {
    if (execution.share) divided.insert(execution.request);
    if (!execution.term) on_replica.insert(execution.request);
  }
  counts["steps"] += history.steps;
  counts["requests"] += history.requests.size();
  counts["requests divided among shards"] += divided.size();
  counts["reads on a replica"] += on_replica.size();
  counts["transactions"] += std::ranges::count_if(history.requests, &ClientRequest::transaction);
  counts["blocked clients served"] += std::ranges::count_if(history.executions, &Execution::woken);
  counts["snapshots"] += history.snapshots.size();
  counts["losses of leadership"] += history.terms.size() - 1;
  counts["repairs"] += std::ranges::count_if(history.terms, &TermRecord::repaired);
  counts["keys restored"] += history.keys_restored;
  counts["reloads"] += std::ranges::count_if(history.terms, &TermRecord::reloaded);
  for (const TermRecord& term : history.terms) counts["cuts"] += term.entries.size();
}

TEST(EngineSimulation, KeepsItsPromisesInAnyOrderOfSteps) {
  const Seeds seeds = SeedsFromEnvironment(500);
  std::map<std::string, uint64_t> counts;
  for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    const SeedOnAbort named(seed);
    const History history = Simulate(seed);
    ASSERT_EQ(Violation(history), "") << "seed " << seed;
    AddCounts(history, counts);
  }
  for (const auto& [what, count] : counts) {
    std::cout << count << " " << what << "\n";
    // Histories in which little happens would prove little.
    if (seeds.count >= 100) {
      EXPECT_GT(count, seeds.count / 5) << what;
    }
  }
}

// In this seed a BLPOP finds its list emptied by a write that has yet to commit, and times out. A
// change to the scheduler gives the seed another run; the test above meets the case in others.
TEST(EngineSimulation, HoldsATimeoutUntilWhatTheCommandSawHasCommitted) {
  EXPECT_EQ(Violation(Simulate(4)), "");
}

std::string DigestOfSomeRuns() {
  std::string all;
  for (uint64_t seed = 0; seed < 30; ++seed) {
    const History history = Simulate(seed);
    all += std::to_string(history.steps);
    for (size_t id = 0; id < history.requests.size(); ++id) all += Describe(history, id);
    for (const Execution& execution : history.executions) {
      all += fmt::format(" {}:{}", execution.request, execution.epoch);
    }
  }
  return fmt::format("digest {:016x}", std::hash<std::string>()(all));
}

TEST(EngineSimulation, RepeatsARunInAnotherProcess) {
  // This style starts the program anew, where the other would only fork.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const std::string digest = DigestOfSomeRuns();
  EXPECT_EXIT((std::cerr << digest, std::_Exit(0)), testing::ExitedWithCode(0), digest);
}

// The rest shows that each check can fail.

// `violation_in` gives what the checks say of a seed. Some seed must draw this kind.
void ExpectCaught(std::string_view kind, const std::function<std::string(uint64_t)>& violation_in) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    if (violation_in(seed).starts_with(kind)) return;
  }
  ADD_FAILURE() << "no seed gave: " << kind;
}

void ExpectCaught(std::string_view kind, LogFault fault) {
  ExpectCaught(kind, [fault](uint64_t seed) { return Violation(Simulate(seed, fault)); });
}

void ExpectCaughtIfDoctored(std::string_view kind, const std::function<void(History&)>& doctor) {
  ExpectCaught(kind, [&](uint64_t seed) {
    History history = Simulate(seed);
    EXPECT_EQ(Violation(history), "");
    doctor(history);
    return Violation(history);
  });
}

TEST(EngineChecks, CatchAReplyBeforeItsCommit) {
  ExpectCaught("early reply", LogFault::kReportsAtTheCut);
}

TEST(EngineChecks, CatchAnEntryWithPartOfItsEpoch) {
  ExpectCaught("wrong entry: after epoch", LogFault::kSplitsCuts);
}

TEST(EngineChecks, CatchASnapshotOfAnotherMoment) {
  ExpectCaught("wrong snapshot: key", LogFault::kMisplacesSnapshot);
}

TEST(EngineChecks, CatchAReadFromADeposedPrimary) {
  ExpectCaught("stale reply", LogFault::kKeepsTheLease);
}

TEST(EngineChecks, CatchAReplicaThatShowsLostWrites) {
  ExpectCaught("wrong replica: request", LogFault::kDoesNotReload);
}

TEST(EngineChecks, CatchARepairThatLeavesLostWrites) {
  ExpectCaught("wrong replica: request", LogFault::kForgetsLostCuts);
}

TEST(EngineChecks, CatchAReplicaThatMissesWhatItHasReceived) {
  ExpectCaught("stale replica", LogFault::kHidesArrivals);
}

TEST(EngineChecks, CatchAClientThatIsNeverAnswered) {
  ExpectCaught("stuck: nothing will answer", LogFault::kMissesWakes);
}

TEST(EngineChecks, CatchAReplyThatNoOrderExplains) {
  ExpectCaughtIfDoctored("not serialisable: request",
                         [](History& history) { history.requests.back().reply = "v0"; });
}

TEST(EngineChecks, CatchAnOrderThatContradictsRealTime) {
  // Only the times change, so the order without them is as good as before.
  ExpectCaughtIfDoctored("not serialisable: none", [](History& history) {
    history.requests[history.executions[history.executions.size() / 2].request].sent =
        history.Now();
  });
}

TEST(EngineChecks, CatchShardsThatDisagreeOnTheOrder) {
  History history{.key_names = NameKeys(0), .connections = 2, .terms = {TermRecord()}};
  const KeyNames& keys = history.key_names;
  for (const size_t connection : {0, 1}) {
    history.requests.push_back(
        {.commands = {{"mset", keys[0], "v1", keys[1], "v1"}}, .connection = connection});
  }
  const auto share = [](size_t request, size_t key) {
    return Execution{.request = request, .keys = KeyBits().set(key), .term = 0, .epoch = 1};
  };
  history.executions = {share(0, 0), share(1, 0), share(0, 1), share(1, 1)};
  EXPECT_EQ(Violation(history), "");
  std::swap(history.executions[2], history.executions[3]);
  EXPECT_TRUE(Violation(history).starts_with("not serialisable: none"));
}

TEST(EngineChecks, CatchARequestInTwoEpochs) {
  ExpectCaughtIfDoctored("wrong entry: request", [](History& history) {
    const auto share = std::ranges::find_if(history.executions, &Execution::share);
    if (share != history.executions.end()) ++share->epoch;
  });
}

TEST(EngineChecks, CatchARefusalOfWhatRan) {
  ExpectCaughtIfDoctored("wrong refusal",
                         [](History& history) { history.requests.back().reply = "-LOADING"; });
}

}  // namespace
}  // namespace holdfast::simulation
