#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <tuple>
#include <vector>

#include "node/features/usage_hints/backlog.h"
#include "node/features/usage_hints/hint_batch.h"
#include "node/features/usage_hints/hint_files.h"
#include "storage/keyspace/entry.h"
#include "storage/keyspace/usage.h"

namespace holdfast {
namespace {

namespace fs = std::filesystem;
using enum EvictionPolicy;
using Hints = std::vector<std::tuple<int, std::string, uint32_t>>;

constexpr int64_t kNowMs = 1'800'000'000'000;

std::string Write(const Hints& hints, EvictionPolicy policy) {
  const Usage usage(policy, 10, 1, kNowMs);
  HintWriter writer;
  for (const auto& [db, name, coldness] : hints) {
    Entry* entry = Entry::MakeString(name, "", kNever);
    entry->set_usage(usage.WithColdness(coldness, 0));
    writer.Add(policy, usage, db, *entry);
    Entry::Destroy(entry);
  }
  return writer.Take();
}

Result<Hints> Read(std::string_view batch) {
  Hints hints;
  const auto add = [&](int db, std::string_view name, uint32_t coldness) {
    hints.emplace_back(db, name, coldness);
  };
  TRY(ReadHints(batch, add).status());
  return hints;
}

Hints RandomHints(Random& random) {
  Hints hints;
  for (int i = 0; i < 200; ++i) {
    std::string name(random.Below(6), 'a');
    for (char& letter : name) letter = static_cast<char>(random.Below(2) * 0xff);
    hints.emplace_back(static_cast<int>(random.Below(3)) * 9 - 9, name, random.Below(256));
  }
  return hints;
}

TEST(HintBatch, GivesBackWhatWasWritten) {
  Random random(1);
  for (const EvictionPolicy policy : {kAllKeysLru, kAllKeysLfu}) {
    const Hints hints = RandomHints(random);
    EXPECT_EQ(*Read(Write(hints, policy)), hints);
  }
}

TEST(HintBatch, LeavesOutLongNamesAndKeysThatCannotBeEvicted) {
  const std::string longest(HintWriter::kMaxNameBytes, 'k');
  EXPECT_EQ(*Read(Write({{0, longest + "k", 1}, {0, longest, 2}}, kAllKeysLru)),
            (Hints{{0, longest, 2}}));
  EXPECT_EQ(Write({{0, "has no expiry", 1}}, kVolatileLru), "");
}

TEST(HintBatch, RefusesGarbledBytesOrReadsThemWithinBounds) {
  Random random(2);
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    std::string batch = Write(RandomHints(random), kAllKeysLru);
    batch[random.Below(batch.size())] = static_cast<char>(random.Next());
    refused += Read(batch).ok() ? 0 : 1;
  }
  EXPECT_GT(refused, 100);
  EXPECT_FALSE(Read("").ok());
  EXPECT_FALSE(Read("X").ok());
}

TEST(Coldness, MeansTheSameUnderAnotherClockAndGrowsWithAge) {
  const Usage recency(kAllKeysLru, 10, 1, kNowMs + 987'654'321);
  EXPECT_EQ(recency.Coldness(recency.WithColdness(7, 0)), 7U);
  EXPECT_EQ(recency.Coldness(recency.WithColdness(7, 1280)), 17U);
  const Usage frequency(kAllKeysLfu, 10, 2, kNowMs);
  EXPECT_EQ(frequency.Frequency(frequency.WithColdness(255 - 20, 6 * 60'000)), 17);
  EXPECT_EQ(frequency.Frequency(frequency.WithColdness(255 - 2, 6 * 60'000)), 0);
}

TEST(HintBacklog, DropsTheOldestPastItsBoundAndSaysSo) {
  HintBacklog backlog;
  for (int i = 0; i < 20; ++i) backlog.Add(std::string(1 << 20, 'R'));
  const HintBacklog::Portion portion = backlog.From(0);
  EXPECT_GE(portion.first, 4U);
  EXPECT_EQ(portion.end, portion.first + 1);
  EXPECT_EQ(backlog.From(20).batches, "");
}

class HintFiles : public testing::Test {
 protected:
  using Batches = std::vector<std::string>;

  HintFiles() { fs::create_directory(folder_); }
  ~HintFiles() override { fs::remove_all(folder_); }

  HintAppender Pass(std::string_view batch, bool whole) const {
    HintAppender appender = *HintAppender::Open(folder_);
    EXPECT_TRUE(appender.BeginPass().ok() && appender.Append(batch, 0).ok());
    EXPECT_TRUE(!whole || appender.EndPass().ok());
    return appender;
  }
  Batches Stored() const {
    Batches batches;
    StoredHints(folder_).Read([&](std::string_view batch, int64_t) {
      batches.emplace_back(batch);
      return true;
    });
    return batches;
  }

  const fs::path folder_ = testing::TempDir() + "hints-" + std::to_string(getpid());
};

TEST_F(HintFiles, KeepTheLastWholePassUntilAnotherIs) {
  Pass("first", true);
  Pass("cut short", false);
  Pass("again", false);
  EXPECT_EQ(Stored(), (Batches{"first", "cut short", "again"}));
  Pass("whole", true);
  EXPECT_EQ(Stored(), (Batches{"cut short", "again", "whole"}));
  Pass("next", true);
  EXPECT_EQ(Stored(), Batches{"next"});
}

TEST_F(HintFiles, GoOnBehindTheLastSoundFrame) {
  ASSERT_TRUE(Pass("pass", true).Append("torn", 0).ok());
  fs::resize_file(folder_ / "USAGE", fs::file_size(folder_ / "USAGE") - 1);
  ASSERT_TRUE(HintAppender::Open(folder_)->Append("later", 0).ok());
  EXPECT_EQ(Stored(), (Batches{"pass", "later"}));
}

TEST_F(HintFiles, AreBoundedUnderHintsAndUnderCrashes) {
  const std::string big(1 << 20, 'R');
  HintAppender appender = Pass(big, true);
  for (int i = 0; i < 6; ++i) {
    EXPECT_EQ(appender.full(), false) << i;
    ASSERT_TRUE(appender.Append(big.substr(100), 0).ok());
  }
  EXPECT_TRUE(appender.full());
  for (int crash = 0; crash < 40; ++crash) Pass(big, false);
  EXPECT_LT(Stored().size(), 25U);
}

}  // namespace
}  // namespace holdfast
