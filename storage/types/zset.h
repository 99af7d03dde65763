#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "storage/types/parts/member_map.h"
#include "storage/types/parts/packed_or.h"
#include "storage/types/parts/packed_score.h"
#include "storage/types/sequence/sequence.h"

namespace holdfast {

struct ScoredMember {
  std::string_view member;
  double score = 0;

  // The order of a sorted set.
  bool operator<(const ScoredMember& other) const {
    return score != other.score ? score < other.score : member < other.member;
  }
};

struct ScoreBound {
  double score = 0;
  bool exclusive = false;
};

struct MemberBound {
  enum class Kind : uint8_t { kBelowAll, kInclusive, kExclusive, kAboveAll };

  Kind kind = Kind::kBelowAll;
  std::string_view member;
};

// A sorted set. A small one is packed, and searched for a member. A big one is a tree, and has an
// index of the scores too.
//
// Threads: as Object. A member that is read is good until the next change, and one that is passed
// to a mutator must not point into this set. No score is NaN.
class ZSet final : public PackingObject {
 public:
  static constexpr Type kType = Type::kZSet;

  // Redis's default limits, so that ZSCAN and OBJECT ENCODING change their ways at the same sizes.
  static bool IsSmall(size_t members, size_t longest) { return members <= 128 && longest <= 64; }

  // Gives what adding these distinct members one by one would, but sooner.
  static std::unique_ptr<ZSet> Of(std::span<const ScoredMember> sorted);
  static bool IsSmall(std::span<const ScoredMember> members);

  // From when the set is first not small, until it is empty.
  bool indexed() const { return big() != nullptr; }
  std::optional<double> Score(std::string_view member) const;
  // The number of members that sort before this one.
  size_t Rank(ScoredMember scored) const;
  ScoredMember At(size_t rank) const {
    return indexed() ? Decode(big()->order.At(rank))
                     : Unpack(packed()->At(packed()->PlaceOf(rank)));
  }
  IndexRange RanksOf(ScoreBound min, ScoreBound max) const;
  // Has a meaning only if all scores are equal.
  IndexRange RanksOf(MemberBound min, MemberBound max) const;

  // Calls `visit(ScoredMember)`. If it returns a bool, false ends the walk.
  template <typename Visit>
  void ForEach(IndexRange ranks, Direction direction, Visit visit) const {
    if (packed() != nullptr) {
      packed()->ForEach(ranks, direction, [&](auto item) { return visit(Unpack(item)); });
    } else if (indexed()) {
      big()->order.ForEach(ranks, direction, [&](auto item) { return visit(Decode(item)); });
    }
  }
  template <typename Visit>
  void ForEach(Visit visit) const {
    ForEach({0, size()}, Direction::kForward, visit);
  }
  // As MemberMap::Scan.
  uint64_t Scan(uint64_t cursor, size_t count,
                const std::function<void(ScoredMember)>& visit) const;

  // Returns whether the member is new.
  bool Set(std::string_view member, double score);
  // Set, for a caller that has Score(member) at hand already.
  void Update(std::string_view member, std::optional<double> old_score, double score);
  bool Remove(std::string_view member);
  void Erase(IndexRange ranks);

  Type type() const override { return kType; }
  std::string_view encoding() const override { return indexed() ? "skiplist" : "listpack"; }
  size_t size() const override { return members_.size(); }
  size_t MemoryUsage() const override;
  std::unique_ptr<Object> Share() const override;
  bool FreeSome() override;
  void Vacate(const PageSet& pages, Portion portion) override;
  std::unique_ptr<Object> Repacked() override;
  bool PrefetchStep(int step) const override;
  uint64_t Serialize(uint64_t cursor, Journal& out) const override;
  bool Apply(uint8_t op, FieldReader& in) override;

 private:
  static constexpr uint16_t kPageBytes = 2048;

  struct Big {
    size_t size() const { return order.size(); }
    size_t MemoryUsage() const { return order.MemoryUsage() + scores.MemoryUsage(); }

    Sequence order{kPageBytes};  // Each item is a score's bytes and then the member.
    MemberMap scores;
  };

  const PackedItems* packed() const { return members_.packed(); }
  const Big* big() const { return members_.big(); }
  Big* big() { return members_.big(); }

  static ScoredMember Unpack(std::string_view item) {
    return {PackedScore::HeadOf(item), PackedScore::ScoreOf(item)};
  }
  static ScoredMember Decode(std::string_view item) {
    return {{item.data() + sizeof(double), item.size() - sizeof(double)}, LeadOf(item)};
  }
  // The number of members below the bound, or, if `or_equal`, not above it.
  size_t CountBelow(MemberBound bound, bool or_equal) const;
  // The number of members with a lower score, or with this one and for which `before(member)`.
  template <typename Before>
  size_t CountBefore(double score, Before before) const;
  // The end if it is absent. There are packed members.
  PackedItems::Place FindPacked(std::string_view member) const;
  void UpdatePacked(ScoredMember scored, bool present);
  void MakeBig();

  PackedOr<Big> members_;  // A packed item is a member and then a PackedScore.
};

}  // namespace holdfast
