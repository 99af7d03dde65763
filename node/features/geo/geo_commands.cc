// Adding points to a sorted set, and reading them by name.
#include <vector>

#include "node/command/call.h"
#include "node/features/geo/geo_arguments.h"
#include "node/features/sorted_sets/scored_members.h"

namespace holdfast {
namespace {

std::optional<GeoPoint> Locate(const ZSet* zset, std::string_view member) {
  const std::optional<double> score = zset == nullptr ? std::nullopt : zset->Score(member);
  if (!score) return std::nullopt;
  return PointOf(*score);
}

Status Add(Call& call) {
  AddOptions options;
  size_t at = 2;
  for (; at < call.ArgCount(); ++at) {
    if (call.ArgIs(at, "nx")) {
      options.only_new = true;
    } else if (call.ArgIs(at, "xx")) {
      options.only_existing = true;
    } else if (call.ArgIs(at, "ch")) {
      options.count_changed = true;
    } else {
      break;
    }
  }
  const size_t words = call.ArgCount() - at;
  if (words == 0 || words % 3 != 0 || (options.only_new && options.only_existing)) {
    return SyntaxError();
  }
  std::vector<ScoredMember> members;
  for (; at < call.ArgCount(); at += 3) {
    TRY(const GeoPoint point, ParsePoint(call, at));
    members.push_back({call.Arg(at + 2), ScoreOf(point)});
  }
  return AddMembers(call, members, options);
}

Status Positions(Call& call) {
  TRY(const ZSet* zset, call.Read<ZSet>(1));
  call.reply().Array(call.ArgCount() - 2);
  for (const std::string_view member : call.ArgsFrom(2)) {
    if (const std::optional<GeoPoint> point = Locate(zset, member)) {
      AddPoint(call.reply(), *point);
    } else {
      call.reply().NullArray();
    }
  }
  return Ok();
}

Status Hashes(Call& call) {
  TRY(const ZSet* zset, call.Read<ZSet>(1));
  call.reply().Array(call.ArgCount() - 2);
  for (const std::string_view member : call.ArgsFrom(2)) {
    if (const std::optional<GeoPoint> point = Locate(zset, member)) {
      call.reply().Bulk(GeohashText(*point));
    } else {
      call.reply().Null();
    }
  }
  return Ok();
}

Status Distance(Call& call) {
  if (call.ArgCount() > 5) return SyntaxError();
  double unit = 1;
  if (call.ArgCount() == 5) {
    TRY(unit, ParseUnit(call, 4));
  }
  TRY(const ZSet* zset, call.Read<ZSet>(1));
  const std::optional<GeoPoint> from = Locate(zset, call.Arg(2));
  const std::optional<GeoPoint> to = Locate(zset, call.Arg(3));
  if (!from || !to) return call.ReplyNull();
  AddDistance(call.reply(), MetersBetween(*from, *to) / unit);
  return Ok();
}

constexpr Command kCommands[] = {
    {.name = "geoadd",
     .run = Add,
     .arity = -5,
     .flags = kWrite | kGrows,
     .family = Family::kGeo,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key [NX|XX] [CH] longitude latitude member [longitude latitude member ...]",
     .summary = "Adds named points to a sorted set, or moves them."},
    {.name = "geopos",
     .run = Positions,
     .arity = -2,
     .flags = kReadOnly,
     .family = Family::kGeo,
     .keys = OneKey(),
     .syntax = "key [member ...]",
     .summary = "Gives the longitude and latitude of members."},
    {.name = "geohash",
     .run = Hashes,
     .arity = -2,
     .flags = kReadOnly,
     .family = Family::kGeo,
     .keys = OneKey(),
     .syntax = "key [member ...]",
     .summary = "Gives the standard geohash of members."},
    {.name = "geodist",
     .run = Distance,
     .arity = -4,
     .flags = kReadOnly,
     .family = Family::kGeo,
     .keys = OneKey(),
     .syntax = "key member member [M|KM|FT|MI]",
     .summary = "Measures the great-circle distance between two members."},
};

}  // namespace

std::span<const Command> GeoCommands() { return kCommands; }

}  // namespace holdfast
