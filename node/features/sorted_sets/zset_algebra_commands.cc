// Unions, intersections and differences of sorted sets. A plain set counts with scores of 1.
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "node/command/call.h"
#include "node/features/sorted_sets/scored_members.h"
#include "storage/types/set.h"

namespace holdfast {
namespace {

enum class Operation : uint8_t { kUnion, kIntersection, kDifference };
enum class Output : uint8_t { kReply, kStore, kCount };
enum class Aggregate : uint8_t { kSum, kMin, kMax, kCount };

// A sorted set, a set, or a missing key.
class Input {
 public:
  explicit Input(const Object* object) : object_(object) {}

  size_t size() const { return object_ == nullptr ? 0 : object_->size(); }

  // The input is not empty.
  std::optional<double> Score(std::string_view member) const {
    if (sorted()) return static_cast<const ZSet*>(object_)->Score(member);
    if (static_cast<const Set*>(object_)->Contains(member)) return 1;
    return std::nullopt;
  }

  // Calls `visit(ScoredMember)` until it returns false. The members last as long as the input.
  template <typename Visit>
  void ForEach(Visit visit) {
    if (object_ == nullptr) return;
    if (sorted()) return static_cast<const ZSet*>(object_)->ForEach(visit);
    static_cast<const Set*>(object_)->ForEachWhile(numerals_, [&](std::string_view member) {
      return visit(ScoredMember{member, 1});
    });
  }

  double weight = 1;

 private:
  bool sorted() const { return object_->type() == Type::kZSet; }

  const Object* object_;
  Set::Numerals numerals_;
};

struct Request {
  std::vector<Input> inputs;
  Aggregate aggregate = Aggregate::kSum;
  bool with_scores = false;
  size_t limit = 0;  // 0 is none.
};

Result<Aggregate> ParseAggregate(const Call& call, size_t at) {
  if (call.ArgIs(at, "sum")) return Aggregate::kSum;
  if (call.ArgIs(at, "min")) return Aggregate::kMin;
  if (call.ArgIs(at, "max")) return Aggregate::kMax;
  if (call.ArgIs(at, "count")) return Aggregate::kCount;
  return SyntaxError();
}

Status ReadInputs(Call& call, size_t count_at, Request& request) {
  TRY(const int64_t count, call.Integer(count_at));
  if (count < 1) {
    return Error(
        fmt::format("ERR at least 1 input key is needed for '{}' command", call.command().name));
  }
  if (static_cast<size_t>(count) >= call.ArgCount() - count_at) return SyntaxError();
  for (size_t key = count_at + 1; key <= count_at + count; ++key) {
    const Entry* entry = call.Find(key);
    if (entry != nullptr && entry->type() != Type::kZSet && entry->type() != Type::kSet) {
      return WrongType();
    }
    request.inputs.emplace_back(entry == nullptr ? nullptr : entry->object());
  }
  return Ok();
}

Result<Request> ReadRequest(Call& call, Operation operation, Output output) {
  const size_t count_at = output == Output::kStore ? 2 : 1;
  Request request;
  TRY(ReadInputs(call, count_at, request));
  const bool weighs = operation != Operation::kDifference && output != Output::kCount;
  for (size_t at = count_at + request.inputs.size() + 1; at < call.ArgCount(); ++at) {
    const size_t values = call.ArgCount() - at - 1;
    if (weighs && values >= request.inputs.size() && call.ArgIs(at, "weights")) {
      for (Input& input : request.inputs) {
        TRY(input.weight, call.Double(++at, "ERR weight value is not a float"));
      }
    } else if (weighs && values > 0 && call.ArgIs(at, "aggregate")) {
      TRY(request.aggregate, ParseAggregate(call, ++at));
    } else if (output == Output::kReply && call.ArgIs(at, "withscores")) {
      request.with_scores = true;
    } else if (output == Output::kCount && values > 0 && call.ArgIs(at, "limit")) {
      TRY(request.limit, call.IntegerIn(++at, 0, INT64_MAX, "ERR LIMIT can't be negative"));
    } else {
      return SyntaxError();
    }
  }
  if (operation != Operation::kDifference) {
    // An intersection walks the smallest. The order also decides how sums round, as in Redis.
    std::stable_sort(request.inputs.begin(), request.inputs.end(),
                     [](const Input& a, const Input& b) { return a.size() < b.size(); });
  }
  return request;
}

double ZeroIfNan(double score) { return std::isnan(score) ? 0 : score; }

double Weigh(Aggregate aggregate, const Input& input, double score) {
  return aggregate == Aggregate::kCount ? input.weight : input.weight * score;
}

double Combine(Aggregate aggregate, double total, double score) {
  if (aggregate == Aggregate::kMin) return score < total ? score : total;
  if (aggregate == Aggregate::kMax) return score > total ? score : total;
  return ZeroIfNan(total + score);
}

std::vector<ScoredMember> Union(Request& request) {
  std::vector<ScoredMember> members;
  const size_t likely = std::min<size_t>(request.inputs.size(), 2) * request.inputs.back().size();
  members.reserve(likely);
  absl::flat_hash_map<std::string_view, size_t> positions;
  positions.reserve(likely);
  for (Input& input : request.inputs) {
    input.ForEach([&](ScoredMember each) {
      const double score = ZeroIfNan(Weigh(request.aggregate, input, each.score));
      const auto [found, is_new] = positions.try_emplace(each.member, members.size());
      if (is_new) {
        members.push_back({each.member, score});
      } else {
        double& total = members[found->second].score;
        total = Combine(request.aggregate, total, score);
      }
      return true;
    });
  }
  return members;
}

std::vector<ScoredMember> Intersection(Request& request) {
  std::vector<ScoredMember> members;
  Input& smallest = request.inputs.front();
  smallest.ForEach([&](ScoredMember each) {
    double total = ZeroIfNan(Weigh(request.aggregate, smallest, each.score));
    for (const Input& other : std::span(request.inputs).subspan(1)) {
      const std::optional<double> score = other.Score(each.member);
      if (!score) return true;
      total = Combine(request.aggregate, total, Weigh(request.aggregate, other, *score));
    }
    members.push_back({each.member, total});
    return true;
  });
  return members;
}

size_t IntersectionSize(Request& request) {
  size_t count = 0;
  const std::span<const Input> others = std::span(request.inputs).subspan(1);
  request.inputs.front().ForEach([&](ScoredMember each) {
    for (const Input& other : others) {
      if (!other.Score(each.member)) return true;
    }
    return ++count != request.limit;
  });
  return count;
}

// Each later input costs the lesser of its size and what is left of the first.
std::vector<ScoredMember> Difference(Request& request) {
  std::vector<ScoredMember> members;
  request.inputs.front().ForEach([&](ScoredMember each) { return members.push_back(each), true; });
  absl::flat_hash_set<std::string_view> excluded;
  for (Input& other : std::span(request.inputs).subspan(1)) {
    if (other.size() >= members.size()) {
      std::erase_if(members, [&](ScoredMember each) { return other.Score(each.member); });
    } else {
      other.ForEach([&](ScoredMember each) { return excluded.insert(each.member), true; });
    }
  }
  std::erase_if(members, [&](ScoredMember each) { return excluded.contains(each.member); });
  return members;
}

Status RunAlgebra(Call& call, Operation operation, Output output) {
  TRY(Request request, ReadRequest(call, operation, output));
  if (output == Output::kCount) return call.ReplyInteger(IntersectionSize(request));
  std::vector<ScoredMember> members = operation == Operation::kUnion ? Union(request)
                                      : operation == Operation::kIntersection
                                          ? Intersection(request)
                                          : Difference(request);
  if (output == Output::kStore) return StoreMembers(call, 1, members, call.command().name);
  SortMembers(members);
  std::for_each(members.begin(), members.end(),
                MemberArray(call.reply(), members.size(), request.with_scores));
  return Ok();
}

template <Operation kOperation, Output kOutput>
Status Algebra(Call& call) {
  return RunAlgebra(call, kOperation, kOutput);
}

constexpr Command kCommands[] = {
    {.name = "zunion",
     .run = Algebra<Operation::kUnion, Output::kReply>,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kSortedSet,
     .keys = CountedKeys(1),
     .syntax = "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX|COUNT] "
               "[WITHSCORES]",
     .summary = "Gives the members that are in any of the sets, with their scores combined."},
    {.name = "zinter",
     .run = Algebra<Operation::kIntersection, Output::kReply>,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kSortedSet,
     .keys = CountedKeys(1),
     .syntax = "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX|COUNT] "
               "[WITHSCORES]",
     .summary = "Gives the members that are in all of the sets, with their scores combined."},
    {.name = "zdiff",
     .run = Algebra<Operation::kDifference, Output::kReply>,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kSortedSet,
     .keys = CountedKeys(1),
     .syntax = "numkeys key [key ...] [WITHSCORES]",
     .summary = "Gives the members of the first set that are in none of the others."},
    {.name = "zintercard",
     .run = Algebra<Operation::kIntersection, Output::kCount>,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kSortedSet,
     .keys = CountedKeys(1),
     .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that are in all of the sets."},
    {.name = "zunionstore",
     .run = Algebra<Operation::kUnion, Output::kStore>,
     .arity = -4,
     .flags = kWrite | kGrows,
     .family = Family::kSortedSet,
     .keys = DestinationAndCountedKeys(),
     .first_key = KeyAccess::kOverwrites,
     .other_keys = KeyAccess::kReads,
     .syntax = "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE "
               "SUM|MIN|MAX|COUNT]",
     .summary = "Stores the result of ZUNION."},
    {.name = "zinterstore",
     .run = Algebra<Operation::kIntersection, Output::kStore>,
     .arity = -4,
     .flags = kWrite | kGrows,
     .family = Family::kSortedSet,
     .keys = DestinationAndCountedKeys(),
     .first_key = KeyAccess::kOverwrites,
     .other_keys = KeyAccess::kReads,
     .syntax = "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE "
               "SUM|MIN|MAX|COUNT]",
     .summary = "Stores the result of ZINTER."},
    {.name = "zdiffstore",
     .run = Algebra<Operation::kDifference, Output::kStore>,
     .arity = -4,
     .flags = kWrite | kGrows,
     .family = Family::kSortedSet,
     .keys = DestinationAndCountedKeys(),
     .first_key = KeyAccess::kOverwrites,
     .other_keys = KeyAccess::kReads,
     .syntax = "destination numkeys key [key ...]",
     .summary = "Stores the result of ZDIFF."},
};

}  // namespace

std::span<const Command> ZsetAlgebraCommands() { return kCommands; }

}  // namespace holdfast
