#include <gtest/gtest.h>

#include <functional>
#include <set>

#include "base/page_set.h"
#include "storage/types/list.h"
#include "storage/types/make_object.h"
#include "tests/storage/keyspace/shards.h"
#include "tests/storage/types/everywhere.h"

namespace holdfast {
namespace {

struct ChosenBlocks final : PageSet {
  bool Has(const void* block) const override { return blocks.contains(block); }

  std::set<const void*> blocks;
};

void VacateAll(Shards& shards, const PageSet& pages) {
  for (Keyspace* keyspace : shards.all) {
    for (const int db : keyspace->databases_in_use()) {
      for (uint64_t cursor = keyspace->compaction().Vacate(db, 0, pages); cursor != 0;) {
        cursor = keyspace->compaction().Vacate(db, cursor, pages);
      }
    }
    while (keyspace->compaction().VacateRest(pages)) {
    }
  }
}

TEST(CompactionTest, OnlyWhatLiesInThePagesMoves) {
  Shards shards(1);
  Keyspace& keyspace = *shards.all[0];
  const Key key(0, "key");
  keyspace.SetString(key, nullptr, std::string(20'000, 'v'), 77);
  Entry* entry = keyspace.Find(key);
  entry->set_usage(123);
  const char* bytes = entry->string().data();

  ChosenBlocks pages;
  VacateAll(shards, pages);
  EXPECT_EQ(keyspace.Find(key), entry);
  EXPECT_TRUE(entry->string().data() == bytes);

  pages.blocks = {entry, bytes};
  VacateAll(shards, pages);
  const Entry* moved = keyspace.Find(key);
  EXPECT_NE(moved, entry);
  EXPECT_TRUE(moved->string().data() != bytes);
  EXPECT_EQ(moved->string(), std::string(20'000, 'v'));
  EXPECT_EQ(moved->expiry(), 77);
  EXPECT_EQ(moved->usage(), 123);
}

TEST(CompactionTest, ABigValueMayChangeOrGoBetweenItsPortions) {
  constexpr size_t kElements = 4000;
  const std::string element(1000, 'e');
  const Everywhere everywhere;
  Shards shards(1);
  Keyspace& keyspace = *shards.all[0];
  const Key key(0, "key");
  const auto push = [&](size_t count) {
    Entry* entry = keyspace.Find(key);
    auto& list =
        static_cast<List&>(entry != nullptr ? keyspace.Edit(key, *entry)
                                            : keyspace.Create(key, MakeObject(Type::kList)));
    for (size_t i = 0; i < count; ++i) list.Push(ListEnd::kFront, element);
    keyspace.EndEdits();
  };
  const auto steps_after = [&](const std::function<void()>& change) {
    Keyspace::Flush(shards.all, std::nullopt);
    EXPECT_EQ(keyspace.memory(), 0);
    push(kElements);
    EXPECT_EQ(keyspace.compaction().Vacate(0, 0, everywhere), 0);
    EXPECT_TRUE(keyspace.compaction().VacateRest(everywhere));
    change();
    int steps = 0;
    while (keyspace.compaction().VacateRest(everywhere)) ++steps;
    return steps;
  };

  EXPECT_GT(steps_after([&] { push(100); }), 10);
  EXPECT_EQ(keyspace.Find(key)->object()->size(), kElements + 100);
  EXPECT_EQ(steps_after([&] { push(2 * kElements); }), 1);
  EXPECT_EQ(steps_after([&] { keyspace.Delete(key, *keyspace.Find(key)); }), 1);
  EXPECT_EQ(steps_after([&] { Keyspace::Flush(shards.all, 0); }), 1);
  const std::string text(20'000, 't');
  EXPECT_EQ(steps_after([&] { keyspace.SetString(key, keyspace.Find(key), text, kNever); }), 1);
  EXPECT_EQ(keyspace.Find(key)->string(), text);
}

TEST(CompactionTest, MovingEverythingChangesNeitherKeysNorLogNorSnapshot) {
  const Everywhere everywhere;
  Random random(1);
  Shards shards(2);
  int64_t now_ms = 1;
  const auto change = [&] {
    shards.BeginTurn(++now_ms);
    ChangeAtRandom(shards, random, now_ms);
  };
  for (int step = 0; step < 2000; ++step) change();

  const auto snapshot = std::make_shared<KeptSnapshot>();
  const Contents at_snapshot = shards.Read();
  for (Keyspace* keyspace : shards.all) keyspace->snapshotter().Begin(snapshot);
  for (int round = 0; snapshot->whole_parts < 2; ++round) {
    for (int step = 0; step < 20; ++step) change();
    shards.TakeEffects();
    const Contents before = shards.Read();
    VacateAll(shards, everywhere);
    ASSERT_TRUE(shards.Read() == before);
    ASSERT_EQ(shards.TakeEffects(), "");
    for (int step = 0; step < 3; ++step) shards.all[round % 2]->snapshotter().Step();
  }

  Shards loaded(1);
  for (const std::string& chunk : snapshot->chunks) loaded.Replay(chunk);
  EXPECT_TRUE(loaded.Read() == at_snapshot);
  Keyspace::Flush(shards.all, std::nullopt);
  for (const Keyspace* keyspace : shards.all) EXPECT_EQ(keyspace->memory(), 0);
}

}  // namespace
}  // namespace holdfast
