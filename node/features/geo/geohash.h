// Points on the Earth as Redis scores and measures them. The order of the floating-point operations
// decides the last printed digits. Any thread.
#pragma once

#include <cstdint>
#include <string>

namespace holdfast {

constexpr double kEarthRadiusMeters = 6372797.560856;
// A score has this many bits of each coordinate.
constexpr int kGeoPrecision = 26;

// In degrees.
struct GeoPoint {
  double longitude = 0;
  double latitude = 0;
};

// A cell of the grid that has 2^precision columns and rows.
struct GeoCell {
  static GeoCell Containing(GeoPoint point, int precision);

  GeoPoint SouthWest() const;
  GeoPoint NorthEast() const;
  // Each step is -1, 0 or 1. The grid wraps around.
  GeoCell Neighbour(int east, int north) const;
  // Its points have the scores from this one up to EndScore(), which is excluded.
  double FirstScore() const;
  double EndScore() const;

  bool operator==(const GeoCell&) const = default;

  uint32_t column = 0;
  uint32_t row = 0;
  int precision = 0;
};

// Whether the Mercator projection covers the point.
bool IsIndexable(GeoPoint point);
double ScoreOf(GeoPoint point);
// The middle of the score's cell. Any score gives some point.
GeoPoint PointOf(double score);
// The standard geohash, in 11 characters.
std::string GeohashText(GeoPoint point);

double Radians(double degrees);
double Degrees(double radians);
// Along a meridian.
double MetersBetweenLatitudes(double a, double b);
// Along a great circle.
double MetersBetween(GeoPoint a, GeoPoint b);

}  // namespace holdfast
