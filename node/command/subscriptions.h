#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "base/relaxed.h"

namespace holdfast {

// The kinds of name that a client can subscribe to. The numbers travel between nodes.
enum class Space : uint8_t { kChannels = 0, kPatterns = 1, kShardChannels = 2 };

constexpr std::array kSpaces = {Space::kChannels, Space::kPatterns, Space::kShardChannels};

// What one client has subscribed to. The counts are for any thread, the names for the client's.
class Subscriptions {
 public:
  using Names = std::set<std::string, std::less<>>;

  bool any() const { return total_ != 0; }
  size_t count(Space space) const { return counts_[Index(space)]; }
  const Names& names(Space space) const { return names_[Index(space)]; }

  // Both return whether anything changed.
  bool Add(Space space, std::string_view name) {
    return Count(space, names_[Index(space)].emplace(name).second, +1);
  }
  bool Remove(Space space, const std::string& name) {
    return Count(space, names_[Index(space)].erase(name) != 0, -1);
  }

 private:
  static size_t Index(Space space) { return static_cast<size_t>(space); }
  bool Count(Space space, bool changed, int step) {
    if (changed) {
      counts_[Index(space)] += step;
      total_ += step;
    }
    return changed;
  }

  std::array<Names, kSpaces.size()> names_;
  std::array<Relaxed<size_t>, kSpaces.size()> counts_;
  Relaxed<size_t> total_;
};

}  // namespace holdfast
