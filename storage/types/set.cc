#include "storage/types/set.h"

#include <algorithm>

#include "base/allocation.h"

namespace holdfast {
namespace {

// The numbers are stored. Each has one field, the member.
enum class SetOp : uint8_t { kAdd = 1, kRemove = 2 };

// Redis's defaults for set-max-listpack-entries and set-max-listpack-value.
constexpr size_t kMaxSmallSize = 128;
constexpr size_t kMaxSmallBytes = 64;

}  // namespace

static_assert(sizeof(Set) <= 32, "Most sets are small, so each byte here counts.");

bool Set::MayBePacked(std::span<const Member> members) {
  const auto is_integer = [](const Member& member) { return ParseInteger(member.key).has_value(); };
  return members.size() <= kMaxSmallSize ||
         (members.size() <= IntegerSet::kMaxSize && std::ranges::all_of(members, is_integer));
}

std::unique_ptr<Set> Set::Of(std::span<const Member> members) {
  auto set = std::make_unique<Set>();
  if (MayBePacked(members)) {
    for (const Member& member : members) set->Insert(member.key);
  } else {
    set->members_ = MemberMap(members);
    set->members_.set_mark(1);
  }
  return set;
}

std::unique_ptr<Set> Set::Of(std::span<const int64_t> rising) {
  if (rising.size() <= IntegerSet::kMaxSize) {
    auto set = std::make_unique<Set>();
    set->integers_ = IntegerSet(rising);
    return set;
  }
  const std::vector<NumberText> texts(rising.begin(), rising.end());
  std::vector<Member> members;
  members.reserve(texts.size());
  for (const NumberText& text : texts) members.push_back({text.view()});
  return Of(members);
}

bool Set::Contains(std::string_view member) const {
  if (!members_.empty()) return members_.Contains(member);
  const auto integer = ParseInteger(member);
  return integer && integers_.Contains(*integer);
}

uint64_t Set::Scan(uint64_t cursor, size_t count, const Visit& visit) const {
  if (outgrown()) return members_.Scan(cursor, count, [&](Member member) { visit(member.key); });
  ForEach(visit);
  return 0;
}

std::string Set::Pick(Random& random) const {
  if (!members_.empty()) return std::string(members_.Pick(random).key);
  return std::string(NumberText(integers_.At(random.Below(size()))).view());
}

void Set::Sample(size_t count, Random& random, const Visit& visit) const {
  if (!members_.empty()) {
    members_.Sample(count, random, [&](Member member) { visit(member.key); });
    return;
  }
  for (size_t i = 0; count != 0; ++i) {
    if (random.Below(size() - i) >= count) continue;
    visit(NumberText(integers_.At(i)).view());
    --count;
  }
}

bool Set::Insert(std::string_view member) {
  if (members_.empty()) {
    const auto integer = ParseInteger(member);
    members_.set_mark(0);
    if (integer && (size() < IntegerSet::kMaxSize || integers_.Contains(*integer))) {
      return integers_.Insert(*integer);
    }
    for (size_t i = 0; i < integers_.size(); ++i)
      members_.Insert(NumberText(integers_.At(i)).view());
    integers_ = IntegerSet();
  }
  if (!members_.Insert(member)) return false;
  if (member.size() > kMaxSmallBytes || size() > kMaxSmallSize) members_.set_mark(1);
  return true;
}

bool Set::Add(std::string_view member) {
  if (!Insert(member)) return false;
  Record(SetOp::kAdd, member);
  return true;
}

bool Set::Remove(std::string_view member) {
  if (members_.empty()) {
    const auto integer = ParseInteger(member);
    if (!integer || !integers_.Erase(*integer)) return false;
  } else if (!members_.Erase(member)) {
    return false;
  }
  Record(SetOp::kRemove, member);
  return true;
}

std::string_view Set::encoding() const {
  if (members_.empty()) return "intset";
  return outgrown() ? "hashtable" : "listpack";
}

size_t Set::MemoryUsage() const {
  return AllocatedSize(sizeof(*this) + room()) + integers_.MemoryUsage() + members_.MemoryUsage();
}

std::unique_ptr<Object> Set::Share() const { return std::make_unique<Set>(*this); }

void Set::Vacate(const PageSet& pages, Portion portion) {
  members_.Vacate(pages, portion);
  integers_.Vacate(pages);
}

std::unique_ptr<Object> Set::Repacked() {
  return Repack<Set>(members_.packed(), [this](Set& to, PackedItems::Owner embedded) {
    to.members_ = std::move(members_);
    to.members_.Rehouse(std::move(embedded));
    to.integers_ = std::move(integers_);
  });
}

bool Set::PrefetchStep(int /*step*/) const {
  members_.Prefetch();
  integers_.Prefetch();
  return false;
}

uint64_t Set::Serialize(uint64_t cursor, Journal& out) const {
  if (size() == 0) out.Record(SetOp::kRemove, std::string_view());
  for (size_t i = 0; i < integers_.size(); ++i) {
    out.Record(SetOp::kAdd, NumberText(integers_.At(i)).view());
  }
  return members_.VisitSlice(cursor, [&](Member member) { out.Record(SetOp::kAdd, member.key); });
}

bool Set::Apply(uint8_t op, FieldReader& in) {
  const std::string_view member = in.Bytes();
  if (!in.ok()) return false;
  switch (static_cast<SetOp>(op)) {
    case SetOp::kAdd:
      Add(member);
      return true;
    case SetOp::kRemove:
      Remove(member);
      return true;
  }
  return false;
}

}  // namespace holdfast
