#include "tools/cli/cluster/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <thread>
#include <utility>

#include "tools/cli/cluster/transfer.h"
#include "tools/cli/table.h"

namespace holdfast::cli {

Layout::Layout(MapReport map) : map_(std::move(map)), owners_(kSlotCount) {
  for (const ListedGroup& group : map_.groups) {
    for (const uint16_t slot : group.slots) owners_[slot] = links_.size();
    links_.emplace_back(map_.node, group);
  }
}

Result<size_t> Layout::Find(std::string_view group) const {
  TRY(const ListedGroup found, map_.Find(group));
  return static_cast<size_t>(std::ranges::find(links_, found.id, &GroupLink::id) - links_.begin());
}

Status Layout::Survey(const std::vector<size_t>& groups) {
  surveyed_ = groups;
  std::vector<ListedClaim> claims = map_.claims;
  for (const size_t group : groups) {
    // In this order, a move that ends in between shows in at least one of the two.
    TRY(const MoveReport move, AskMove(links_[group]));
    TRY(const MapReport own, links_[group].Map());
    claims.insert(claims.end(), own.claims.begin(), own.claims.end());
    if (!move.Running()) continue;
    TRY(const size_t target, Find(move.target));
    running_.push_back({group, target, move.slots});
  }
  std::ranges::sort(claims, {}, &ListedClaim::epoch);
  for (const ListedClaim& claim : claims) {
    // A group that has left lost its slots to claims with higher epochs.
    const Result<size_t> owner = Find(claim.owner);
    if (!owner.ok()) continue;
    for (int slot = claim.slots.first; slot <= claim.slots.last; ++slot) owners_[slot] = *owner;
  }
  for (const Step& step : running_) {
    for (const uint16_t slot : step.slots) owners_[slot] = step.target;
  }
  TRY(bytes_, SlotFigures("memory-bytes"));
  return Ok();
}

Result<std::vector<uint64_t>> Layout::SlotFigures(std::string_view name) {
  const std::vector<std::string> request{"CLUSTER", "SLOT-STATS", "SLOTSRANGE", "0",
                                         std::to_string(kSlotCount - 1)};
  std::vector<uint64_t> figures(kSlotCount);
  for (const size_t group : surveyed_) {
    TRY(const Value rows, links_[group].Call(request));
    for (const Value& row : rows.elements) {
      figures.at(row.elements.at(0).integer) = row.elements.at(1).Field(name).integer;
    }
  }
  return figures;
}

Result<std::vector<uint64_t>> Layout::SampleLoad(std::chrono::seconds period) {
  TRY(const std::vector<uint64_t> before, SlotFigures("cpu-usec"));
  std::this_thread::sleep_for(period);
  TRY(std::vector<uint64_t> load, SlotFigures("cpu-usec"));
  // A counter starts anew on another node.
  for (size_t slot = 0; slot < load.size(); ++slot) {
    if (load[slot] >= before[slot]) load[slot] -= before[slot];
  }
  return load;
}

// A move makes a pass over its source's keys, so each pair of groups gets one.
std::vector<Layout::Step> Layout::StepsTo(const std::vector<size_t>& wanted) const {
  std::map<std::pair<size_t, size_t>, SlotSet> between;
  for (uint16_t slot = 0; slot < kSlotCount; ++slot) {
    if (wanted[slot] != owners_[slot]) between[{owners_[slot], wanted[slot]}].Add(slot);
  }
  std::vector<Step> steps = running_;
  for (const auto& [pair, slots] : between) steps.push_back({pair.first, pair.second, slots});
  return steps;
}

uint64_t Layout::BytesIn(const SlotSet& slots) const {
  uint64_t sum = 0;
  for (const uint16_t slot : slots) sum += bytes_[slot];
  return sum;
}

// Each target checks each move too, but by then the earlier moves of the plan would have been made.
Status Layout::CheckMemory(const std::vector<Step>& steps) {
  std::map<size_t, int64_t> growth;
  for (size_t i = running_.size(); i < steps.size(); ++i) {
    const auto size = static_cast<int64_t>(BytesIn(steps[i].slots));
    growth[steps[i].source] -= size;
    const int64_t needed = growth[steps[i].target] += size;
    GroupLink& target = links_[steps[i].target];
    TRY(const uint64_t limit, target.InfoNumber("memory", "maxmemory"));
    TRY(const uint64_t used, target.InfoNumber("memory", "used_memory"));
    if (limit > 0 && needed > 0 && used + needed > limit) {
      return Error(fmt::format(
          "group {} lacks the memory: it would get {}, and uses {} of its maxmemory of {}",
          target.id(), SizeText(needed), SizeText(used), SizeText(limit)));
    }
  }
  return Ok();
}

Status Layout::Reach(const std::vector<size_t>& wanted, uint64_t rate, bool dry_run) {
  const std::vector<Step> steps = StepsTo(wanted);
  if (steps.empty()) {
    fmt::print("No slot needs to move.\n");
    return Ok();
  }
  Table plan{{"FROM", "TO", "SLOTS", "MEMORY", "RANGES"}};
  for (const Step& step : steps) {
    const bool running = plan.size() <= running_.size();
    plan.push_back({links_[step.source].id(), links_[step.target].id(),
                    std::to_string(step.slots.size()), SizeText(BytesIn(step.slots)),
                    BriefRanges(step.slots) + (running ? " (running)" : "")});
  }
  PrintTable(plan);
  TRY(CheckMemory(steps));
  if (dry_run) return Ok();
  for (const Step& step : steps) {
    TRY(Transfer(links_[step.source], links_[step.target], step.slots, rate));
  }
  AwaitAgreement(links_[steps.back().target].primary());
  return Ok();
}

}  // namespace holdfast::cli
