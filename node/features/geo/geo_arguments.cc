#include "node/features/geo/geo_arguments.h"

#include <fmt/compile.h>

#include <cmath>

namespace holdfast {

Result<GeoPoint> ParsePoint(const Call& call, size_t at) {
  GeoPoint point;
  TRY(point.longitude, call.Double(at));
  TRY(point.latitude, call.Double(at + 1));
  if (IsIndexable(point)) return point;
  return Error(fmt::format("ERR invalid longitude,latitude pair {:f},{:f}", point.longitude,
                           point.latitude));
}

Result<double> ParseUnit(const Call& call, size_t at) {
  if (call.ArgIs(at, "m")) return 1.0;
  if (call.ArgIs(at, "km")) return 1000.0;
  if (call.ArgIs(at, "ft")) return 0.3048;
  if (call.ArgIs(at, "mi")) return 1609.34;
  return Error("ERR unsupported unit provided. please use M, KM, FT, MI");
}

void AddPoint(Reply& reply, GeoPoint point) {
  reply.Array(2);
  reply.Double(point.longitude);
  reply.Double(point.latitude);
}

void AddDistance(Reply& reply, double distance) {
  // Redis scales and then rounds, which is not always the same as printing four decimals.
  const int64_t scaled = std::llrint(distance * 10000);
  reply.Bulk(fmt::format(FMT_COMPILE("{}.{:04}"), scaled / 10000, scaled % 10000));
}

}  // namespace holdfast
