#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "base/text/number.h"
#include "storage/types/integer_set.h"
#include "storage/types/parts/member_map.h"
#include "storage/types/parts/packed_items.h"

namespace holdfast {

// Distinct members. While they are few and all integers they come in rising order, and while they
// are just few, in the order of insertion. Threads: see Object.
class Set final : public PackingObject {
 public:
  static constexpr Type kType = Type::kSet;
  // The member is good only during the call.
  using Visit = std::function<void(std::string_view)>;
  // Keeps the texts of members that sets hold as integers.
  using Numerals = std::vector<std::vector<NumberText>>;

  Set() : integers_() {}
  Set(const Set& other);
  ~Set() override;

  // These give what adding distinct members one by one would, but sooner. The values are empty.
  static std::unique_ptr<Set> Of(std::span<const Member> members);
  static std::unique_ptr<Set> Of(std::span<const int64_t> rising);
  // Whether Redis would keep a set of these packed, and so in an order that clients can rely on.
  static bool MayBePacked(std::span<const Member> members);

  // Null unless it holds its members as integers.
  const IntegerSet* integers() const { return has_texts() ? nullptr : &integers_; }
  bool Contains(std::string_view member) const;
  // Stops when `visit` returns false.
  template <typename Visitor>
  void ForEachWhile(Visitor visit) const {
    if (has_texts()) {
      for (const Member member : members_) {
        if (!visit(member.key)) return;
      }
      return;
    }
    for (size_t i = 0; i < integers_.size(); ++i) {
      if (!visit(NumberText(integers_.At(i)).view())) return;
    }
  }
  // The same, with members that are good until the set changes or `numerals` goes.
  template <typename Visitor>
  void ForEachWhile(Numerals& numerals, Visitor visit) const {
    if (has_texts()) return ForEachWhile(visit);
    std::vector<NumberText>& texts = numerals.emplace_back();
    texts.reserve(integers_.size());
    for (size_t i = 0; i < integers_.size(); ++i) {
      if (!visit(texts.emplace_back(integers_.At(i)).view())) return;
    }
  }
  template <typename Visitor>
  void ForEach(Visitor visit) const {
    ForEachWhile([&](std::string_view member) { return visit(member), true; });
  }
  // As MemberMap::Scan, but a set that Redis would keep packed is visited whole.
  uint64_t Scan(uint64_t cursor, size_t count, const Visit& visit) const;
  // The set is not empty.
  std::string Pick(Random& random) const;
  // Visits `count` different members, which is at most size().
  void Sample(size_t count, Random& random, const Visit& visit) const;

  // These return whether they changed the set. `member` does not point into it.
  bool Add(std::string_view member);
  bool Remove(std::string_view member);

  Type type() const override { return kType; }
  std::string_view encoding() const override;
  size_t size() const override { return has_texts() ? members_.size() : integers_.size(); }
  size_t MemoryUsage() const override;
  std::unique_ptr<Object> Share() const override;
  bool FreeSome() override { return !has_texts() || members_.FreeSome(); }
  void Vacate(const PageSet& pages, Portion portion) override;
  std::unique_ptr<Object> Repacked() override;
  bool PrefetchStep(int step) const override;
  uint64_t Serialize(uint64_t cursor, Journal& out) const override;
  bool Apply(uint8_t op, FieldReader& in) override;

 private:
  // Whether `members_` is in use. If so, it is not empty.
  bool has_texts() const { return flag(); }
  void DestroyMembers();
  // These two destroy what the set holds.
  void HoldTexts(MemberMap members);
  void HoldIntegers(std::span<const int64_t> rising);
  // Whether Redis would have moved it to a hash table.
  bool outgrown() const { return has_texts() && members_.mark() != 0; }
  bool Insert(std::string_view member);

  union {
    MemberMap members_;
    IntegerSet integers_;
  };
};

}  // namespace holdfast
