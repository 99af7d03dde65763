#include "storage/types/set.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/allocation.h"

namespace holdfast {
namespace {

// The numbers are stored. Each has one field, the member.
enum class SetOp : uint8_t { kAdd = 1, kRemove = 2 };

// Redis's defaults for set-max-listpack-entries and set-max-listpack-value.
constexpr size_t kMaxSmallSize = 128;
constexpr size_t kMaxSmallBytes = 64;

}  // namespace

static_assert(sizeof(Set) <= 24, "Most sets are small, so each byte here counts.");

Set::Set(const Set& other) : PackingObject(other) {
  set_flag(other.has_texts());
  if (has_texts()) {
    std::construct_at(&members_, other.members_);
  } else {
    std::construct_at(&integers_, other.integers_);
  }
}

Set::~Set() { DestroyMembers(); }

void Set::DestroyMembers() {
  has_texts() ? std::destroy_at(&members_) : std::destroy_at(&integers_);
}

void Set::HoldTexts(MemberMap members) {
  DestroyMembers();
  std::construct_at(&members_, std::move(members));
  set_flag(true);
}

void Set::HoldIntegers(std::span<const int64_t> rising) {
  DestroyMembers();
  std::construct_at(&integers_, rising);
  set_flag(false);
}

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
    set->HoldTexts(MemberMap(members));
    set->members_.set_mark(1);
  }
  return set;
}

std::unique_ptr<Set> Set::Of(std::span<const int64_t> rising) {
  if (rising.size() <= IntegerSet::kMaxSize) {
    auto set = std::make_unique<Set>();
    set->HoldIntegers(rising);
    return set;
  }
  const std::vector<NumberText> texts(rising.begin(), rising.end());
  std::vector<Member> members;
  members.reserve(texts.size());
  for (const NumberText& text : texts) members.push_back({text.view()});
  return Of(members);
}

bool Set::Contains(std::string_view member) const {
  if (has_texts()) return members_.Contains(member);
  const auto integer = ParseInteger(member);
  return integer && integers_.Contains(*integer);
}

uint64_t Set::Scan(uint64_t cursor, size_t count, const Visit& visit) const {
  if (outgrown()) return members_.Scan(cursor, count, [&](Member member) { visit(member.key); });
  ForEach(visit);
  return 0;
}

std::string Set::Pick(Random& random) const {
  if (has_texts()) return std::string(members_.Pick(random).key);
  return std::string(NumberText(integers_.At(random.Below(size()))).view());
}

void Set::Sample(size_t count, Random& random, const Visit& visit) const {
  if (has_texts()) {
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
  if (!has_texts()) {
    const auto integer = ParseInteger(member);
    if (integer && (size() < IntegerSet::kMaxSize || integers_.Contains(*integer))) {
      return integers_.Insert(*integer, room());
    }
    MemberMap texts;
    ForEach([&](std::string_view text) { texts.Insert(text); });
    HoldTexts(std::move(texts));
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
  if (!has_texts()) {
    const auto integer = ParseInteger(member);
    if (!integer || !integers_.Erase(*integer)) return false;
  } else if (!members_.Erase(member)) {
    return false;
  }
  if (size() == 0) HoldIntegers({});
  Record(SetOp::kRemove, member);
  return true;
}

std::string_view Set::encoding() const {
  if (!has_texts()) return "intset";
  return outgrown() ? "hashtable" : "listpack";
}

size_t Set::MemoryUsage() const {
  return AllocatedSize(sizeof(*this) + room()) +
         (has_texts() ? members_.MemoryUsage() : integers_.MemoryUsage());
}

std::unique_ptr<Object> Set::Share() const { return std::make_unique<Set>(*this); }

void Set::Vacate(const PageSet& pages, Portion portion) {
  if (has_texts()) members_.Vacate(pages, portion);
}

std::unique_ptr<Object> Set::Repacked() {
  if (has_texts()) {
    return Repack<Set>(members_.packed(), [this](Set& to, auto room) {
      to.HoldTexts({});
      to.members_.Take(members_, room);
    });
  }
  if (size() == 0 || integers_.Suits(room())) return nullptr;
  return WithRoomFor<Set>(integers_.bytes(),
                          [this](Set& to, auto room) { to.integers_.Embed(integers_, room); });
}

bool Set::PrefetchStep(int /*step*/) const {
  if (has_texts()) members_.Prefetch();
  return false;
}

uint64_t Set::Serialize(uint64_t cursor, Journal& out) const {
  if (has_texts()) {
    return members_.VisitSlice(cursor, [&](Member member) { out.Record(SetOp::kAdd, member.key); });
  }
  if (size() == 0) out.Record(SetOp::kRemove, std::string_view());
  ForEach([&](std::string_view member) { out.Record(SetOp::kAdd, member); });
  return 0;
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
