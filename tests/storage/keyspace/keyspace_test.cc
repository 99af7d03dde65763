#include "storage/keyspace/keyspace.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "storage/keyspace/replay.h"
#include "tests/storage/keyspace/shards.h"

namespace holdfast {
namespace {

void Set(Shards& shards, const std::string& name, int64_t expiry = kNever) {
  const Key key(0, name);
  shards.Of(key).SetString(key, shards.Of(key).Find(key), "value", expiry);
}

TEST(KeyspaceTest, ASnapshotIsOneMomentAndTheLogLeadsFromItToThePresent) {
  for (uint64_t seed = 1; seed <= 4; ++seed) {
    Random random(seed);
    Shards shards(3);
    int64_t now_ms = 1;
    for (int round = 0; round < 4; ++round) {
      const auto snapshot = std::make_shared<KeptSnapshot>();
      const Contents at_snapshot = shards.Read();
      shards.TakeEffects();
      for (Keyspace* keyspace : shards.all) keyspace->snapshotter().Begin(snapshot);
      for (int step = 0; step < 3000; ++step) {
        shards.BeginTurn(++now_ms);
        ChangeAtRandom(shards, random, now_ms);
        if (step % 40 == 0) shards.all[random.Below(3)]->snapshotter().Step();
        shards.all[step % 3]->lazy_free().FreeSome();
        snapshot->abandoned = round == 1;
      }
      for (Keyspace* keyspace : shards.all) {
        while (keyspace->snapshotter().Step()) {
        }
      }
      ASSERT_EQ(snapshot->whole_parts, snapshot->abandoned ? 0 : 3);
      if (snapshot->abandoned) continue;

      Shards loaded(1 + round);
      for (const std::string& chunk : snapshot->chunks) loaded.Replay(chunk);
      ASSERT_TRUE(loaded.Read() == at_snapshot) << "seed " << seed;
      loaded.Replay(shards.TakeEffects());
      ASSERT_TRUE(loaded.Read() == shards.Read()) << "seed " << seed;
    }
    Keyspace::Flush(shards.all, std::nullopt);
    for (const Keyspace* keyspace : shards.all) EXPECT_EQ(keyspace->memory(), 0);
  }
}

TEST(KeyspaceTest, AReadWaitsOnlyForEpochsThatWroteWhatItConsulted) {
  Shards shards(1);
  Keyspace& keyspace = *shards.all[0];
  const Key dirty(0, "dirty");
  shards.BeginTurn(1, 5, 4);
  Set(shards, "dirty");
  EXPECT_EQ(keyspace.epoch_consulted(), 5);

  const auto consulted_by = [&](uint64_t settled, const auto& read) {
    shards.BeginTurn(1, 6, settled);
    read();
    return keyspace.epoch_consulted();
  };
  Key clean(0, "clean");
  clean.hash = dirty.hash + 1;
  EXPECT_EQ(consulted_by(4, [&] { keyspace.Find(clean); }), 0);
  EXPECT_EQ(consulted_by(4, [&] { keyspace.Find(dirty); }), 5);
  EXPECT_EQ(consulted_by(4, [&] { keyspace.Survey(0); }), 5);
  EXPECT_EQ(consulted_by(5, [&] { keyspace.Find(dirty); }), 0);
  EXPECT_EQ(consulted_by(5, [&] { Keyspace::Flush(shards.all, 0); }), 6);
  EXPECT_EQ(consulted_by(5, [&] { keyspace.Find(clean); }), 6);
}

TEST(KeyspaceTest, SeeingAKeyExpiredIsLoggedOnAPrimaryAndNotOnAReplica) {
  Shards shards(1);
  Keyspace& keyspace = *shards.all[0];
  const Key key(0, "lease");
  shards.BeginTurn(1);
  Set(shards, "lease", 10);
  shards.TakeEffects();

  keyspace.BeginTurn({.now_ms = 11, .expiry = Turn::Expiry::kHide});
  EXPECT_EQ(keyspace.Find(key), nullptr);
  EXPECT_NE(keyspace.FindStored(key), nullptr);

  shards.BeginTurn(11, 2, 1);
  EXPECT_EQ(keyspace.Find(key), nullptr);
  EXPECT_EQ(keyspace.epoch_consulted(), 2);
  EXPECT_FALSE(shards.TakeEffects().empty());
}

TEST(KeyspaceTest, BackgroundExpiryFindsEveryDueKeyInBoundedSteps) {
  Shards shards(1);
  Keyspace& keyspace = *shards.all[0];
  shards.BeginTurn(1);
  for (int i = 0; i < 30000; ++i)
    Set(shards, std::to_string(i), i % 3 == 0 ? kNever : 100 * (i % 3));
  const Table& table = keyspace.DatabaseIfAny(0)->table;
  for (const auto& [now_ms, left] : {std::pair(100, 30000), {101, 20000}, {201, 10000}}) {
    shards.BeginTurn(now_ms);
    for (size_t before = table.size(); keyspace.StepExpiry(); before = table.size()) {
      ASSERT_LT(before - table.size(), 2000);
    }
    EXPECT_EQ(table.size(), left);
  }
}

TEST(KeyspaceTest, DeletingInTheOrderOfAScanOnlyEverFreesMemory) {
  Shards shards(1);
  Keyspace& keyspace = *shards.all[0];
  for (int i = 0; i < 100'000; ++i) Set(shards, std::to_string(i));
  const Table& table = keyspace.DatabaseIfAny(0)->table;
  std::vector<Entry*> entries;
  table.Scan(0, SIZE_MAX, entries);
  size_t least = table.MemoryUsage();
  for (Entry* entry : entries) {
    keyspace.Delete(Key(0, entry->key()), *entry);
    least = std::min(least, table.MemoryUsage());
    ASSERT_LE(table.MemoryUsage(), least + 8192);
  }
  EXPECT_LT(table.MemoryUsage(), 1000);
}

TEST(KeyspaceTest, DamagedEffectsAreRefused) {
  Shards shards(1);
  shards.BeginTurn(1);
  Set(shards, "key");
  const std::string effects = shards.TakeEffects();
  for (size_t size = 1; size < effects.size(); ++size)
    EXPECT_FALSE(SurveyEffects(effects.substr(0, size)).ok());
  EXPECT_FALSE(SurveyEffects("\x7f" + effects.substr(1)).ok());
}

TEST(TableTest, AScanMeetsEveryLastingKeyWhileTheTableGrowsAndShrinks) {
  Shards shards(1);
  Keyspace& keyspace = *shards.all[0];
  keyspace.BeginTurn({});
  for (int i = 0; i < 2000; ++i) Set(shards, "lasting" + std::to_string(i));
  const Table& table = keyspace.DatabaseIfAny(0)->table;
  const size_t small = table.MemoryUsage();

  std::set<std::string> met;
  uint64_t cursor = 0;
  int passing = 0;
  for (int step = 0; step == 0 || cursor != 0 || passing != 0; ++step) {
    std::vector<Entry*> entries;
    cursor = table.Scan(cursor, 100, entries);
    for (const Entry* entry : entries) {
      if (entry->key().starts_with("lasting")) met.emplace(entry->key());
    }
    if (cursor == 0) {
      ASSERT_EQ(std::exchange(met, {}).size(), 2000);
    }
    const bool grows = step % 40 < 20 && step < 80;
    for (int i = 0; i < 1500 && (grows || passing != 0); ++i) {
      const std::string name = std::to_string(grows ? passing++ : --passing);
      const Key key(0, name);
      ASSERT_EQ(keyspace.Find(key) == nullptr, grows);
      grows ? Set(shards, name) : keyspace.Delete(key, *keyspace.Find(key));
    }
  }
  EXPECT_EQ(table.size(), 2000);
  EXPECT_LT(table.MemoryUsage(), 4 * small);
}

TEST(SlotTest, SlotsAreThoseOfRedisCluster) {
  EXPECT_EQ(SlotOf("123456789"), 0x31c3);
  EXPECT_EQ(SlotOf("foo"), 12182);
  EXPECT_EQ(SlotOf("a{foo}{b}"), 12182);
  EXPECT_NE(SlotOf("{}{foo}"), 12182);
}

TEST(SlotTest, NamesOfAnyLengthAndTagsAtAnyPlaceGiveTheBitwiseChecksum) {
  Random random(1);
  std::string name;
  for (unsigned crc = 0; name.size() < 40;) {
    const auto byte = static_cast<uint8_t>(random.Next() & ~1U);  // Both braces are odd.
    EXPECT_EQ(SlotOf(name + "{foo}"), 12182);
    name += static_cast<char>(byte);
    crc ^= byte << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0);
    EXPECT_EQ(SlotOf(name), crc % kSlotCount);
    EXPECT_EQ(SlotOf("{" + name + "}" + name), crc % kSlotCount);
  }
}

}  // namespace
}  // namespace holdfast
