// Where the slots of a cluster are, and the moves that take them elsewhere.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tools/cli/cluster/group_link.h"

namespace holdfast::cli {

// Groups are numbered as in the map that it was made from.
class Layout {
 public:
  explicit Layout(MapReport map);

  Result<size_t> Find(std::string_view group) const;
  size_t group_count() const { return links_.size(); }

  // Asks the primaries of these groups who owns what and what is moving. The map speaks for the
  // others, which may be down.
  Status Survey(const std::vector<size_t>& groups);
  // By slot, once the moves that are running have ended.
  const std::vector<size_t>& owners() const { return owners_; }

  // By slot, of the surveyed groups.
  const std::vector<uint64_t>& bytes() const { return bytes_; }
  // The microseconds of CPU that each slot's commands take within `period` from now.
  Result<std::vector<uint64_t>> SampleLoad(std::chrono::seconds period);

  // Prints the moves that give each slot to its `wanted` owner, and checks that the targets have
  // the memory. Unless it is a dry run, it finishes the running moves and then makes these.
  Status Reach(const std::vector<size_t>& wanted, uint64_t rate, bool dry_run);

 private:
  struct Step {
    size_t source;
    size_t target;
    SlotSet slots;
  };

  Result<std::vector<uint64_t>> SlotFigures(std::string_view name);
  std::vector<Step> StepsTo(const std::vector<size_t>& wanted) const;
  uint64_t BytesIn(const SlotSet& slots) const;
  Status CheckMemory(const std::vector<Step>& steps);

  MapReport map_;
  std::vector<GroupLink> links_;
  std::vector<size_t> surveyed_;
  std::vector<size_t> owners_;
  std::vector<uint64_t> bytes_;
  std::vector<Step> running_;
};

}  // namespace holdfast::cli
