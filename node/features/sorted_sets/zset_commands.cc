// Commands on single members of a sorted set, and sampling and scanning it.
#include <absl/container/flat_hash_set.h>

#include <vector>

#include "base/text/number.h"
#include "node/command/arguments/scan_options.h"
#include "node/command/call.h"
#include "node/features/sorted_sets/scored_members.h"

namespace holdfast {
namespace {

// Returns the position of the first score.
size_t ParseAddOptions(const Call& call, AddOptions& options) {
  size_t at = 2;
  for (; at < call.ArgCount(); ++at) {
    if (call.ArgIs(at, "nx")) {
      options.only_new = true;
    } else if (call.ArgIs(at, "xx")) {
      options.only_existing = true;
    } else if (call.ArgIs(at, "gt")) {
      options.only_greater = true;
    } else if (call.ArgIs(at, "lt")) {
      options.only_less = true;
    } else if (call.ArgIs(at, "ch")) {
      options.count_changed = true;
    } else if (call.ArgIs(at, "incr")) {
      options.increment = true;
    } else {
      break;
    }
  }
  return at;
}

Status CheckAddOptions(const AddOptions& options, size_t words) {
  if (words == 0 || words % 2 != 0) return SyntaxError();
  if (options.only_new && options.only_existing) {
    return Error("ERR XX and NX options at the same time are not compatible");
  }
  if (int{options.only_new} + int{options.only_greater} + int{options.only_less} > 1) {
    return Error("ERR GT, LT, and/or NX options at the same time are not compatible");
  }
  if (options.increment && words > 2) {
    return Error("ERR INCR option supports a single increment-element pair");
  }
  return Ok();
}

template <bool kIncrement>
Status Add(Call& call) {
  AddOptions options{.increment = kIncrement};
  const size_t first = ParseAddOptions(call, options);
  const size_t words = call.ArgCount() - first;
  TRY(CheckAddOptions(options, words));
  if (words == 2) {
    TRY(const double score, call.Double(first));
    const ScoredMember only[] = {{call.Arg(first + 1), score}};
    return AddMembers(call, only, options);
  }
  std::vector<ScoredMember> members;
  members.reserve(words / 2);
  for (size_t at = first; at < call.ArgCount(); at += 2) {
    TRY(const double score, call.Double(at));
    members.push_back({call.Arg(at + 1), score});
  }
  return AddMembers(call, members, options);
}

Status Remove(Call& call) {
  TRY(ZSet* const zset, call.Write<ZSet>(1));
  if (zset == nullptr) return call.ReplyInteger(0);
  const size_t before = zset->size();
  for (const std::string_view member : call.ArgsFrom(2)) zset->Remove(member);
  if (zset->size() < before) call.Notify(kZSetEvents, "zrem", 1);
  return call.ReplyInteger(before - zset->size());
}

Status Cardinality(Call& call) {
  TRY(const ZSet* zset, call.Read<ZSet>(1));
  return call.ReplyInteger(zset == nullptr ? 0 : zset->size());
}

template <bool kInArray>
Status Scores(Call& call) {
  TRY(const ZSet* zset, call.Read<ZSet>(1));
  if (kInArray) call.reply().Array(call.ArgCount() - 2);
  for (const std::string_view member : call.ArgsFrom(2)) {
    if (const auto score = zset == nullptr ? std::nullopt : zset->Score(member)) {
      call.reply().Double(*score);
    } else {
      call.reply().Null();
    }
  }
  return Ok();
}

template <Direction kDirection>
Status Rank(Call& call) {
  if (call.ArgCount() > 4) return WrongArity(call.command().name);
  const bool with_score = call.ArgCount() == 4;
  if (with_score && !call.ArgIs(3, "withscore")) return SyntaxError();
  TRY(const ZSet* zset, call.Read<ZSet>(1));
  const auto score = zset == nullptr ? std::nullopt : zset->Score(call.Arg(2));
  if (!score) return with_score ? call.ReplyNullArray() : call.ReplyNull();
  size_t rank = zset->Rank({call.Arg(2), *score});
  if (kDirection == Direction::kBackward) rank = zset->size() - 1 - rank;
  if (!with_score) return call.ReplyInteger(rank);
  call.reply().Array(2);
  call.reply().Integer(static_cast<int64_t>(rank));
  return call.ReplyDouble(*score);
}

Status ReplyRepeatingSample(Call& call, const ZSet& zset, uint64_t count, bool with_scores) {
  TRY(call.CheckReplyCount(with_scores ? 2 * count : count));
  const MemberArray add(call.reply(), count, with_scores);
  for (; count > 0 && !call.reply().overflowed(); --count) {
    add(zset.At(call.random().Below(zset.size())));
  }
  return Ok();
}

// Floyd's algorithm: one draw for each member, and every subset is as likely as any other.
Status ReplyDistinctSample(Call& call, const ZSet& zset, uint64_t count, bool with_scores) {
  const MemberArray add(call.reply(), std::min(count, zset.size()), with_scores);
  if (count >= zset.size()) return zset.ForEach(add), Ok();
  absl::flat_hash_set<size_t> taken(count);
  for (size_t last = zset.size() - count; last < zset.size(); ++last) {
    size_t rank = call.random().Below(last + 1);
    if (taken.contains(rank)) rank = last;
    taken.insert(rank);
    add(zset.At(rank));
  }
  return Ok();
}

Status RandomMember(Call& call) {
  if (call.ArgCount() == 2) {
    TRY(const ZSet* zset, call.Read<ZSet>(1));
    if (zset == nullptr) return call.ReplyNull();
    return call.ReplyBulk(zset->At(call.random().Below(zset->size())).member);
  }
  TRY(const int64_t count, call.IntegerIn(2, -INT64_MAX, INT64_MAX));
  const bool with_scores = call.ArgCount() > 3;
  if (call.ArgCount() > 4 || (with_scores && !call.ArgIs(3, "withscores"))) return SyntaxError();
  if (with_scores && std::abs(count) > INT64_MAX / 2) return Error("ERR value is out of range");
  TRY(const ZSet* zset, call.Read<ZSet>(1));
  if (zset == nullptr) return call.ReplyEmptyArray();
  return count < 0 ? ReplyRepeatingSample(call, *zset, -count, with_scores)
                   : ReplyDistinctSample(call, *zset, count, with_scores);
}

Status Scan(Call& call) {
  TRY(const uint64_t cursor, ParseScanCursor(call.Arg(2)));
  TRY(const ZSet* zset, call.Read<ZSet>(1));
  if (zset == nullptr) return ScanReply(call).LastPage();
  TRY(const ScanOptions options, ParseScanOptions(call, ScanOf::kMembers));
  ScanReply reply(call);
  const auto add = [&](ScoredMember found) {
    if (!options.Matches(found.member)) return;
    reply.Add(found.member);
    reply.Add(NumberText(found.score).view());
  };
  return reply.Page(ScanOf::kMembers, cursor, options.count,
                    [&](uint64_t from, size_t count) { return zset->Scan(from, count, add); });
}

constexpr Command kCommands[] = {
    {.name = "zadd",
     .run = Add<false>,
     .arity = -4,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]",
     .summary = "Adds members to a sorted set, or changes their scores."},
    {.name = "zincrby",
     .run = Add<true>,
     .arity = 4,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .syntax = "key increment member",
     .summary = "Adds a number to a member's score."},
    {.name = "zrem",
     .run = Remove,
     .arity = -3,
     .flags = kWrite | kFast,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key member [member ...]",
     .summary = "Removes members from a sorted set."},
    {.name = "zcard",
     .run = Cardinality,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .first_key = KeyAccess::kNone,
     .copyable = true,
     .syntax = "key",
     .summary = "Counts a sorted set's members."},
    {.name = "zscore",
     .run = Scores<false>,
     .arity = 3,
     .flags = kReadOnly | kFast,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key member",
     .summary = "Gives a member's score."},
    {.name = "zmscore",
     .run = Scores<true>,
     .arity = -3,
     .flags = kReadOnly | kFast,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .syntax = "key member [member ...]",
     .summary = "Gives the scores of several members."},
    {.name = "zrank",
     .run = Rank<Direction::kForward>,
     .arity = -3,
     .flags = kReadOnly | kFast,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key member [WITHSCORE]",
     .summary = "Gives a member's position, counted from the lowest score."},
    {.name = "zrevrank",
     .run = Rank<Direction::kBackward>,
     .arity = -3,
     .flags = kReadOnly | kFast,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key member [WITHSCORE]",
     .summary = "Gives a member's position, counted from the highest score."},
    {.name = "zrandmember",
     .run = RandomMember,
     .arity = -2,
     .flags = kReadOnly,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .syntax = "key [count [WITHSCORES]]",
     .summary = "Picks members at random, with repeats if the count is negative.",
     .differs = "A negative count whose reply cannot fit the output limit is refused."},
    {.name = "zscan",
     .run = Scan,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .syntax = "key cursor [MATCH pattern] [COUNT count]",
     .summary = "Walks a sorted set a few members at a time.",
     .differs = "Scores are always in their shortest form. Redis gives those of a big set with 17 "
                "digits."},
};

}  // namespace

std::span<const Command> ZsetCommands() { return kCommands; }

}  // namespace holdfast
