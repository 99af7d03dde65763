#include "storage/keyspace/slot_export.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "storage/keyspace/eviction.h"
#include "tests/storage/keyspace/shards.h"

namespace holdfast {
namespace {

constexpr size_t kAnyBacklog = SIZE_MAX;

SlotSet SlotsOf(std::initializer_list<std::string_view> tags) {
  SlotSet slots;
  for (const std::string_view tag : tags) slots.Add(SlotOf(tag));
  return slots;
}

Keyspace& Counting(Shards& shards) {
  shards.all[0]->CountSlots(1);
  shards.BeginTurn(1);
  return *shards.all[0];
}

void Set(Keyspace& keyspace, const std::string& name, int64_t expiry = kNever, int db = 0) {
  const Key key(db, name);
  keyspace.SetString(key, keyspace.Find(key), "value", expiry);
}

// Values of several pieces are common, and keys go from name to name within their slot.
void ChangeOneSlot(Keyspace& keyspace, Random& random, int64_t now_ms, uint64_t names) {
  const uint64_t tag = random.Below(4);
  const std::string name = fmt::format("{{{}}}{}", tag, random.Below(names));
  const std::string other_name = fmt::format("{{{}}}{}", tag, random.Below(names));
  const Key key(random.Below(4) == 0 ? kLockDb : 0, name);
  const Key other(static_cast<int>(random.Below(2)), other_name);
  Entry* entry = keyspace.Find(key);
  const std::string value(random.Below(4) == 0 ? 70000 : 3, static_cast<char>(random.Next()));
  const int64_t expiry = random.Below(2) ? kNever : now_ms + static_cast<int>(random.Below(900));
  const uint64_t pick = random.Below(100);
  if (pick < 5) return (void)keyspace.StepExpiry();
  if (pick < 25) return keyspace.PatchString(key, entry, random.Below(70000), name);
  if (pick < 45 || entry == nullptr) return keyspace.SetString(key, entry, value, expiry);
  if (pick < 55) return keyspace.SetExpiry(key, *entry, expiry);
  if (pick < 60 || key == other) return keyspace.Delete(key, *entry);
  Keyspace::Transfer(keyspace, key, keyspace, other, pick < 80);
}

TEST(SlotExportTest, TheStreamRebuildsSlotsThatChangeWhileTheyAreCopied) {
  const SlotSet moving = SlotsOf({"0", "1", "2"});
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    Random random(seed);
    Shards source(1);
    Shards target(3);
    Keyspace& keyspace = Counting(source);
    const uint64_t names = seed % 2 == 0 ? 6 : 60;
    int64_t now_ms = 1;
    // These go during the copy, so the table's segments merge under it.
    int padding = 1500;
    for (int i = 0; i < padding; ++i) Set(keyspace, fmt::format("{{{}}}pad{}", i % 4, i));
    for (int i = 0; i < 200; ++i) ChangeOneSlot(keyspace, random, now_ms, names);
    Set(keyspace, "{0}of this group", kNever, kSystemDb);
    source.TakeEffects();

    keyspace.snapshotter().Begin(std::make_shared<KeptSnapshot>());
    SlotExport stream(keyspace, moving, kAnyBacklog);
    for (int after = 0; after < 20 || !stream.copied(); after += stream.copied()) {
      source.BeginTurn(++now_ms);
      for (uint64_t i = random.Below(5); i != 0; --i)
        ChangeOneSlot(keyspace, random, now_ms, names);
      for (int i = 0; i < 40 && padding > 100; ++i) {
        --padding;
        const std::string name = fmt::format("{{{}}}pad{}", padding % 4, padding);
        keyspace.Delete(Key(0, name), *keyspace.Find(Key(0, name)));
      }
      stream.Follow(source.TakeEffects());
      stream.Step();
      keyspace.snapshotter().Step();
      target.Replay(*stream.Take());
    }

    Contents expected = source.Read();
    std::erase_if(expected, [&](const auto& entry) {
      return entry.first.first == kSystemDb || !moving.Has(SlotOf(entry.first.second));
    });
    ASSERT_TRUE(target.Read() == expected) << "seed " << seed;
    EXPECT_EQ(CountIn(keyspace, moving).keys, expected.size());
    keyspace.snapshotter().Abandon();
  }
}

TEST(SlotExportTest, AFlushOrTooLongABacklogEndsIt) {
  Shards shards(1);
  Keyspace& keyspace = Counting(shards);
  SlotExport flushed(keyspace, SlotsOf({"a"}), kAnyBacklog);
  SlotExport outrun(keyspace, SlotsOf({"a"}), 1000);
  outrun.Step();
  for (int i = 0; i < 100; ++i) Set(keyspace, "a");
  outrun.Follow(shards.TakeEffects());
  EXPECT_EQ(outrun.Take().status().message(), "writes outran the move");
  Keyspace::Flush(shards.all, std::nullopt);
  EXPECT_EQ(flushed.Take().status().message(), "the source was flushed");
}

TEST(SlotExportTest, StillKeysAreNeitherExpiredNorEvicted) {
  Shards shards(1);
  Keyspace& keyspace = Counting(shards);
  Set(keyspace, "frozen", 5);
  keyspace.FreezeSlots(SlotsOf({"frozen", "hidden"}), SlotsOf({"hidden"}));
  for (const char* name : {"hidden", "due"}) Set(keyspace, name, 5);
  Set(keyspace, "lasting", 500);
  EXPECT_EQ(keyspace.DatabaseIfAny(0)->VisibleKeys(), 3);

  shards.BeginTurn(10);
  EXPECT_EQ(keyspace.Find(Key(0, "frozen")), nullptr);
  while (keyspace.StepExpiry()) {
  }
  EXPECT_EQ(shards.Read().size(), 3);
  for (const auto policy : {EvictionPolicy::kVolatileTtl, EvictionPolicy::kAllKeysLru}) {
    EvictionSweep sweep(keyspace);
    while (sweep.Recount(policy) != 0) sweep.Step(UINT64_MAX, SIZE_MAX);
    EXPECT_EQ(CountIn(keyspace, SlotsOf({"frozen", "hidden"})).keys, 2);
    EXPECT_EQ(shards.Read().size(), 2);
  }

  keyspace.FreezeSlots({}, {});
  while (keyspace.StepExpiry()) {
  }
  EXPECT_EQ(shards.Read().size(), 0);
  EXPECT_EQ(keyspace.InSlot(0, SlotOf("hidden")).bytes, 0);
}

TEST(SlotSetTest, ReadsWhatItWritesAndRefusesTheRest) {
  EXPECT_EQ(SlotSet::Parse("64-127,5,0-4,16383")->Text(), "0-5,64-127,16383-16383");
  EXPECT_TRUE(SlotSet::Parse("")->empty());
  for (const char* text : {"1-0", "16384", "-1", "1,", ",", "1-5,5", "1-2-3", "1--2", "a"}) {
    EXPECT_FALSE(SlotSet::Parse(text)) << text;
  }
}

}  // namespace
}  // namespace holdfast
