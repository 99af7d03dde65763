#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "base/random.h"
#include "storage/types/hash.h"
#include "storage/types/list.h"
#include "storage/types/make_object.h"
#include "storage/types/set.h"
#include "storage/types/zset.h"

namespace holdfast {
namespace {

using Strings = std::vector<std::string>;

Strings Items(const PackedItems* items, IndexRange range, Direction direction) {
  Strings found;
  if (items == nullptr) return found;
  items->ForEach(range, direction, [&](std::string_view item) { found.emplace_back(item); });
  return found;
}

std::string DrawItem(Random& random) {
  std::string item(random.Below(random.Below(8) == 0 ? PackedItems::kMaxItemBytes + 1 : 12), '\0');
  for (char& byte : item) byte = static_cast<char>(random.Next());
  return item;
}

TEST(PackedItems, MatchAVectorThroughAnySplice) {
  Random random(1);
  PackedItems::Owner items;
  Strings model;
  for (int step = 0; step < 20'000; ++step) {
    const size_t first = random.Below(model.size() + 1);
    const size_t rest = model.size() - first;
    const size_t erased = random.Below((step % 200 == 0 ? rest : std::min<size_t>(rest, 2)) + 1);
    const Strings added = {DrawItem(random), DrawItem(random)};
    const size_t count = random.Below(model.size() < 100 ? 3 : 1);
    const auto at = items == nullptr ? PackedItems::Place() : items->PlaceOf(first);
    if (count == 0) PackedItems::Splice(items, at, erased, {});
    if (count == 1) PackedItems::Splice(items, at, erased, {{added[0]}});
    if (count == 2) PackedItems::Splice(items, at, erased, {{added[0]}, {"", added[1]}});
    const auto gap = model.begin() + static_cast<ptrdiff_t>(first);
    model.insert(model.erase(gap, gap + static_cast<ptrdiff_t>(erased)), added.begin(),
                 added.begin() + static_cast<ptrdiff_t>(count));

    ASSERT_EQ(items == nullptr, model.empty());
    ASSERT_EQ(Items(items.get(), {0, model.size()}, Direction::kForward), model);
    ASSERT_EQ(Items(items.get(), {0, first}, Direction::kBackward),
              Strings(model.rend() - static_cast<ptrdiff_t>(first), model.rend()));
    if (items == nullptr) continue;
    ASSERT_GE(items->MemoryUsage(), items->bytes());
    ASSERT_LE(items->MemoryUsage(), 2 * items->bytes() + 64);
  }
}

TEST(PackedScore, KeepsEveryBitOfAScoreAndSmallIntegersAreShort) {
  using Limits = std::numeric_limits<double>;
  std::vector<double> scores = {0, 0.1, Limits::infinity(), Limits::max(), Limits::denorm_min()};
  for (int power = 0; power < 66; ++power) {
    for (const double near : {-1.0, -0.5, 0.0, 1.0}) scores.push_back(std::ldexp(1, power) + near);
  }
  for (const double size : scores) {
    for (const double score : {size, -size}) {
      for (const std::string_view head : {"", "member\xff"}) {
        PackedItems::Owner items;
        PackedItems::Splice(items, {}, 0, {{head, PackedScore(score).view()}});
        const std::string_view item = items->At({});
        EXPECT_EQ(PackedScore::HeadOf(item), head) << score;
        EXPECT_EQ(std::bit_cast<uint64_t>(PackedScore::ScoreOf(item)),
                  std::bit_cast<uint64_t>(score))
            << score;
      }
    }
  }
  EXPECT_EQ(PackedScore(-16).view().size(), 1U);
  EXPECT_EQ(PackedScore(1'000'000).view().size(), 3U);
  EXPECT_EQ(PackedScore(1'800'000'000'000).view().size(), 6U);
}

void Settle(std::unique_ptr<Object>& object) {
  if (std::unique_ptr<Object> moved = object->Repacked()) object = std::move(moved);
}

Strings Contents(const Object& object) {
  Strings all = {std::string(object.encoding()), std::to_string(object.NextPartExpiry())};
  const auto add = [&](std::string_view text) { all.emplace_back(text); };
  if (object.type() == Type::kList) static_cast<const List&>(object).ForEach(add);
  if (object.type() == Type::kSet) static_cast<const Set&>(object).ForEach(add);
  if (object.type() == Type::kZSet) {
    static_cast<const ZSet&>(object).ForEach([&](ScoredMember each) {
      add(each.member);
      add(NumberText(each.score).view());
    });
  }
  if (object.type() == Type::kHash) {
    for (const Member field : static_cast<const Hash&>(object).fields()) {
      add(field.key);
      add(field.value);
    }
  }
  return all;
}

void Change(Object& object, const std::string& member, uint64_t number, bool grow) {
  if (object.type() == Type::kList) {
    auto& list = static_cast<List&>(object);
    if (grow) return list.Insert(number % (list.size() + 1), member);
    if (list.size() != 0) list.Erase({number % list.size(), 1});
  } else if (object.type() == Type::kSet) {
    auto& set = static_cast<Set&>(object);
    grow ? set.Add(member) : set.Remove(member);
  } else if (object.type() == Type::kZSet) {
    auto& zset = static_cast<ZSet&>(object);
    grow ? zset.Set(member, static_cast<double>(number) / 2) : zset.Remove(member);
  } else {
    auto& hash = static_cast<Hash&>(object);
    grow ? hash.Set(member, std::string(number % 40, 'v')) : hash.Erase(member);
    if (grow && number % 50 == 0) hash.SetExpiry(member, static_cast<int64_t>(number));
  }
}

constexpr Type kPackingTypes[] = {Type::kList, Type::kSet, Type::kZSet, Type::kHash};

TEST(PackingObject, AValueThatMovesAfterItsEditsEqualsOneThatNeverDoes) {
  for (const Type type : kPackingTypes) {
    for (const uint64_t variety : {3, 40, 250}) {
      SCOPED_TRACE(testing::Message() << TypeName(type) << " " << variety);
      Random random(variety);
      const std::unique_ptr<Object> still = MakeObject(type);
      std::unique_ptr<Object> moving = MakeObject(type);
      std::unique_ptr<Object> share = moving->Share();
      Strings shared = Contents(*share);
      int steps_in_room = 0;
      for (int step = 0; step < 3000; ++step) {
        const uint64_t name = random.Below(variety);
        const std::string member = std::string(name == 249 ? 300 : name % 9, 'm') +
                                   (name == 0 ? "" : std::to_string(name));
        const uint64_t number = random.Below(100'000);
        const bool grow = random.Below(10) < (step % 1000 < 400 ? 8U : 1U);
        Change(*still, member, number, grow);
        Change(*moving, member, number, grow);
        if (random.Below(3) != 0) {
          Settle(moving);
          ASSERT_EQ(moving->Repacked(), nullptr);
        }
        steps_in_room += moving->room() != 0 ? 1 : 0;
        ASSERT_EQ(Contents(*moving), Contents(*still));
        if (step % 50 != 0) continue;
        ASSERT_EQ(Contents(*share), shared);
        share = moving->Share();
        shared = Contents(*moving);
      }
      EXPECT_GT(steps_in_room, 20);
    }
  }
}

TEST(PackingObject, ASmallValueIsOneAllocationThatFollowsItsSize) {
  for (const Type type : kPackingTypes) {
    SCOPED_TRACE(TypeName(type));
    std::unique_ptr<Object> object = MakeObject(type);
    const size_t empty = object->MemoryUsage();
    const auto change = [&](int from, int to, bool grow) {
      for (int i = from; i < to; ++i) {
        Change(*object, "member:" + std::to_string(i), 1, grow);
        Settle(object);
      }
    };
    change(10, 70, true);
    EXPECT_LE(object->MemoryUsage(), empty + object->room());
    EXPECT_GT(object->room(), 60U * 9);
    change(12, 70, false);
    EXPECT_LE(object->MemoryUsage(), empty + object->room());
    EXPECT_LT(object->room(), 192U);
    change(100, 400, true);
    EXPECT_EQ(object->room(), 0U);
  }
}

TEST(PackingObject, ASetOfIntegersIsOneAllocationThroughEveryWidthAndBackFromTexts) {
  Random random(1);
  std::unique_ptr<Object> object = MakeObject(Type::kSet);
  const size_t empty = object->MemoryUsage();
  std::set<int64_t> model;
  const auto change = [&](int64_t value, bool grow) {
    Change(*object, std::to_string(value), 0, grow);
    grow ? static_cast<void>(model.insert(value)) : static_cast<void>(model.erase(value));
    if (random.Below(3) == 0 || model.empty()) return;
    Settle(object);
    ASSERT_LE(object->MemoryUsage(), empty + object->room());
    ASSERT_LE(object->room(), 2 * sizeof value * model.size() + 64);
    Strings expected = {"intset", std::to_string(kNever)};
    for (const int64_t each : model) expected.push_back(std::to_string(each));
    ASSERT_EQ(Contents(*object), expected);
    ASSERT_EQ(Contents(*object->Share()), expected);
  };
  for (int round = 0; round < 4; ++round) {
    for (const int shift : {50, 34, 0}) {
      for (int i = 0; i < 60; ++i) change(static_cast<int64_t>(random.Next()) >> shift, true);
    }
    while (!model.empty()) change(*model.begin(), false);
    for (const bool grow : {true, false}) {
      Change(*object, "text", 0, grow);
      if (round % 2 == 0) Settle(object);
    }
  }
}

TEST(MemberMap, KeysWithoutValuesCanBeGivenSome) {
  MemberMap map;
  for (const std::string_view key : {"", "a", "b"}) EXPECT_TRUE(map.Insert(key));
  EXPECT_FALSE(map.Set("a", ""));
  EXPECT_FALSE(map.Insert("a", "ignored"));
  EXPECT_FALSE(map.Set("b", "value"));
  Strings found;
  for (const auto [key, value] : map) found.push_back(std::string(key) + "=" + std::string(value));
  EXPECT_EQ(found, (Strings{"=", "a=", "b=value"}));
}

}  // namespace
}  // namespace holdfast
