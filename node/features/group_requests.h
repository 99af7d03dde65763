// For commands that ask something of the replica group. They run on their connection's thread.
#pragma once

#include "node/command/call.h"
#include "node/config/settings.h"
#include "replication/group.h"

namespace holdfast {

constexpr uint32_t kOperatorFlags = kAdmin | kDangerous | kNoScript | kNoMulti | kWhileStale;

// Reads "host:port". The error is for a client.
inline Result<Address> ParseNodeAddress(std::string_view text) {
  const Result<HostPort> parsed = ParseHostPort(text);
  if (!parsed.ok()) return Error("ERR " + std::string(parsed.status().message()));
  return Address{parsed->host, parsed->port};
}

// Suspends the connection. The callback then answers it with OK, or with the error.
inline Group::Done AnswerLater(Call& call) {
  return [resume = call.Suspend()](const Status& outcome) {
    resume([outcome](Reply& reply) {
      if (outcome.ok()) reply.Simple("OK");
      return outcome;
    });
  };
}

}  // namespace holdfast
