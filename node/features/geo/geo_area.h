// Finding the members of a sorted set that lie in an area. For the thread that has the set.
#pragma once

#include <optional>
#include <vector>

#include "node/features/geo/geohash.h"
#include "storage/types/zset.h"

namespace holdfast {

// A circle, or a box whose sides follow the meridians and parallels. Lengths are in `unit`.
struct GeoArea {
  GeoPoint centre;
  std::optional<double> radius;  // A box has none.
  double width = 0;
  double height = 0;
  double unit = 1;  // In meters.
};

struct GeoMatch {
  ScoredMember scored;
  double meters;  // From the centre.
};

// At most `limit` matches, in the order in which Redis finds them.
std::vector<GeoMatch> FindInArea(const ZSet& zset, const GeoArea& area, size_t limit);

}  // namespace holdfast
