// Runs the server's own engine, dispatcher, connections and commands, with simulated threads,
// clients and log. docs/testing.md describes it.
#pragma once

#include <cstdint>

#include "tests/node/engine/simulation/history.h"
#include "tests/node/engine/simulation/log_fault.h"

namespace holdfast::simulation {

// The same arguments give the same history. Any thread.
History Simulate(uint64_t seed, LogFault fault = LogFault::kNone);

}  // namespace holdfast::simulation
