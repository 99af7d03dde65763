#pragma once

#include <string>

#include "base/result.h"
#include "tests/node/engine/simulation/history.h"

namespace holdfast::simulation {

// An error describes the first violation, and starts with its kind: "not serialisable", "wrong
// entry", "wrong snapshot", "early reply", "stale reply", "wrong replica", "wrong refusal" or
// "stuck". Any thread.
//
// The executions only suggest a serial order. That order is then held against the clients' own
// clock and replies, and against the bytes that the log was given.
Status CheckHistory(const History& history);

std::string Describe(const History& history, size_t request);

}  // namespace holdfast::simulation
