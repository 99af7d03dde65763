#include "node/features/geo/geo_area.h"

#include <algorithm>
#include <cmath>

namespace holdfast {
namespace {

struct Extent {
  GeoPoint south_west;
  GeoPoint north_east;
};

Extent ExtentOf(const GeoArea& area) {
  const double half_height = area.unit * area.radius.value_or(area.height / 2);
  const double half_width = area.unit * area.radius.value_or(area.width / 2);
  const double up = Degrees(half_height / kEarthRadiusMeters);
  // The area spans the most longitude along its edge that is nearer to a pole.
  const double edge = area.centre.latitude + (area.centre.latitude < 0 ? -up : up);
  const double across = Degrees(half_width / kEarthRadiusMeters / std::cos(Radians(edge)));
  return {{area.centre.longitude - across, area.centre.latitude - up},
          {area.centre.longitude + across, area.centre.latitude + up}};
}

// A precision at which the area is likely to fit in a cell and its neighbours.
int EstimatePrecision(const GeoArea& area) {
  constexpr double kHalfEquatorMeters = 20037726.37;
  const double x = area.width / 2;
  const double y = area.height / 2;
  double reach = area.radius.value_or(std::sqrt(x * x + y * y)) * area.unit;
  if (reach == 0) return kGeoPrecision;
  int precision = -1;
  for (; reach < kHalfEquatorMeters; reach *= 2) ++precision;
  // Cells get narrower towards the poles.
  if (std::abs(area.centre.latitude) > 66) --precision;
  if (std::abs(area.centre.latitude) > 80) --precision;
  return std::clamp(precision, 1, kGeoPrecision);
}

GeoCell MiddleCell(const GeoArea& area, const Extent& extent) {
  const int precision = EstimatePrecision(area);
  const GeoCell cell = GeoCell::Containing(area.centre, precision);
  const GeoPoint low = cell.Neighbour(-1, -1).SouthWest();
  const GeoPoint high = cell.Neighbour(1, 1).NorthEast();
  const bool too_small =
      high.latitude < extent.north_east.latitude || low.latitude > extent.south_west.latitude ||
      high.longitude < extent.north_east.longitude || low.longitude > extent.south_west.longitude;
  return too_small && precision > 1 ? GeoCell::Containing(area.centre, precision - 1) : cell;
}

std::vector<GeoCell> CellsCovering(const GeoArea& area) {
  struct Step {
    int east;
    int north;
  };
  constexpr Step kSteps[] = {{0, 0}, {0, 1},  {0, -1}, {1, 0},  {-1, 0},
                             {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
  const Extent extent = ExtentOf(area);
  const GeoCell middle = MiddleCell(area, extent);
  const GeoPoint low = middle.SouthWest();
  const GeoPoint high = middle.NorthEast();
  std::vector<GeoCell> cells;
  for (const Step step : kSteps) {
    const bool out_of_reach = (step.north < 0 && low.latitude < extent.south_west.latitude) ||
                              (step.north > 0 && high.latitude > extent.north_east.latitude) ||
                              (step.east < 0 && low.longitude < extent.south_west.longitude) ||
                              (step.east > 0 && high.longitude > extent.north_east.longitude);
    if (out_of_reach && middle.precision > 1) continue;
    const GeoCell cell = middle.Neighbour(step.east, step.north);
    if (std::find(cells.begin(), cells.end(), cell) == cells.end()) cells.push_back(cell);
  }
  return cells;
}

// The point's distance from the centre, if it is in the area.
std::optional<double> MetersWithin(const GeoArea& area, GeoPoint point) {
  if (area.radius) {
    // Far cheaper than the distance, which is never less but for rounding.
    const double at_least = MetersBetweenLatitudes(point.latitude, area.centre.latitude);
    if (at_least > *area.radius * area.unit + 1) return std::nullopt;
  } else {
    const GeoPoint level{area.centre.longitude, point.latitude};
    if (MetersBetweenLatitudes(point.latitude, area.centre.latitude) >
            area.height * area.unit / 2 ||
        MetersBetween(point, level) > area.width * area.unit / 2) {
      return std::nullopt;
    }
  }
  const double meters = MetersBetween(area.centre, point);
  if (area.radius && meters > *area.radius * area.unit) return std::nullopt;
  return meters;
}

}  // namespace

std::vector<GeoMatch> FindInArea(const ZSet& zset, const GeoArea& area, size_t limit) {
  std::vector<GeoMatch> matches;
  for (const GeoCell& cell : CellsCovering(area)) {
    const IndexRange ranks = zset.RanksOf(ScoreBound{cell.FirstScore()}, {cell.EndScore(), true});
    zset.ForEach(ranks, Direction::kForward, [&](ScoredMember each) {
      if (matches.size() == limit) return false;
      if (const auto meters = MetersWithin(area, PointOf(each.score))) {
        matches.push_back({each, *meters});
      }
      return true;
    });
  }
  return matches;
}

}  // namespace holdfast
