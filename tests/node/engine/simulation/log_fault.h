#pragma once

#include <cstdint>

namespace holdfast::simulation {

// What the simulated log does wrong, to show that a check notices.
enum class LogFault : uint8_t {
  kNone,
  kReportsAtTheCut,    // The engine hears of a commit before it happens.
  kSplitsCuts,         // A cut's last effect goes into the next entry.
  kMisplacesSnapshot,  // It stands for the entry before its own.
  kKeepsTheLease,      // Even when another node may lead.
  kDoesNotReload,      // Lost writes stay in memory.
  kForgetsLostCuts,    // A repair undoes only what was never cut.
  kHidesArrivals,      // A replica does not hear which keys an entry writes.
  kMissesWakes,        // Until that is noticed, so that the run can end.
};

}  // namespace holdfast::simulation
