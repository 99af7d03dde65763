// `holdfast cluster move`, `rebalance` and `cancel`.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "cluster/rebalance_plan.h"
#include "node/config/setting_values.h"
#include "tools/cli/cluster/layout.h"
#include "tools/cli/cluster/subcommands.h"
#include "tools/cli/cluster/transfer.h"

namespace holdfast::cli {
namespace {

using namespace std::chrono_literals;

constexpr Option kRate{"rate", "0", "the most bytes to copy per second, such as 50mb; 0: no limit"};

Result<uint64_t> ReadRate(const Arguments& arguments) {
  const Result<uint64_t> rate = ParseSizeSetting(arguments.options.at("rate"), 0, INT64_MAX);
  return rate.ok() ? rate : Error(fmt::format("--rate: {}", rate.status().message()));
}

Result<int64_t> ReadInteger(const Arguments& arguments, const char* name, int64_t min,
                            int64_t max) {
  const Result<int64_t> number = ParseIntegerSetting(arguments.options.at(name), min, max);
  return number.ok() ? number : Error(fmt::format("--{}: {}", name, number.status().message()));
}

Status Move(const Arguments& arguments) {
  TRY(const SlotSet slots, ParseSlots(arguments.words[0]));
  if (slots.empty()) return Error("name at least one slot");
  TRY(const uint64_t rate, ReadRate(arguments));
  TRY(MapReport map, AskClusterMap(arguments));
  Layout layout(std::move(map));
  TRY(const size_t target, layout.Find(arguments.words[1]));
  std::set<size_t> involved{target};
  for (const uint16_t slot : slots) involved.insert(layout.owners()[slot]);
  TRY(layout.Survey({involved.begin(), involved.end()}));

  std::vector<size_t> wanted = layout.owners();
  for (const uint16_t slot : slots) wanted[slot] = target;
  return layout.Reach(wanted, rate, arguments.options.contains("dry-run"));
}

Result<std::vector<bool>> ReadDrained(const Arguments& arguments, const Layout& layout) {
  std::vector<bool> drained(layout.group_count());
  for (const std::string& name : SplitSettingList(arguments.options.at("drain"))) {
    TRY(const size_t group, layout.Find(name));
    drained[group] = true;
  }
  if (std::ranges::count(drained, false) == 0) return Error("at least one group must keep slots");
  return drained;
}

Status Rebalance(const Arguments& arguments) {
  const std::string& by = arguments.options.at("by");
  if (by != "slots" && by != "memory" && by != "load") {
    return Error(fmt::format("--by takes slots, memory or load, not '{}'", by));
  }
  TRY(const uint64_t rate, ReadRate(arguments));
  TRY(const int64_t percent, ReadInteger(arguments, "tolerance", 0, 100));
  TRY(const int64_t seconds, ReadInteger(arguments, "sample", 1, 3600));
  TRY(MapReport map, AskClusterMap(arguments));
  Layout layout(std::move(map));
  TRY(std::vector<bool> drained, ReadDrained(arguments, layout));
  std::vector<size_t> all(layout.group_count());
  std::iota(all.begin(), all.end(), 0);
  TRY(layout.Survey(all));

  const Distribution now{layout.owners(), std::move(drained)};
  std::vector<uint64_t> weights = layout.bytes();
  if (by == "load") {
    fmt::print("Measuring the load for {} s.\n", seconds);
    TRY(weights, layout.SampleLoad(std::chrono::seconds(seconds)));
  }
  if (by != "slots" && std::ranges::max(weights) == 0) {
    return Error(fmt::format("the slots show no {} to go by; try --by slots", by));
  }
  const std::vector<size_t> wanted =
      by == "slots" ? BalanceSlotCounts(now)
                    : BalanceWeights(now, weights, static_cast<double>(percent) / 100);
  return layout.Reach(wanted, rate, arguments.options.contains("dry-run"));
}

// Returns whether the group had a move to cancel.
Result<bool> CancelMoveOf(GroupLink link) {
  TRY(const MoveReport move, AskMove(link));
  if (!move.Running()) return false;
  const std::vector<std::string> request{"CLUSTER", "CANCELMOVE", std::to_string(move.id)};
  TRY(link.Call(request));
  fmt::print("Cancelled the move of {} from {} to {}.\n", SlotCountText(move.slots), link.id(),
             move.target);
  return true;
}

Status Cancel(const Arguments& arguments) {
  TRY(const MapReport map, AskClusterMap(arguments));
  Status failure;
  bool found = false;
  for (const ListedGroup& group : map.groups) {
    const Result<bool> cancelled = CancelMoveOf(GroupLink(map.node, group, 3s));
    if (!cancelled.ok()) failure = cancelled.status();
    found = found || !cancelled.ok() || *cancelled;
  }
  if (!found) fmt::print("No move is running.\n");
  return failure;
}

}  // namespace

Subcommand MoveSubcommand() {
  return {.name = "move",
          .usage = "SLOTS GROUP",
          .summary = "Move slots, such as 0-99,200, to the group with this ID or member.",
          .min_words = 2,
          .max_words = 2,
          .options = ClusterOptions({kRate, kDryRun}),
          .run = Move};
}

Subcommand RebalanceSubcommand() {
  return {.name = "rebalance",
          .usage = "",
          .summary = "Even out the groups, moving as few slots as it can.",
          .options = ClusterOptions(
              {{"by", "slots", "what to even out: slots, memory or load"},
               {"drain", "", "groups to leave without slots, separated by commas"},
               {"tolerance", "2", "percent by which memory or load may miss an even share"},
               {"sample", "10", "seconds for which to measure the load"},
               kRate,
               kDryRun}),
          .run = Rebalance};
}

Subcommand CancelSubcommand() {
  return {.name = "cancel",
          .usage = "",
          .summary = "Cancel the moves that are running. Their slots stay where they were.",
          .options = ClusterOptions(),
          .run = Cancel};
}

}  // namespace holdfast::cli
