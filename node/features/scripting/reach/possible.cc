#include "node/features/scripting/reach/possible.h"

#include <algorithm>

namespace holdfast {
namespace {

// A loop or a recursion could make ever more of both.
constexpr int kMaxStrings = 16;
constexpr size_t kMaxPlaces = 64;

bool IsString(Known known) { return known.kind == Known::Kind::kString; }

}  // namespace

bool Possible::Add(const Possible& other) {
  bool grown = other.unknown && !unknown;
  unknown = unknown || other.unknown;
  for (const Known each : other.known) {
    auto* const place = std::ranges::lower_bound(known, each);
    if ((unknown && IsString(each)) || (place != known.end() && *place == each)) continue;
    known.insert(place, each);
    grown = true;
  }
  if (!grown) return false;
  auto* const strings_end = std::ranges::partition_point(known, IsString);
  unknown = unknown || strings_end - known.begin() > kMaxStrings;
  if (unknown) known.erase(known.begin(), strings_end);
  return true;
}

bool PossibleList::Add(const PossibleList& other) {
  first.resize(std::max(first.size(), std::min(other.first.size(), kMaxPlaces)), further);
  bool grown = further.Add(other.further);
  for (size_t at = 0; at < std::max(first.size(), other.first.size()); ++at) {
    grown |= (at < first.size() ? first[at] : further).Add(other[at]);
  }
  return grown;
}

PossibleList PossibleList::From(size_t at) const {
  const auto skipped = static_cast<ptrdiff_t>(std::min(at, first.size()));
  return {.first = {first.begin() + skipped, first.end()}, .further = further};
}

}  // namespace holdfast
