#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/config/settings.h"

namespace holdfast::cli {

constexpr std::string_view kSentinelHelloChannel = "__sentinel__:hello";

// Every 2 s, each Sentinel publishes this on the primary, and so in its replication stream. Reading
// it there takes no address or password of a Sentinel.
struct SentinelHello {
  std::string id;
  HostPort sentinel;
  std::string service;  // The name under which it watches the primary.
  HostPort primary;

  static std::optional<SentinelHello> Parse(std::string_view message);
};

// Whether the Sentinels still take the source for the primary. One thread at a time.
class Sentinels {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // The hellos from now on are from this primary's stream.
  void SetPrimary(std::vector<HostPort> names, const std::string& history);
  void Hear(const SentinelHello& hello, Time now);

  // Whether most of them have named the primary after that time. There are `count`, or as many as
  // were ever heard.
  bool Confirm(Time since, size_t count) const;
  // Why they may not.
  std::string Doubt(Time since, size_t count) const;

 private:
  struct SentinelState {
    HostPort named;
    Time named_since;
    Time heard_at;
    std::optional<HostPort> alias;  // Its name for the primary.
    Time confirmed_at;
  };

  std::vector<HostPort> names_;
  std::string history_;
  std::map<std::string, SentinelState> sentinels_;  // By ID.
};

}  // namespace holdfast::cli
