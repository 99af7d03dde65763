// GEOSEARCH, and the older GEORADIUS forms, which put the centre and radius in fixed places.
#include <fmt/core.h>

#include <algorithm>

#include "node/command/call.h"
#include "node/features/geo/geo_area.h"
#include "node/features/geo/geo_arguments.h"
#include "node/features/sorted_sets/scored_members.h"

namespace holdfast {
namespace {

enum class Form : uint8_t { kSearch, kSearchStore, kRadius, kRadiusByMember };
enum class Order : uint8_t { kAsFound, kNearestFirst, kFarthestFirst };
enum class Centre : uint8_t { kMissing, kMember, kPoint };
enum class Outline : uint8_t { kMissing, kCircle, kBox };

constexpr size_t FirstOption(Form form) {
  constexpr size_t kPositions[] = {2, 3, 6, 5};
  return kPositions[static_cast<size_t>(form)];
}

struct Query {
  int Extras() const { return int{with_distance} + int{with_hash} + int{with_point}; }

  GeoArea area;
  Order order = Order::kAsFound;
  std::optional<size_t> count;
  bool any = false;
  bool with_distance = false;
  bool with_hash = false;
  bool with_point = false;
  size_t destination = 0;  // A key's position, or 0.
  bool store_distance = false;
};

class QueryParser {
 public:
  // `zset` is the source, or null.
  QueryParser(const Call& call, Form form, const ZSet* zset)
      : call_(call), form_(form), zset_(zset) {}

  Result<Query> Parse() {
    if (form_ == Form::kSearchStore) query_.destination = 1;
    if (form_ == Form::kRadius) {
      TRY(ReadPoint());
      TRY(ReadCircle());
    } else if (form_ == Form::kRadiusByMember && zset_ != nullptr) {
      TRY(ReadMember());
      TRY(ReadCircle());
    }
    for (at_ = FirstOption(form_); at_ < call_.ArgCount();) TRY(ReadOption());
    TRY(CheckCombination());
    return query_;
  }

 private:
  bool searching() const { return form_ == Form::kSearch || form_ == Form::kSearchStore; }

  // Moves past the word if it is next and that many values follow it.
  bool Take(std::string_view word, size_t values = 0) {
    if (at_ + values >= call_.ArgCount() || !call_.ArgIs(at_, word)) return false;
    ++at_;
    return true;
  }

  Status ReadOption() {
    if (Take("withdist")) {
      query_.with_distance = true;
    } else if (Take("withhash")) {
      query_.with_hash = true;
    } else if (Take("withcoord")) {
      query_.with_point = true;
    } else if (Take("any")) {
      query_.any = true;
    } else if (Take("asc")) {
      query_.order = Order::kNearestFirst;
    } else if (Take("desc")) {
      query_.order = Order::kFarthestFirst;
    } else if (Take("count", 1)) {
      TRY(const int64_t count, call_.Integer(at_++));
      if (count <= 0) return Error("ERR COUNT must be > 0");
      query_.count = count;
    } else {
      return searching() ? ReadSearchOption() : ReadStoreOption();
    }
    return Ok();
  }

  Status ReadSearchOption() {
    if (centre_ != Centre::kPoint && Take("frommember", 1)) return ReadMember();
    if (centre_ != Centre::kMember && Take("fromlonlat", 2)) return ReadPoint();
    if (outline_ != Outline::kBox && Take("byradius", 2)) return ReadCircle();
    if (outline_ != Outline::kCircle && Take("bybox", 3)) return ReadBox();
    if (form_ != Form::kSearchStore || !Take("storedist")) return SyntaxError();
    query_.store_distance = true;
    return Ok();
  }

  Status ReadStoreOption() {
    if (!call_.command().Has(kWrite)) return SyntaxError();
    query_.store_distance = Take("storedist", 1);
    if (!query_.store_distance && !Take("store", 1)) return SyntaxError();
    query_.destination = at_++;
    return Ok();
  }

  Status ReadMember() {
    centre_ = Centre::kMember;
    const std::string_view member = call_.Arg(at_++);
    if (zset_ == nullptr) return Ok();
    const std::optional<double> score = zset_->Score(member);
    if (!score) return Error("ERR could not decode requested zset member");
    query_.area.centre = PointOf(*score);
    return Ok();
  }

  Status ReadPoint() {
    centre_ = Centre::kPoint;
    TRY(query_.area.centre, ParsePoint(call_, at_));
    at_ += 2;
    return Ok();
  }

  Status ReadCircle() {
    outline_ = Outline::kCircle;
    TRY(query_.area.radius, call_.Double(at_++, "ERR need numeric radius"));
    if (*query_.area.radius < 0) return Error("ERR radius cannot be negative");
    TRY(query_.area.unit, ParseUnit(call_, at_++));
    return Ok();
  }

  Status ReadBox() {
    outline_ = Outline::kBox;
    GeoArea& area = query_.area;
    TRY(area.width, call_.Double(at_++, "ERR need numeric width"));
    TRY(area.height, call_.Double(at_++, "ERR need numeric height"));
    if (area.width < 0 || area.height < 0) return Error("ERR height or width cannot be negative");
    TRY(area.unit, ParseUnit(call_, at_++));
    return Ok();
  }

  Status CheckCombination() const {
    if (query_.destination != 0 && query_.Extras() > 0) {
      return Error(
          fmt::format("ERR {} is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
                      searching() ? "GEOSEARCHSTORE" : "STORE option in GEORADIUS"));
    }
    if (searching() && (centre_ == Centre::kMissing || outline_ == Outline::kMissing)) {
      return Error(fmt::format(
          "ERR exactly one of {} can be specified for {}",
          centre_ == Centre::kMissing ? "FROMMEMBER or FROMLONLAT" : "BYRADIUS and BYBOX",
          call_.Arg(0)));
    }
    if (query_.any && !query_.count) return Error("ERR the ANY argument requires COUNT argument");
    return Ok();
  }

  const Call& call_;
  Form form_;
  const ZSet* zset_;
  size_t at_ = 2;
  Centre centre_ = Centre::kMissing;
  Outline outline_ = Outline::kMissing;
  Query query_;
};

std::vector<GeoMatch> Select(const ZSet& zset, const Query& query) {
  const size_t count = query.count.value_or(SIZE_MAX);
  std::vector<GeoMatch> matches = FindInArea(zset, query.area, query.any ? count : SIZE_MAX);
  // A count without ANY asks for the nearest.
  if (query.order != Order::kAsFound || (query.count && !query.any)) {
    std::stable_sort(matches.begin(), matches.end(), [&](const GeoMatch& a, const GeoMatch& b) {
      return query.order == Order::kFarthestFirst ? a.meters > b.meters : a.meters < b.meters;
    });
  }
  matches.resize(std::min(matches.size(), count));
  return matches;
}

void AddMatch(Reply& reply, const GeoMatch& match, const Query& query) {
  if (query.Extras() > 0) reply.Array(1 + query.Extras());
  reply.Bulk(match.scored.member);
  if (query.with_distance) AddDistance(reply, match.meters / query.area.unit);
  if (query.with_hash) reply.Integer(static_cast<int64_t>(match.scored.score));
  if (query.with_point) AddPoint(reply, PointOf(match.scored.score));
}

Status RunSearch(Call& call, Form form) {
  TRY(const ZSet* zset, call.Read<ZSet>(form == Form::kSearchStore ? 2 : 1));
  TRY(const Query query, QueryParser(call, form, zset).Parse());
  const auto matches = zset == nullptr ? std::vector<GeoMatch>() : Select(*zset, query);
  if (query.destination == 0) {
    call.reply().Array(matches.size());
    for (const GeoMatch& match : matches) AddMatch(call.reply(), match, query);
    return Ok();
  }
  std::vector<ScoredMember> members;
  members.reserve(matches.size());
  for (const auto& [scored, meters] : matches) {
    members.push_back(
        {scored.member, query.store_distance ? meters / query.area.unit : scored.score});
  }
  return StoreMembers(call, query.destination, members,
                      form == Form::kSearchStore ? "geosearchstore" : "georadiusstore");
}

template <Form kForm>
Status Search(Call& call) {
  return RunSearch(call, kForm);
}

// The last STORE or STOREDIST wins.
template <Form kForm>
void FindDestinations(Args args, KeyList& keys) {
  for (uint32_t at = FirstOption(kForm); at + 1 < args.size(); ++at) {
    if (IsWord(args[at], "store") || IsWord(args[at], "storedist")) keys.positions.push_back(++at);
  }
}

template <Form kForm>
constexpr KeySearch kDestinations[] = {{KeyAccess::kOverwrites, "STORE", FirstOption(kForm)},
                                       {KeyAccess::kOverwrites, "STOREDIST", FirstOption(kForm)}};

template <Form kForm>
constexpr KeySpec KeyAndDestinations() {
  return {.first = 1, .last = 1, .find = FindDestinations<kForm>, .searches = kDestinations<kForm>};
}

constexpr Command kCommands[] = {
    {.name = "geosearch",
     .run = Search<Form::kSearch>,
     .arity = -7,
     .flags = kReadOnly,
     .family = Family::kGeo,
     .keys = OneKey(),
     .syntax = "key FROMMEMBER member|FROMLONLAT longitude latitude BYRADIUS radius unit|BYBOX "
               "width height unit [ASC|DESC] [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]",
     .summary = "Finds the members in a circle or a box. The unit is M, KM, FT or MI."},
    {.name = "geosearchstore",
     .run = Search<Form::kSearchStore>,
     .arity = -8,
     .flags = kWrite | kGrows,
     .family = Family::kGeo,
     .keys = KeyRange(1, 2),
     .first_key = KeyAccess::kOverwrites,
     .other_keys = KeyAccess::kReads,
     .syntax = "destination source FROMMEMBER member|FROMLONLAT longitude latitude BYRADIUS radius "
               "unit|BYBOX width height unit [ASC|DESC] [COUNT count [ANY]] [STOREDIST]",
     .summary = "Copies the members in a circle or a box to another key."},
    {.name = "georadius",
     .run = Search<Form::kRadius>,
     .arity = -6,
     .flags = kWrite | kGrows,
     .family = Family::kGeo,
     .keys = KeyAndDestinations<Form::kRadius>(),
     .first_key = KeyAccess::kReads,
     .other_keys = KeyAccess::kOverwrites,
     .syntax = "key longitude latitude radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT "
               "count [ANY]] [ASC|DESC] [STORE key|STOREDIST key]",
     .summary = "Finds or copies the members near a point."},
    {.name = "georadius_ro",
     .run = Search<Form::kRadius>,
     .arity = -6,
     .flags = kReadOnly,
     .family = Family::kGeo,
     .keys = OneKey(),
     .syntax = "key longitude latitude radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT "
               "count [ANY]] [ASC|DESC]",
     .summary = "Finds the members near a point."},
    {.name = "georadiusbymember",
     .run = Search<Form::kRadiusByMember>,
     .arity = -5,
     .flags = kWrite | kGrows,
     .family = Family::kGeo,
     .keys = KeyAndDestinations<Form::kRadiusByMember>(),
     .first_key = KeyAccess::kReads,
     .other_keys = KeyAccess::kOverwrites,
     .syntax = "key member radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] "
               "[ASC|DESC] [STORE key|STOREDIST key]",
     .summary = "Finds or copies the members near another member."},
    {.name = "georadiusbymember_ro",
     .run = Search<Form::kRadiusByMember>,
     .arity = -5,
     .flags = kReadOnly,
     .family = Family::kGeo,
     .keys = OneKey(),
     .syntax = "key member radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] "
               "[ASC|DESC]",
     .summary = "Finds the members near another member."},
};

}  // namespace

std::span<const Command> GeoSearchCommands() { return kCommands; }

}  // namespace holdfast
