#include "storage/types/zset.h"

#include <cmath>

#include "storage/allocation.h"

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

std::optional<double> ZSet::Score(std::string_view member) const {
  std::optional<double> score;
  if (indexed()) {
    if (const auto bytes = scores_.Find(member)) score = LeadOf(*bytes);
    return score;
  }
  ForEach([&](ScoredMember other) {
    // Members tend to share a prefix, so the last byte rules most of them out.
    if (other.member.size() != member.size()) return true;
    if (!member.empty() && other.member.back() != member.back()) return true;
    if (other.member == member) score = other.score;
    return !score;
  });
  return score;
}

size_t ZSet::Rank(ScoredMember scored) const {
  return order_.CountBefore(
      scored.score, [&](std::string_view item) { return Decode(item).member < scored.member; });
}

IndexRange ZSet::RanksOf(ScoreBound min, ScoreBound max) const {
  return Between(order_.CountBefore(min.score, [&](std::string_view) { return min.exclusive; }),
                 order_.CountBefore(max.score, [&](std::string_view) { return !max.exclusive; }));
}

IndexRange ZSet::RanksOf(MemberBound min, MemberBound max) const {
  return Between(CountBelow(min, min.kind == MemberBound::Kind::kExclusive),
                 CountBelow(max, max.kind == MemberBound::Kind::kInclusive));
}

size_t ZSet::CountBelow(MemberBound bound, bool or_equal) const {
  if (bound.kind == MemberBound::Kind::kBelowAll) return 0;
  if (bound.kind == MemberBound::Kind::kAboveAll) return size();
  return order_.CountBefore([&](std::string_view item) {
    return or_equal ? Decode(item).member <= bound.member : Decode(item).member < bound.member;
  });
}

uint64_t ZSet::Scan(uint64_t cursor, size_t count,
                    const std::function<void(ScoredMember)>& visit) const {
  if (!indexed()) return ForEach(visit), 0;
  return scores_.Scan(cursor, count, [&](Member found) {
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
  if (old_score) order_.Erase({Rank({member, *old_score}), 1});
  order_.Insert(Rank({member, score}), {BytesOf(score), member});
  if (indexed()) {
    scores_.Set(member, BytesOf(score));
  } else if (!IsSmall(size(), member.size())) {
    ForEach([&](ScoredMember each) { scores_.Set(each.member, BytesOf(each.score)); });
  }
}

bool ZSet::Remove(std::string_view member) {
  const std::optional<double> score = Score(member);
  if (!score) return false;
  Record(Op::kRemove, member);
  order_.Erase({Rank({member, *score}), 1});
  if (indexed()) scores_.Erase(member);
  return true;
}

void ZSet::Erase(IndexRange ranks) {
  if (ranks.count == 0) return;
  Record(Op::kErase, uint64_t{ranks.first}, uint64_t{ranks.count});
  if (ranks.count == size()) {
    scores_ = MemberMap();
  } else if (indexed()) {
    ForEach(ranks, Direction::kForward, [&](ScoredMember each) { scores_.Erase(each.member); });
  }
  order_.Erase(ranks);
}

size_t ZSet::MemoryUsage() const {
  return AllocatedSize(sizeof *this) + order_.MemoryUsage() + scores_.MemoryUsage();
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
