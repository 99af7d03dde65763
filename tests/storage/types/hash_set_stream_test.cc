#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "storage/rdb/value.h"
#include "storage/types/hash.h"
#include "storage/types/set.h"
#include "storage/types/stream/trimming.h"
#include "tests/storage/types/tape.h"

namespace holdfast {
namespace {

using Pairs = std::map<std::string, std::string>;

// Mostly short. Some are around the longest that a segment holds itself, and a few far beyond.
std::string DrawBytes(Random& random, uint64_t variety) {
  const uint64_t number = random.Below(variety);
  std::string bytes = number == 0 ? "" : std::to_string(number);
  if (number % 13 == 7) bytes.insert(0, number % 5 == 0 ? 5000 : 238 + number % 20, '.');
  return bytes;
}

// The chance, in tenths, that a step adds rather than removes: the size swings widely.
uint64_t Tide(int step, int period) { return step % period < period / 2 ? 8 : 1; }

template <typename Model>
auto DrawItem(Random& random, const Model& model, uint64_t variety) {
  const auto found = model.lower_bound(DrawBytes(random, variety));
  return found == model.end() ? model.begin() : found;
}

Pairs Contents(const MemberMap& map) {
  Pairs all;
  for (const Member member : map) EXPECT_TRUE(all.emplace(member.key, member.value).second);
  EXPECT_EQ(all.size(), map.size());
  return all;
}

MemberMap Numbers(int count) {
  MemberMap map;
  for (int i = 0; i < count; ++i) map.Insert(std::to_string(i));
  return map;
}

TEST(MemberMap, MatchesAStandardMapAndItsCopiesNeverChange) {
  for (const uint64_t variety : {40, 400, 20'000}) {
    Random random(variety);
    MemberMap map;
    Pairs model;
    std::vector<std::pair<MemberMap, Pairs>> copies;
    for (int step = 0; step < 40'000; ++step) {
      const std::string key = DrawBytes(random, variety);
      if (model.empty() || random.Below(10) < Tide(step, 20'000)) {
        const std::string value = DrawBytes(random, 1000);
        ASSERT_EQ(map.Set(key, value), model.insert_or_assign(key, value).second);
      } else {
        const std::string doomed = step % 8 == 0 ? key : DrawItem(random, model, variety)->first;
        ASSERT_EQ(map.Erase(doomed), model.erase(doomed) == 1);
      }
      const auto found = model.find(key);
      ASSERT_EQ(map.Find(key), found == model.end() ? std::nullopt : std::optional(found->second));
      if (step % 2999 == 0) copies.emplace_back(map, model);
    }
    EXPECT_EQ(Contents(map), model);
    for (const auto& [copy, expected] : copies) EXPECT_EQ(Contents(copy), expected);
  }
}

TEST(MemberMap, KeepsTheOrderOfInsertionWhileSmall) {
  Random random(1);
  MemberMap map;
  std::vector<std::string> order;
  for (int step = 0; step < 6000; ++step) {
    const std::string key = DrawBytes(random, MemberMap::kMaxInOrder);
    if (random.Below(10) >= Tide(step, 4000)) {
      if (map.Erase(key)) std::erase(order, key);
    } else if (map.Set(key, DrawBytes(random, 100))) {
      order.push_back(key);
    }
  }
  std::vector<std::string> found;
  for (const Member member : map) found.emplace_back(member.key);
  EXPECT_EQ(found, order);
}

TEST(MemberMap, GivesMemoryBackAsItEmpties) {
  MemberMap map = Numbers(30'000);
  EXPECT_GT(map.MemoryUsage(), 30'000U * 5);
  for (int i = 10; i < 30'000; ++i) map.Erase(std::to_string(i));
  EXPECT_LE(map.MemoryUsage(), 3 * Numbers(10).MemoryUsage());
  while (!map.empty()) map.Erase((*map.begin()).key);
  EXPECT_EQ(map.MemoryUsage(), 0U);
}

TEST(MemberMap, AScanSeesEveryLastingMemberWhileOthersComeAndGo) {
  for (const int lasting : {50, 300, 3000}) {
    MemberMap map = Numbers(lasting);
    std::set<std::string> seen;
    uint64_t cursor = 0;
    int calls = 0;
    do {
      cursor = map.Scan(cursor, lasting / 4, [&](Member member) { seen.emplace(member.key); });
      if (++calls % 3 == 2) continue;
      for (int i = 0; i < 4000; ++i) {
        const std::string passing = "p" + std::to_string(i);
        calls % 3 == 1 ? map.Insert(passing) : map.Erase(passing);
      }
    } while (cursor != 0);
    for (int i = 0; i < lasting; ++i) ASSERT_TRUE(seen.contains(std::to_string(i))) << i;
  }
}

TEST(MemberMap, AScanOfAStillMapRepeatsNothingAndHeedsTheCount) {
  const MemberMap map = Numbers(5000);
  std::set<std::string> seen;
  uint64_t cursor = 0;
  do {
    const size_t before = seen.size();
    cursor =
        map.Scan(cursor, 10, [&](Member member) { EXPECT_TRUE(seen.emplace(member.key).second); });
    EXPECT_LT(seen.size() - before, 50U);
  } while (cursor != 0);
  EXPECT_EQ(seen.size(), map.size());
}

TEST(MemberMap, PicksAreEvenThoughSegmentsAreNot) {
  for (const int size : {10, 200, 2050}) {
    const MemberMap map = Numbers(size);
    Random random(size);
    constexpr int kEach = 100;
    std::vector<int> counts(size);
    for (int i = 0; i < size * kEach; ++i) ++counts[std::stoi(std::string(map.Pick(random).key))];
    double chi_square = 0;
    for (const int count : counts) chi_square += (count - kEach) * (count - kEach) / double{kEach};
    EXPECT_LT(chi_square, size * 1.5 + 50);
  }
}

TEST(MemberMap, CopiesWorkOnSeveralThreadsAndAreFreedInSlices) {
  MemberMap map = Numbers(20'000);
  for (int i = 0; i < 20'000; i += 50) map.Set(std::to_string(i), std::string(1000, 'v'));
  std::vector<std::thread> threads;
  for (int first = 0; first < 3; ++first) {
    threads.emplace_back([copy = map, first]() mutable {
      for (int i = first; i < 20'000; i += 2) EXPECT_TRUE(copy.Erase(std::to_string(i)));
    });
  }
  EXPECT_FALSE(map.FreeSome());
  map = MemberMap();
  for (std::thread& thread : threads) thread.join();
}

TEST(OrderedMap, MatchesAStandardMapAndItsCopiesNeverChange) {
  using Model = std::map<uint64_t, int>;
  const auto contents = [](const OrderedMap<uint64_t, int>& map) {
    Model all;
    for (auto at = map.end(); at != map.begin();) --at, all.emplace(at->key, at->value);
    return all;
  };
  Random random(1);
  OrderedMap<uint64_t, int> map;
  Model model;
  std::vector<std::pair<OrderedMap<uint64_t, int>, Model>> copies;
  for (int step = 0; step < 20'000; ++step) {
    const uint64_t key = random.Below(5000);
    const auto expected = model.lower_bound(key);
    const auto found = map.LowerBound(key);
    ASSERT_EQ(found == map.end() ? 0 : found->key + 1,
              expected == model.end() ? 0 : expected->first + 1);
    if (random.Below(10) < Tide(step, 10'000)) {
      model.insert_or_assign(key, step).second ? map.Insert(key, step)
                                               : void(map.EditAt(key) = step);
    } else if (expected != model.end()) {
      map.Erase(found);
      model.erase(expected);
    }
    if (step % 1499 == 0) copies.emplace_back(map, model);
  }
  for (const auto& [copy, expected] : copies) EXPECT_EQ(contents(copy), expected);
  while (!map.empty()) map.Erase(map.begin());
  EXPECT_EQ(map.MemoryUsage(), 0U);
}

// Runs `change(object, model, random, step)` many times. The object must then equal the model, and
// so must what its journal, its Serialize and its earlier shares give.
template <typename T, typename Model, typename Read, typename Change>
void CheckAgainstModel(T& object, uint64_t seed, int steps, Read read, Change change) {
  SCOPED_TRACE(seed);
  Random random(seed);
  Model model;
  Tape tape(T::kType);
  object.set_journal(&tape.journal());
  std::vector<std::pair<std::unique_ptr<Object>, Model>> shares;
  for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
    change(object, model, random, step);
    VacateNowAndThen(object, step);
    if (step % (steps / 8) == 0) shares.emplace_back(object.Share(), model);
  }
  object.set_journal(nullptr);
  EXPECT_TRUE(read(object) == model);
  T replayed;
  tape.PlayOn(replayed);
  EXPECT_TRUE(read(replayed) == model);
  for (auto& [share, expected] : shares) {
    EXPECT_TRUE(read(static_cast<const T&>(*share)) == expected);
    EXPECT_TRUE(read(Rebuilt(static_cast<const T&>(*share))) == expected);
    while (!share->FreeSome()) {
    }
  }
}

using HashModel = std::map<std::string, std::pair<std::string, int64_t>>;

HashModel ReadHash(const Hash& hash) {
  HashModel all;
  for (const Member field : hash.fields()) {
    all[std::string(field.key)] = {std::string(field.value), hash.ExpiryOf(field.key)};
    EXPECT_LE(hash.NextPartExpiry(), hash.ExpiryOf(field.key));
  }
  return all;
}

void ChangeHash(Hash& hash, HashModel& model, Random& random, int step, uint64_t variety) {
  const std::string field = DrawBytes(random, variety);
  const std::string value = DrawBytes(random, 1000);
  const auto found = model.find(field);
  const bool absent = found == model.end();
  if (step % 500 == 499) {
    const size_t due = std::erase_if(model, [&](auto& item) { return item.second.second <= step; });
    EXPECT_EQ(hash.ExpireParts(step, 3), std::min<size_t>(due, 3));
    EXPECT_EQ(hash.ExpireParts(step, SIZE_MAX), due - std::min<size_t>(due, 3));
    EXPECT_GT(hash.NextPartExpiry(), step);
  } else if (const uint64_t choice = random.Below(10); choice < 3 && !model.empty()) {
    const std::string timed = DrawItem(random, model, variety)->first;
    const int64_t expiry =
        choice == 0 ? kNever : step + static_cast<int64_t>(random.Below(40)) * 100;
    hash.SetExpiry(timed, model[timed].second = expiry);
  } else if (choice < 6) {
    EXPECT_EQ(hash.Set(field, value), absent);
    model[field] = {value, kNever};
  } else if (choice < 8) {
    EXPECT_EQ(hash.Update(field, value), absent);
    model[field] = {value, absent ? kNever : found->second.second};
  } else {
    EXPECT_EQ(hash.Erase(field), model.erase(field) == 1);
  }
}

TEST(Hash, MatchesAModelThroughWritesAndExpiry) {
  for (const uint64_t variety : {20, 300, 8000}) {
    Hash hash;
    CheckAgainstModel<Hash, HashModel>(hash, variety, 12'000, ReadHash,
                                       [&](auto&&... all) { ChangeHash(all..., variety); });
    for (const auto& [field, rest] : ReadHash(hash)) hash.Erase(field);
    EXPECT_EQ(hash.MemoryUsage(), Hash().MemoryUsage());
  }
}

using SetModel = std::set<std::string>;

SetModel ReadSet(const Set& set) {
  SetModel all;
  set.ForEach([&](std::string_view member) { EXPECT_TRUE(all.emplace(member).second); });
  return all;
}

TEST(Set, MatchesAModelWithIntegersOfEveryWidthAndWithText) {
  constexpr int64_t kScales[] = {1, -100, 70'000, -5'000'000'000};
  for (const uint64_t variety : {30, 120, 2000, 2001}) {
    const auto change = [&](Set& set, SetModel& model, Random& random, int step) {
      const int64_t scale = kScales[random.Below(1 + step / 2000)];
      const std::string member =
          variety % 2 == 1 ? DrawBytes(random, variety)
                           : std::to_string(scale * static_cast<int64_t>(random.Below(variety)));
      EXPECT_EQ(set.Contains(member), model.contains(member));
      if (random.Below(10) < Tide(step, 4000)) {
        EXPECT_EQ(set.Add(member), model.insert(member).second);
      } else {
        EXPECT_EQ(set.Remove(member), model.erase(member) == 1);
      }
    };
    Set set;
    CheckAgainstModel<Set, SetModel>(set, variety, 8000, ReadSet, change);
    for (const std::string& member : ReadSet(set)) set.Remove(member);
    EXPECT_EQ(set.MemoryUsage(), Set().MemoryUsage());
  }
}

struct StreamModel {
  using Owned = std::tuple<std::string, int64_t, int64_t>;  // Consumer, time, count.

  bool operator==(const StreamModel&) const = default;

  std::map<StreamId, std::vector<std::string>> entries;
  StreamId last_id;
  std::map<std::string, std::map<StreamId, Owned>> groups;
  std::map<std::string, std::vector<std::pair<std::string, StreamId>>> receipts;
};

std::map<StreamId, StreamModel::Owned> ReadGroup(const ConsumerGroup& group) {
  std::map<StreamId, StreamModel::Owned> all;
  for (const auto& item : group.consumer_names()) {
    const size_t before = all.size();
    group.VisitOwned(item.value, {}, [&](StreamId id) {
      const Delivery& delivery = *group.pending().Find(id);
      return all.emplace(id, std::tuple(item.key, delivery.time_ms, delivery.count)).second;
    });
    EXPECT_EQ(group.FindConsumer(item.key)->pending_count, all.size() - before);
  }
  auto released = group.by_age().begin();
  for (size_t i = 0; i < group.released_count(); ++i, ++released) {
    all[released->value] = {"", 0, group.pending().Find(released->value)->count};
  }
  EXPECT_EQ(all.size(), group.pending().size());
  EXPECT_EQ(all.size(), group.by_age().size());
  return all;
}

StreamModel ReadStream(const Stream& stream) {
  StreamModel all = {.last_id = stream.history().last_id};
  stream.entries().VisitFalling({}, StreamId::Max(), [&](const StreamEntry& entry) {
    entry.ForEachField([&](std::string_view name, std::string_view value) {
      all.entries[entry.id].emplace_back(name);
      all.entries[entry.id].emplace_back(value);
    });
    return true;
  });
  EXPECT_EQ(all.entries.size(), stream.size());
  for (const auto& [name, group] : stream.groups()) all.groups[name] = ReadGroup(*group);
  for (const auto& [number, record] : stream.receipts().records()) {
    const Receipt receipt = record.View();
    EXPECT_EQ(stream.receipts().Find(receipt.producer, receipt.token), receipt.id);
    all.receipts[std::string(receipt.producer)].emplace_back(receipt.token, receipt.id);
  }
  EXPECT_EQ(all.receipts.size(), stream.receipts().producer_count());
  return all;
}

void AppendToStream(Stream& stream, StreamModel& model, Random& random) {
  model.last_id = random.Below(3) == 0 ? StreamId{model.last_id.ms + 300, random.Below(2)}
                                       : *model.last_id.Next();
  std::vector<std::string>& pairs = model.entries[model.last_id];
  do {
    pairs.push_back(DrawBytes(random, random.Below(20) == 0 ? 100 : 2));
    pairs.push_back(DrawBytes(random, 1000));
  } while (random.Below(4) == 0);
  std::string buffer;
  const std::vector<std::string_view> views(pairs.begin(), pairs.end());
  stream.Append(StreamEntry::Encode(model.last_id, views, buffer), 10);

  const std::string producer = DrawBytes(random, 10);
  auto& receipts = model.receipts[producer];
  receipts.emplace_back(std::to_string(random.Next()), model.last_id);
  stream.AddReceipt({producer, receipts.back().first, model.last_id});
  if (std::ssize(receipts) > ReceiptLimits().per_producer) receipts.erase(receipts.begin());
}

void ChangeGroup(Stream& stream, StreamModel& model, Random& random, StreamId id) {
  const std::string group = DrawBytes(random, 2);
  const std::string name = "c" + DrawBytes(random, 200);
  if (!model.groups.contains(group)) stream.SetGroup(group, {});
  auto& pending = model.groups[group];
  const Consumer* consumer = stream.FindGroup(group)->FindConsumer(name);
  const ConsumerNumber number = consumer ? consumer->number : stream.AddConsumer(group, name, 1);
  const auto time = static_cast<int64_t>(random.Below(50));
  if (const uint64_t choice = random.Below(20); choice < 14) {
    stream.SetPending(group, id, {number, time, time / 2});
    pending[id] = {name, time, time / 2};
  } else if (choice < 16) {
    stream.SetPending(group, id, {.count = time});
    pending[id] = {"", 0, time};
  } else if (choice < 19) {
    EXPECT_EQ(stream.Acknowledge(group, id), pending.erase(id) == 1);
  } else {
    stream.EraseConsumer(group, number);
    std::erase_if(pending, [&](const auto& item) { return std::get<0>(item.second) == name; });
  }
}

void ChangeStream(Stream& stream, StreamModel& model, Random& random, int step) {
  const auto near =
      model.entries.lower_bound({random.Below(model.last_id.ms + 1), random.Below(4)});
  const StreamId id = near == model.entries.end() ? model.last_id : near->first;
  if (step % 3000 == 2999) {
    const size_t kept = model.entries.size() * 9 / 10;
    EXPECT_EQ(TrimOldest(stream, {.max_length = kept}), model.entries.size() - kept);
    while (model.entries.size() > kept) model.entries.erase(model.entries.begin());
  } else if (const uint64_t choice = random.Below(10); choice < 3) {
    AppendToStream(stream, model, random);
  } else if (choice < 4) {
    EXPECT_EQ(stream.Delete(id), model.entries.erase(id) == 1);
    EXPECT_FALSE(stream.entries().Find(id));
  } else {
    ChangeGroup(stream, model, random, id);
  }
  EXPECT_EQ(stream.entries().LastId(),
            model.entries.empty() ? StreamId() : model.entries.rbegin()->first);
}

Result<RdbValue> FromRdb(std::string_view bytes) {
  MemorySource source(bytes.substr(1));
  RdbReader in(source, uint64_t{1} << 30);
  return ReadRdbValue(static_cast<RdbType>(bytes[0]), kRdbOfRedis88, 1 << 20, in);
}

std::string ToRdb(const Object& object) {
  std::string bytes;
  RdbWriter out(bytes);
  EXPECT_TRUE(WriteRdbObject(object, out).ok());
  return bytes;
}

TEST(Stream, MatchesAModelOfEntriesGroupsAndReceipts) {
  for (const int steps : {200, 14'000}) {
    Stream stream;
    CheckAgainstModel<Stream, StreamModel>(stream, steps, steps, ReadStream, ChangeStream);
    const StreamModel model = ReadStream(stream);
    const Result<RdbValue> restored = FromRdb(ToRdb(stream));
    ASSERT_TRUE(restored.ok()) << restored.status().message();
    EXPECT_TRUE(ReadStream(static_cast<const Stream&>(*restored->object)) == model);

    for (const auto& [name, pending] : model.groups) stream.EraseGroup(name);
    stream.Trim({}, StreamId::Max());
    stream.ExpireParts(kNever, SIZE_MAX);
    EXPECT_EQ(stream.MemoryUsage(), Stream().MemoryUsage());
  }
}

TEST(Stream, ADamagedDumpIsRefusedOrGivesAStreamThatCanBeStored) {
  Stream stream;
  StreamModel model;
  Random random(3);
  for (int step = 0; step < 30; ++step) ChangeStream(stream, model, random, step);
  const std::string whole = ToRdb(stream);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = whole;
    damaged[1 + random.Below(whole.size() - 1)] = static_cast<char>(random.Next());
    const Result<RdbValue> value = FromRdb(damaged);
    if (!value.ok()) {
      ++refused;
      continue;
    }
    const auto& read = static_cast<const Stream&>(*value->object);
    EXPECT_TRUE(ReadStream(Rebuilt(read)) == ReadStream(read));
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace holdfast
