#include "node/features/geo/geohash.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>

namespace holdfast {
namespace {

constexpr double kMaxLongitude = 180;
constexpr double kMaxLatitude = 85.05112878;
constexpr double kRadiansPerDegree = std::numbers::pi / 180;

// The index of a value among 2^precision equal parts of [-max, max].
uint32_t PartOf(double value, double max, int precision) {
  return static_cast<uint32_t>((value + max) / (2 * max) * (1U << precision));
}

double StartOfPart(uint32_t part, double max, int precision) {
  return -max + static_cast<double>(part) / (1U << precision) * (2 * max);
}

// Moves bit n to bit 2n.
uint64_t Spread(uint64_t bits) {
  bits = (bits | bits << 16) & 0x0000ffff0000ffff;
  bits = (bits | bits << 8) & 0x00ff00ff00ff00ff;
  bits = (bits | bits << 4) & 0x0f0f0f0f0f0f0f0f;
  bits = (bits | bits << 2) & 0x3333333333333333;
  return (bits | bits << 1) & 0x5555555555555555;
}

// Moves bit 2n to bit n.
uint32_t Gather(uint64_t bits) {
  bits &= 0x5555555555555555;
  bits = (bits | bits >> 1) & 0x3333333333333333;
  bits = (bits | bits >> 2) & 0x0f0f0f0f0f0f0f0f;
  bits = (bits | bits >> 4) & 0x00ff00ff00ff00ff;
  bits = (bits | bits >> 8) & 0x0000ffff0000ffff;
  return static_cast<uint32_t>(bits | bits >> 16);
}

uint64_t Interleave(uint32_t column, uint32_t row) { return Spread(column) << 1 | Spread(row); }

}  // namespace

GeoCell GeoCell::Containing(GeoPoint point, int precision) {
  return {PartOf(point.longitude, kMaxLongitude, precision),
          PartOf(point.latitude, kMaxLatitude, precision), precision};
}

GeoPoint GeoCell::SouthWest() const {
  return {StartOfPart(column, kMaxLongitude, precision), StartOfPart(row, kMaxLatitude, precision)};
}

GeoPoint GeoCell::NorthEast() const { return GeoCell{column + 1, row + 1, precision}.SouthWest(); }

GeoCell GeoCell::Neighbour(int east, int north) const {
  const auto moved = [&](uint32_t part, int step) {
    return step == 0 ? part : (part + step) & ((1U << precision) - 1);
  };
  return {moved(column, east), moved(row, north), precision};
}

double GeoCell::FirstScore() const {
  return static_cast<double>(Interleave(column, row) << 2 * (kGeoPrecision - precision));
}

double GeoCell::EndScore() const {
  return static_cast<double>((Interleave(column, row) + 1) << 2 * (kGeoPrecision - precision));
}

bool IsIndexable(GeoPoint point) {
  return std::abs(point.longitude) <= kMaxLongitude && std::abs(point.latitude) <= kMaxLatitude;
}

double ScoreOf(GeoPoint point) { return GeoCell::Containing(point, kGeoPrecision).FirstScore(); }

GeoPoint PointOf(double score) {
  const uint64_t bits = std::abs(score) < 0x1p63 ? static_cast<int64_t>(score) : 0;
  const GeoCell cell{Gather(bits >> 1), Gather(bits), kGeoPrecision};
  const GeoPoint low = cell.SouthWest();
  const GeoPoint high = cell.NorthEast();
  return {std::clamp((low.longitude + high.longitude) / 2, -kMaxLongitude, kMaxLongitude),
          std::clamp((low.latitude + high.latitude) / 2, -kMaxLatitude, kMaxLatitude)};
}

std::string GeohashText(GeoPoint point) {
  constexpr std::string_view kDigits = "0123456789bcdefghjkmnpqrstuvwxyz";
  // The standard grid reaches the poles, unlike that of the scores.
  const uint64_t bits = Interleave(PartOf(point.longitude, kMaxLongitude, kGeoPrecision),
                                   PartOf(point.latitude, 90, kGeoPrecision));
  std::string text;
  for (int shift = 2 * kGeoPrecision - 5; shift >= 0; shift -= 5)
    text += kDigits[bits >> shift & 31];
  return text + '0';
}

double Radians(double degrees) { return degrees * kRadiansPerDegree; }

double Degrees(double radians) { return radians / kRadiansPerDegree; }

double MetersBetweenLatitudes(double a, double b) {
  return kEarthRadiusMeters * std::abs(Radians(b) - Radians(a));
}

// The haversine formula.
double MetersBetween(GeoPoint a, GeoPoint b) {
  const double across = std::sin((Radians(b.longitude) - Radians(a.longitude)) / 2);
  if (across == 0) return MetersBetweenLatitudes(a.latitude, b.latitude);
  const double from = Radians(a.latitude);
  const double to = Radians(b.latitude);
  const double up = std::sin((to - from) / 2);
  const double haversine = up * up + std::cos(from) * std::cos(to) * across * across;
  return 2 * kEarthRadiusMeters * std::asin(std::sqrt(std::min(haversine, 1.0)));
}

}  // namespace holdfast
