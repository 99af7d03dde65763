// Commands on a range of a sorted set: by rank, by score or by member.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>
#include <vector>

#include "base/text/number.h"
#include "node/command/arguments/positions.h"
#include "node/command/call.h"
#include "node/features/sorted_sets/scored_members.h"

namespace holdfast {
namespace {

enum class By : uint8_t { kRank, kScore, kMember };

// Redis is laxer with a bound than with a score: it takes whatever strtod reads to the end, which
// includes leading spaces, overflow and the empty string.
Result<ScoreBound> ParseScoreBound(std::string_view text) {
  const bool exclusive = text.starts_with('(');
  if (exclusive) text.remove_prefix(1);
  if (const std::optional<double> score = ParseDouble(text)) return ScoreBound{*score, exclusive};
  const std::string terminated(text);
  char* end = nullptr;
  const double score = std::strtod(terminated.c_str(), &end);
  if (*end != '\0' || std::isnan(score)) return Error("ERR min or max is not a float");
  return ScoreBound{score, exclusive};
}

Result<MemberBound> ParseMemberBound(std::string_view text) {
  using Kind = MemberBound::Kind;
  if (text == "-") return MemberBound{Kind::kBelowAll};
  if (text == "+") return MemberBound{Kind::kAboveAll};
  if (text.starts_with('[')) return MemberBound{Kind::kInclusive, text.substr(1)};
  if (text.starts_with('(')) return MemberBound{Kind::kExclusive, text.substr(1)};
  return Error("ERR min or max not valid string range item");
}

// Two arguments that bound a range, the one at which a walk in `direction` starts first.
class Bounds {
 public:
  Bounds(By by, Direction direction) : by_(by), backward_(direction == Direction::kBackward) {}

  Status Parse(const Call& call, size_t at) {
    const std::string_view min = call.Arg(backward_ ? at + 1 : at);
    const std::string_view max = call.Arg(backward_ ? at : at + 1);
    if (by_ == By::kRank) {
      TRY(ranks_, ParseStartAndStop(call, at));
    } else if (by_ == By::kScore) {
      TRY(min_score_, ParseScoreBound(min));
      TRY(max_score_, ParseScoreBound(max));
    } else {
      TRY(min_member_, ParseMemberBound(min));
      TRY(max_member_, ParseMemberBound(max));
    }
    return Ok();
  }

  IndexRange RanksIn(const ZSet& zset) const {
    if (by_ == By::kScore) return zset.RanksOf(min_score_, max_score_);
    if (by_ == By::kMember) return zset.RanksOf(min_member_, max_member_);
    const IndexRange ranks = ranks_.Within(zset.size());
    return backward_ ? IndexRange{zset.size() - ranks.end(), ranks.count} : ranks;
  }

 private:
  By by_;
  bool backward_;
  StartAndStop ranks_;
  ScoreBound min_score_;
  ScoreBound max_score_;
  MemberBound min_member_;
  MemberBound max_member_;
};

// An option may choose `by` and `direction` once, if the command's name has not.
struct RangeOptions {
  std::optional<By> by;
  std::optional<Direction> direction;
  bool store = false;
  bool with_scores = false;
  int64_t offset = 0;
  int64_t limit = -1;  // Negative is none.
};

Status ParseRangeOptions(const Call& call, size_t first, RangeOptions& options) {
  for (size_t at = first; at < call.ArgCount(); ++at) {
    if (!options.store && call.ArgIs(at, "withscores")) {
      options.with_scores = true;
    } else if (call.ArgIs(at, "limit") && at + 2 < call.ArgCount()) {
      TRY(options.offset, call.Integer(++at));
      TRY(options.limit, call.Integer(++at));
    } else if (!options.direction && call.ArgIs(at, "rev")) {
      options.direction = Direction::kBackward;
    } else if (!options.by && call.ArgIs(at, "byscore")) {
      options.by = By::kScore;
    } else if (!options.by && call.ArgIs(at, "bylex")) {
      options.by = By::kMember;
    } else {
      return SyntaxError();
    }
  }
  options.by = options.by.value_or(By::kRank);
  options.direction = options.direction.value_or(Direction::kForward);
  if (options.by == By::kRank && options.limit != -1) {
    return Error(
        "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
  }
  if (options.by == By::kMember && options.with_scores) {
    return Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX");
  }
  return Ok();
}

IndexRange ApplyLimit(IndexRange ranks, const RangeOptions& options) {
  if (options.by == By::kRank) return ranks;
  // As unsigned numbers, a negative offset passes every member and a negative limit takes all.
  const auto offset = static_cast<uint64_t>(options.offset);
  if (offset >= ranks.count) return {};
  const size_t count = std::min(ranks.count - offset, static_cast<uint64_t>(options.limit));
  const bool forward = options.direction == Direction::kForward;
  return {forward ? ranks.first + offset : ranks.end() - offset - count, count};
}

Status RunRange(Call& call, RangeOptions options) {
  const size_t key = options.store ? 2 : 1;
  TRY(ParseRangeOptions(call, key + 3, options));
  Bounds bounds(*options.by, *options.direction);
  TRY(bounds.Parse(call, key + 1));
  TRY(const ZSet* zset, call.Read<ZSet>(key));
  const IndexRange ranks =
      zset == nullptr ? IndexRange{} : ApplyLimit(bounds.RanksIn(*zset), options);
  if (options.store) {
    std::vector<ScoredMember> members;
    // Redis fills a small set until that is outgrown, unless ranks tell it the length beforehand.
    const size_t foreseen = options.by == By::kRank ? ranks.count : 0;
    bool small = true;
    const auto add = [&](ScoredMember each) {
      small = small && ZSet::IsSmall(std::max(foreseen, members.size() + 1), each.member.size());
      members.push_back({each.member, AsStored(each.score, small)});
    };
    if (zset != nullptr) zset->ForEach(ranks, *options.direction, add);
    return StoreMembers(call, 1, members, "zrangestore");
  }
  const MemberArray add(call.reply(), ranks.count, options.with_scores);
  if (zset != nullptr) zset->ForEach(ranks, *options.direction, add);
  return Ok();
}

Status Range(Call& call) { return RunRange(call, {}); }

Status RangeStore(Call& call) { return RunRange(call, {.store = true}); }

template <By kBy, Direction kDirection>
Status FixedRange(Call& call) {
  return RunRange(call, {.by = kBy, .direction = kDirection});
}

template <By kBy>
Status Count(Call& call) {
  Bounds bounds(kBy, Direction::kForward);
  TRY(bounds.Parse(call, 2));
  TRY(const ZSet* zset, call.Read<ZSet>(1));
  return call.ReplyInteger(zset == nullptr ? 0 : bounds.RanksIn(*zset).count);
}

template <By kBy>
Status RemoveRange(Call& call) {
  Bounds bounds(kBy, Direction::kForward);
  TRY(bounds.Parse(call, 2));
  TRY(ZSet* const zset, call.Write<ZSet>(1));
  if (zset == nullptr) return call.ReplyInteger(0);
  const IndexRange ranks = bounds.RanksIn(*zset);
  zset->Erase(ranks);
  if (ranks.count > 0) call.Notify(kZSetEvents, call.command().name, 1);
  return call.ReplyInteger(ranks.count);
}

constexpr Command kCommands[] = {
    {.name = "zrange",
     .run = Range,
     .arity = -4,
     .flags = kReadOnly,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]",
     .summary = "Gives the members in a range of ranks, scores or names."},
    {.name = "zrangestore",
     .run = RangeStore,
     .arity = -5,
     .flags = kWrite | kGrows,
     .family = Family::kSortedSet,
     .keys = KeyRange(1, 2),
     .first_key = KeyAccess::kOverwrites,
     .other_keys = KeyAccess::kReads,
     .syntax = "destination source start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count]",
     .summary = "Copies a range of a sorted set to another key."},
    {.name = "zrevrange",
     .run = FixedRange<By::kRank, Direction::kBackward>,
     .arity = -4,
     .flags = kReadOnly,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key start stop [WITHSCORES]",
     .summary = "ZRANGE with REV."},
    {.name = "zrangebyscore",
     .run = FixedRange<By::kScore, Direction::kForward>,
     .arity = -4,
     .flags = kReadOnly,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key min max [WITHSCORES] [LIMIT offset count]",
     .summary = "ZRANGE with BYSCORE."},
    {.name = "zrevrangebyscore",
     .run = FixedRange<By::kScore, Direction::kBackward>,
     .arity = -4,
     .flags = kReadOnly,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key max min [WITHSCORES] [LIMIT offset count]",
     .summary = "ZRANGE with BYSCORE and REV."},
    {.name = "zrangebylex",
     .run = FixedRange<By::kMember, Direction::kForward>,
     .arity = -4,
     .flags = kReadOnly,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .syntax = "key min max [LIMIT offset count]",
     .summary = "ZRANGE with BYLEX."},
    {.name = "zrevrangebylex",
     .run = FixedRange<By::kMember, Direction::kBackward>,
     .arity = -4,
     .flags = kReadOnly,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .syntax = "key max min [LIMIT offset count]",
     .summary = "ZRANGE with BYLEX and REV."},
    {.name = "zcount",
     .run = Count<By::kScore>,
     .arity = 4,
     .flags = kReadOnly | kFast,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .syntax = "key min max",
     .summary = "Counts the members in a range of scores."},
    {.name = "zlexcount",
     .run = Count<By::kMember>,
     .arity = 4,
     .flags = kReadOnly | kFast,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .syntax = "key min max",
     .summary = "Counts the members in a range of names, where all scores are equal."},
    {.name = "zremrangebyrank",
     .run = RemoveRange<By::kRank>,
     .arity = 4,
     .flags = kWrite,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key start stop",
     .summary = "Removes the members in a range of ranks."},
    {.name = "zremrangebyscore",
     .run = RemoveRange<By::kScore>,
     .arity = 4,
     .flags = kWrite,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key min max",
     .summary = "Removes the members in a range of scores."},
    {.name = "zremrangebylex",
     .run = RemoveRange<By::kMember>,
     .arity = 4,
     .flags = kWrite,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key min max",
     .summary = "Removes the members in a range of names, where all scores are equal."},
};

}  // namespace

std::span<const Command> ZsetRangeCommands() { return kCommands; }

}  // namespace holdfast
