// How geo commands read and write points and lengths. For the thread that runs the command.
#pragma once

#include "node/command/call.h"
#include "node/features/geo/geohash.h"

namespace holdfast {

// Reads a longitude and then a latitude.
Result<GeoPoint> ParsePoint(const Call& call, size_t at);
// The unit's length in meters.
Result<double> ParseUnit(const Call& call, size_t at);

void AddPoint(Reply& reply, GeoPoint point);
void AddDistance(Reply& reply, double distance);

}  // namespace holdfast
