#include "storage/types/zset.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/allocation.h"
#include "base/page_set.h"
#include "base/prefetch.h"

namespace holdfast {
namespace {

enum class Op : uint8_t {
  kSet = 1,     // score, member
  kRemove = 2,  // member
  kErase = 3,   // first rank, count
};

std::string_view BytesOf(const double& score) {
  return {reinterpret_cast<const char*>(&score), sizeof score};
}

IndexRange Between(size_t first, size_t end) { return {first, end > first ? end - first : 0}; }

}  // namespace

bool ZSet::IsSmall(std::span<const ScoredMember> members) {
  return std::ranges::all_of(members, [&](const ScoredMember& each) {
    return IsSmall(members.size(), each.member.size());
  });
}

std::unique_ptr<ZSet> ZSet::Of(std::span<const ScoredMember> sorted) {
  auto zset = std::make_unique<ZSet>();
  if (IsSmall(sorted)) {
    PackedItems::Place end;
    for (const ScoredMember& each : sorted) {
      zset->members_.Splice(end, 0, {{each.member, PackedScore(each.score).view()}});
      end = zset->packed()->After(end);
    }
    return zset;
  }
  auto made = std::make_unique<Big>();
  std::vector<Member> scores;
  scores.reserve(sorted.size());
  for (const ScoredMember& each : sorted) {
    made->order.Insert(made->size(), {BytesOf(each.score), each.member});
    scores.push_back({each.member, BytesOf(each.score)});
  }
  made->scores = MemberMap(scores);
  zset->members_ = PackedOr(std::move(made));
  return zset;
}

PackedItems::Place ZSet::FindPacked(std::string_view member) const {
  return packed()->Find(
      [member](std::string_view item) { return IsSameMember(PackedScore::HeadOf(item), member); });
}

std::optional<double> ZSet::Score(std::string_view member) const {
  if (packed() != nullptr) {
    const PackedItems::Place at = FindPacked(member);
    if (at.index != packed()->size()) return PackedScore::ScoreOf(packed()->At(at));
  } else if (indexed()) {
    if (const auto bytes = big()->scores.Find(member)) return LeadOf(*bytes);
  }
  return std::nullopt;
}

template <typename Before>
size_t ZSet::CountBefore(double score, Before before) const {
  if (indexed()) {
    return big()->order.CountBefore(score, [&](auto item) { return before(Decode(item).member); });
  }
  if (packed() == nullptr) return 0;
  const auto reached = [&](std::string_view item) {
    const ScoredMember other = Unpack(item);
    return other.score == score ? !before(other.member) : other.score > score;
  };
  return packed()->Find(reached).index;
}

size_t ZSet::Rank(ScoredMember scored) const {
  return CountBefore(scored.score, [&](std::string_view other) { return other < scored.member; });
}

IndexRange ZSet::RanksOf(ScoreBound min, ScoreBound max) const {
  return Between(CountBefore(min.score, [&](std::string_view) { return min.exclusive; }),
                 CountBefore(max.score, [&](std::string_view) { return !max.exclusive; }));
}

IndexRange ZSet::RanksOf(MemberBound min, MemberBound max) const {
  return Between(CountBelow(min, min.kind == MemberBound::Kind::kExclusive),
                 CountBelow(max, max.kind == MemberBound::Kind::kInclusive));
}

size_t ZSet::CountBelow(MemberBound bound, bool or_equal) const {
  if (bound.kind == MemberBound::Kind::kBelowAll) return 0;
  if (bound.kind == MemberBound::Kind::kAboveAll) return size();
  const auto below = [&](ScoredMember each) {
    return or_equal ? each.member <= bound.member : each.member < bound.member;
  };
  if (indexed()) return big()->order.CountBefore([&](auto item) { return below(Decode(item)); });
  if (packed() == nullptr) return 0;
  return packed()->Find([&](std::string_view item) { return !below(Unpack(item)); }).index;
}

uint64_t ZSet::Scan(uint64_t cursor, size_t count,
                    const std::function<void(ScoredMember)>& visit) const {
  if (!indexed()) return ForEach(visit), 0;
  return big()->scores.Scan(cursor, count, [&](Member found) {
    visit({found.key, LeadOf(found.value)});
  });
}

bool ZSet::Set(std::string_view member, double score) {
  const std::optional<double> old_score = Score(member);
  Update(member, old_score, score);
  return !old_score;
}

void ZSet::Update(std::string_view member, std::optional<double> old_score, double score) {
  if (old_score == score) return;
  Record(Op::kSet, score, member);
  if (!indexed()) {
    if (IsSmall(size() + (old_score ? 0 : 1), member.size())) {
      return UpdatePacked({member, score}, old_score.has_value());
    }
    MakeBig();
  }
  if (old_score) big()->order.Erase({Rank({member, *old_score}), 1});
  big()->order.Insert(Rank({member, score}), {BytesOf(score), member});
  big()->scores.Set(member, BytesOf(score));
}

void ZSet::UpdatePacked(ScoredMember scored, bool present) {
  const PackedScore score(scored.score);
  const ItemParts item{scored.member, score.view()};
  PackedItems::Place to;
  if (packed() != nullptr)
    to = packed()->Find([&](auto other) { return !(Unpack(other) < scored); });
  if (present) {
    const PackedItems::Place from = FindPacked(scored.member);
    if (to.index == from.index || to.index == from.index + 1) {
      return members_.Splice(from, 1, {item});
    }
    if (to.index > from.index) {
      to = {to.index - 1, static_cast<uint32_t>(to.offset - packed()->At(from).size())};
    }
    members_.Splice(from, 1, {});
  }
  members_.Splice(to, 0, {item});
}

void ZSet::MakeBig() {
  auto made = std::make_unique<Big>();
  ForEach([&](ScoredMember each) {
    made->order.Insert(made->size(), {BytesOf(each.score), each.member});
    made->scores.Set(each.member, BytesOf(each.score));
  });
  members_ = PackedOr(std::move(made));
}

bool ZSet::Remove(std::string_view member) {
  if (packed() != nullptr) {
    const PackedItems::Place at = FindPacked(member);
    if (at.index == packed()->size()) return false;
    members_.Splice(at, 1, {});
  } else {
    const std::optional<double> score = Score(member);
    if (!score) return false;
    big()->order.Erase({Rank({member, *score}), 1});
    big()->scores.Erase(member);
    if (size() == 0) members_ = {};
  }
  Record(Op::kRemove, member);
  return true;
}

void ZSet::Erase(IndexRange ranks) {
  if (ranks.count == 0) return;
  Record(Op::kErase, uint64_t{ranks.first}, uint64_t{ranks.count});
  if (!indexed()) {
    members_.Splice(packed()->PlaceOf(ranks.first), ranks.count, {});
  } else if (ranks.count == size()) {
    members_ = {};
  } else {
    ForEach(ranks, Direction::kForward, [&](auto each) { big()->scores.Erase(each.member); });
    big()->order.Erase(ranks);
  }
}

size_t ZSet::MemoryUsage() const {
  return AllocatedSize(sizeof *this + room()) + members_.MemoryUsage();
}

bool ZSet::FreeSome() {
  return !indexed() || (big()->scores.FreeSome() && big()->order.FreeSome());
}

void ZSet::Vacate(const PageSet& pages, Portion portion) {
  if (!indexed()) return;
  if (pages.Has(big())) members_ = PackedOr(std::make_unique<Big>(std::move(*big())));
  big()->order.Vacate(pages, portion);
  big()->scores.Vacate(pages, portion);
}

std::unique_ptr<Object> ZSet::Repacked() {
  return Repack<ZSet>(packed(), [this](ZSet& to, auto room) { to.members_.Take(members_, room); });
}

bool ZSet::PrefetchStep(int step) const {
  if (!indexed()) return false;
  if (step == 0) return PrefetchBytes(big(), sizeof(Big)), true;
  big()->scores.Prefetch();
  big()->order.PrefetchStep(0);
  return false;
}

std::unique_ptr<Object> ZSet::Share() const { return std::make_unique<ZSet>(*this); }

uint64_t ZSet::Serialize(uint64_t cursor, Journal& out) const {
  constexpr size_t kSliceBytes = size_t{32} << 10;
  if (size() == 0) out.Record(Op::kErase, uint64_t{0}, uint64_t{0});
  size_t bytes = 0;
  ForEach({cursor, size() - cursor}, Direction::kForward, [&](ScoredMember each) {
    out.Record(Op::kSet, each.score, each.member);
    ++cursor;
    bytes += each.member.size() + sizeof each.score;
    return bytes < kSliceBytes;
  });
  return cursor == size() ? 0 : cursor;
}

bool ZSet::Apply(uint8_t op, FieldReader& in) {
  switch (static_cast<Op>(op)) {
    case Op::kSet: {
      const double score = in.Double();
      const std::string_view member = in.Bytes();
      if (!in.ok() || std::isnan(score)) return false;
      Set(member, score);
      return true;
    }
    case Op::kRemove: {
      const std::string_view member = in.Bytes();
      return in.ok() && Remove(member);
    }
    case Op::kErase: {
      const IndexRange ranks{in.Unsigned(), in.Unsigned()};
      if (!in.ok() || ranks.first > size() || ranks.count > size() - ranks.first) return false;
      Erase(ranks);
      return true;
    }
  }
  return false;
}

}  // namespace holdfast
