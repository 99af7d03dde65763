#include "storage/keyspace/block_pool.h"

#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <vector>

#include "base/random.h"
#include "storage/keyspace/entry.h"

namespace holdfast {
namespace {

struct Held {
  BlockPool::Block block;
  size_t size;
  char fill;

  bool IsIntact() const {
    return std::string_view(static_cast<char*>(block.address), size) == std::string(size, fill);
  }
};

Held Take(BlockPool& pool, size_t size, char fill) {
  const BlockPool::Block block = pool.Allocate(size);
  std::memset(block.address, fill, size);
  return {block, size, fill};
}

void FreeAny(std::vector<Held>& held, Random& random) {
  std::swap(held[random.Below(held.size())], held.back());
  ASSERT_TRUE(held.back().IsIntact());
  BlockPool::Free(held.back().block);
  held.pop_back();
}

TEST(BlockPool, BlocksOfAllSizesKeepTheirBytesWhileOthersComeAndGo) {
  BlockPool pool;
  Random random(1);
  std::vector<Held> held;
  for (int step = 0; step < 300'000; ++step) {
    if (!held.empty() && random.Below(10) < (step % 100'000 < 50'000 ? 2U : 7U)) {
      FreeAny(held, random);
    } else {
      held.push_back(Take(pool, 1 + random.Below(BlockPool::kMaxBytes), static_cast<char>(step)));
      ASSERT_EQ(&BlockPool::OwnerOf(held.back().block), &pool);
    }
  }
  while (!held.empty()) FreeAny(held, random);
}

TEST(BlockPool, OnePassOfMovesLeavesHardlyAnySurplus) {
  constexpr size_t kSize = 84;
  constexpr size_t kBlocks = 100'000;
  BlockPool pool;
  Random random(1);
  std::vector<Held> held;
  while (held.size() < kBlocks) held.push_back(Take(pool, kSize, 'x'));
  EXPECT_EQ(pool.SurplusBytes(), 0U);
  for (const Held& each : held) ASSERT_FALSE(BlockPool::ShouldMove(each.block));

  while (held.size() > kBlocks / 5) FreeAny(held, random);
  EXPECT_GT(pool.SurplusBytes(), kBlocks * kSize * 3 / 4);
  for (Held& each : held) {
    if (BlockPool::ShouldMove(each.block)) {
      BlockPool::Free(std::exchange(each, Take(pool, kSize, 'y')).block);
    }
  }
  EXPECT_LT(pool.SurplusBytes(), held.size() * kSize / 32);
  while (!held.empty()) FreeAny(held, random);
}

TEST(Entry, KeepsKeyValueAndExpiryAtEverySizeAroundThoseThatFitThePool) {
  BlockPool pool;
  for (const size_t key_size : {0, 1, 14, 63, 64, 70'000}) {
    for (const size_t value_size : {0, 1, 64, 255, 256, 8192}) {
      SCOPED_TRACE(testing::Message() << key_size << " " << value_size);
      const std::string key(key_size, 'k');
      const std::string value(value_size, 'v');
      Entry* entry = Entry::MakeString(key, value, kNever, &pool);
      entry->set_usage(0xffffff);
      for (const int64_t expiry : {kNever, int64_t{5}, int64_t{7}, kNever}) {
        entry = entry->WithExpiry(expiry);
        EXPECT_EQ(entry->key(), key);
        EXPECT_EQ(entry->string(), value);
        EXPECT_EQ(entry->expiry(), expiry);
        EXPECT_EQ(entry->usage(), 0xffffffU);
      }
      if (key_size < 64 && value_size < 256) {
        EXPECT_LT(entry->MemoryUsage(), sizeof(Entry) + key_size + value_size + 8);
      }
      Entry::Destroy(entry);
    }
  }
}

}  // namespace
}  // namespace holdfast
