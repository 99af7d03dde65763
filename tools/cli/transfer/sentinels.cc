#include "tools/cli/transfer/sentinels.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "tools/cli/transfer/source_node.h"

namespace holdfast::cli {
namespace {

// A Sentinel that reaches a deposed primary makes it a replica within 20 s. So an address that it
// has named for longer than this is the source's own, as another network knows it.
constexpr std::chrono::seconds kAliasAfter(30);
constexpr size_t kMaxSentinels = 1024;

}  // namespace

std::optional<SentinelHello> SentinelHello::Parse(std::string_view message) {
  enum Field : size_t { kHost, kPort, kId, kService = 4, kPrimaryHost, kPrimaryPort, kCount = 8 };
  const std::vector<std::string> fields = absl::StrSplit(std::string(message), ',');
  if (fields.size() != kCount) return std::nullopt;
  const auto sentinel = NamedAddress(fields[kHost], fields[kPort]);
  const auto primary = NamedAddress(fields[kPrimaryHost], fields[kPrimaryPort]);
  if (!sentinel || !primary) return std::nullopt;
  return SentinelHello{fields[kId], *sentinel, fields[kService], *primary};
}

void Sentinels::SetPrimary(std::vector<HostPort> names, const std::string& history) {
  names_ = std::move(names);
  if (std::exchange(history_, history) == history) return;
  for (auto& [id, sentinel] : sentinels_) sentinel = {};
}

void Sentinels::Hear(const SentinelHello& hello, Time now) {
  if (sentinels_.size() == kMaxSentinels && !sentinels_.contains(hello.id)) return;
  SentinelState& sentinel = sentinels_[hello.id];
  if (std::exchange(sentinel.named, hello.primary) != hello.primary) sentinel.named_since = now;
  if (std::ranges::count(names_, hello.primary) != 0 ||
      (!sentinel.alias && now - sentinel.named_since >= kAliasAfter)) {
    sentinel.alias = hello.primary;
  }
  sentinel.heard_at = now;
  sentinel.confirmed_at = sentinel.alias == hello.primary ? now : Time();
}

bool Sentinels::Confirm(Time since, size_t count) const {
  const size_t confirming = std::ranges::count_if(
      sentinels_, [&](const auto& entry) { return entry.second.confirmed_at > since; });
  return 2 * confirming > std::max(count, sentinels_.size());
}

std::string Sentinels::Doubt(Time since, size_t count) const {
  for (const auto& [id, sentinel] : sentinels_) {
    if (sentinel.heard_at <= since || sentinel.alias == sentinel.named) continue;
    return fmt::format(
        "Sentinel names {} as the primary{}", FormatHostPort(sentinel.named),
        sentinel.alias ? "" : "; if that is the source, it will be clear within 30 s");
  }
  if (!sentinels_.empty() && 2 * sentinels_.size() <= count) {
    return fmt::format("the Sentinels that reach the source are too few to speak for all: {} of {}",
                       sentinels_.size(), count);
  }
  return "most Sentinels have not been heard on the source lately, so they may fail over. CLIENT "
         "PAUSE shuts them out: if it is on, end it with CLIENT UNPAUSE";
}

}  // namespace holdfast::cli
