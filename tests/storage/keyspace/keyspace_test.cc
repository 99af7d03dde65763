#include "storage/keyspace/keyspace.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "storage/keyspace/replay.h"

namespace holdfast {
namespace {

class Unobserved final : public KeyObserver {
  void Changed(const Key& /*key*/) override {}
  void Happened(KeyEvent /*event*/, const Key& /*key*/) override {}
  void Replacing(int /*db*/, std::optional<int> /*swapped_with*/) override {}
};

struct KeptSnapshot final : SnapshotSink {
  void Add(std::string chunk) override { chunks.push_back(std::move(chunk)); }
  bool Congested() const override { return false; }
  bool Abandoned() const override { return abandoned; }
  void Finish(bool whole) override { whole_parts += whole; }

  std::vector<std::string> chunks;
  bool abandoned = false;
  int whole_parts = 0;
};

using Contents = std::map<std::pair<int, std::string>, std::pair<std::string, int64_t>>;

// Some keyspaces that share out the slots, as a node's shards do.
class Shards {
 public:
  static constexpr int kDatabases = 3;

  explicit Shards(int count) : buffers_(count) {
    for (int i = 0; i < count; ++i) {
      owned_.push_back(std::make_unique<Keyspace>(kDatabases, i, observer_, fences_));
      all.push_back(owned_.back().get());
    }
  }

  Keyspace& Of(const Key& key) { return *all[key.slot() % all.size()]; }

  void BeginTurn(int64_t now_ms, uint64_t epoch = 1, uint64_t settled = 0) {
    for (size_t i = 0; i < all.size(); ++i) {
      all[i]->BeginTurn({now_ms, Turn::Expiry::kDelete, {}, &buffers_[i], epoch, settled});
    }
  }

  std::string TakeEffects() {
    std::string joined = JoinEffects(buffers_);
    for (EffectBuffer& buffer : buffers_) buffer = {};
    return joined;
  }

  void Replay(std::string_view effects) {
    ASSERT_TRUE(SurveyEffects(effects).ok());
    const Status status =
        ReplayEffects(effects, all, [&](uint16_t slot) { return all[slot % all.size()]; });
    ASSERT_TRUE(status.ok()) << status.message();
  }

  Contents Read() const {
    Contents contents;
    for (const Keyspace* keyspace : all) {
      for (const int db : keyspace->databases_in_use()) {
        std::vector<Entry*> entries;
        keyspace->DatabaseIfAny(db)->table.Scan(0, SIZE_MAX, entries);
        for (const Entry* entry : entries) {
          contents[{db, std::string(entry->key())}] = {std::string(entry->string()),
                                                       entry->expiry()};
        }
      }
    }
    return contents;
  }

  std::vector<Keyspace*> all;

 private:
  Unobserved observer_;
  std::atomic<uint64_t> fences_ = 0;
  std::vector<EffectBuffer> buffers_;
  std::vector<std::unique_ptr<Keyspace>> owned_;
};

void Set(Shards& shards, const std::string& name, int64_t expiry = kNever) {
  const Key key(0, name);
  shards.Of(key).SetString(key, shards.Of(key).Find(key), "value", expiry);
}

void ChangeAtRandom(Shards& shards, Random& random, int64_t now_ms) {
  const auto any_db = [&] { return static_cast<int>(random.Below(Shards::kDatabases)); };
  const std::string name = std::to_string(random.Below(400));
  const std::string other_name = std::to_string(random.Below(400));
  const Key key(any_db(), name);
  const Key other(any_db(), other_name);
  Keyspace& keyspace = shards.Of(key);
  Entry* entry = keyspace.Find(key);
  const std::string value(random.Below(20) == 0 ? 20000 : random.Below(4),
                          static_cast<char>(random.Next()));
  const int64_t expiry =
      random.Below(2) == 0 ? kNever : now_ms + static_cast<int64_t>(random.Below(3000));

  const uint64_t pick = random.Below(1000);
  if (pick == 0) return Keyspace::Flush(shards.all, key.db);
  if (pick < 5 && key.db != other.db) return Keyspace::Swap(shards.all, key.db, other.db);
  if (pick < 100) return (void)keyspace.StepExpiry();
  if (pick < 250) return keyspace.PatchString(key, entry, random.Below(9000), "patch");
  if (pick < 600 || entry == nullptr) return keyspace.SetString(key, entry, value, expiry);
  if (pick < 700) return keyspace.SetExpiry(key, *entry, expiry);
  if (pick < 800 || key == other) return keyspace.Delete(key, *entry);
  Keyspace::Transfer(keyspace, key, shards.Of(other), other, pick < 900);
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
      for (Keyspace* keyspace : shards.all) keyspace->BeginSnapshot(snapshot);
      for (int step = 0; step < 3000; ++step) {
        shards.BeginTurn(++now_ms);
        ChangeAtRandom(shards, random, now_ms);
        if (step % 40 == 0) shards.all[random.Below(3)]->StepSnapshot();
        shards.all[step % 3]->reaper().FreeSome();
        snapshot->abandoned = round == 1;
      }
      for (Keyspace* keyspace : shards.all) {
        while (keyspace->StepSnapshot()) {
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

}  // namespace
}  // namespace holdfast
