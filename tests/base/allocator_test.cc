#include "base/allocator.h"

#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/prctl.h>

#include <algorithm>
#include <list>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "base/allocation.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kBytes = uint64_t{64} << 20;

class Allocator : public testing::Test {
 protected:
  void SetUp() override {
    if (AllocatorName() == "sanitizer") GTEST_SKIP() << "a sanitizer keeps what is freed";
    prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
    ReleaseFreePages();
    before_ = ResidentBytes();
  }

  uint64_t Growth() const { return std::max(ResidentBytes(), before_) - before_; }

 private:
  uint64_t before_ = 0;
};

// kBytes in blocks of `size`, each with its own text.
std::vector<std::string> Blocks(size_t size) {
  std::vector<std::string> blocks;
  blocks.reserve(kBytes / size);
  while (blocks.size() < kBytes / size) {
    blocks.emplace_back(size - 1, static_cast<char>('a' + blocks.size() % 26));
  }
  return blocks;
}

TEST_F(Allocator, SizeClassesAreTheOnesThatItHandsOut) {
  for (size_t size = 9; size <= kHugeBlockBytes; size += 1 + size / 50) {
    const auto block = std::make_unique_for_overwrite<char[]>(size);
    ASSERT_EQ(malloc_usable_size(block.get()), SizeClass(size)) << size;
  }
}

TEST_F(Allocator, BlocksTakeWhatIsCounted) {
  for (const size_t size : {size_t{1000}, kLargestSlabBlockBytes, size_t{16} << 10, kBytes / 7}) {
    ReleaseFreePages();
    const std::vector<std::string> blocks = Blocks(size);
    const size_t counted = blocks.size() * (AllocatedSize(size) + sizeof(std::string));
    EXPECT_NEAR(Growth(), counted, kBytes / 20.0) << size;
  }
}

TEST_F(Allocator, AHugeBlockGoesBackWhenItIsFreed) {
  {
    const std::vector<std::string> blocks = Blocks(kHugeBlockBytes);
    EXPECT_GT(Growth(), kBytes / 2);
  }
  EXPECT_LT(Growth(), kHugeBlockBytes / 2);
}

TEST_F(Allocator, WhatABurstLeftGoesBackWhileItsThreadIsIdle) {
  const auto burst_and_rest = [&] {
    ConfigureAllocator();
    const std::string small = std::move(Blocks(1000)[26]);
    const std::string large = std::move(Blocks(100'000)[26]);
    const auto deadline = std::chrono::steady_clock::now() + 20s;
    while (Growth() > kBytes / 8 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(50ms);
    }
    const bool intact = (small + large).find_first_not_of('a') == std::string::npos;
    std::_Exit(Growth() <= kBytes / 8 && intact ? 0 : 1);
  };
  // In a child, so that the other tests see only what they give back themselves.
  EXPECT_EXIT(burst_and_rest(), testing::ExitedWithCode(0), "");
}

TEST_F(Allocator, FreePagesGoBackAtOnceOnRequestOrWhileReleaseIsPrompt) {
  std::jthread([] { Blocks(65'000); }).join();
  ReleaseFreePages();
  EXPECT_LT(Growth(), kBytes / 8);

  SetPromptRelease(true);
  Blocks(65'000);
  EXPECT_LT(Growth(), kBytes / 8);
  SetPromptRelease(false);
}

TEST_F(Allocator, SurplusStaysSaneWhileAnotherThreadAllocatesAndTakesStatistics) {
  const std::jthread grower([](const std::stop_token& stop) {
    std::list<std::string> blocks;
    while (!stop.stop_requested()) {
      if (blocks.size() > 1000) blocks.clear();
      for (size_t size = 16; size <= kLargestSlabBlockBytes; size = SizeClass(size + 1)) {
        blocks.emplace_back(size - 1, 'a');
      }
      SurplusBytes();
    }
  });
  const auto end = std::chrono::steady_clock::now() + 500ms;
  while (std::chrono::steady_clock::now() < end) ASSERT_LT(SurplusBytes(), uint64_t{1} << 40);
}

TEST_F(Allocator, OnePassPacksAnotherThreadsSurvivorsWithoutTakingMoreMemory) {
  std::vector<std::string> blocks;
  std::jthread([&] {
    blocks = Blocks(320);
    std::shuffle(blocks.begin(), blocks.end(), std::mt19937(1));
    blocks.resize(blocks.size() * 3 / 4);
  }).join();
  const auto digest = [&] {
    size_t sum = 0;
    for (const std::string& block : blocks) sum = sum * 31 + std::hash<std::string>()(block);
    return sum;
  };
  const size_t contents = digest();
  ReleaseFreePages();
  const uint64_t scattered = Growth();
  EXPECT_NEAR(SurplusBytes(), kBytes / 4.0, kBytes / 64.0);
  {
    const SurplusPages surplus;
    const Repacking pages(surplus);
    const auto moves = [&](const std::string& block) { return pages.Has(block.data()); };
    EXPECT_LT(std::ranges::count_if(blocks, moves), blocks.size() / 3);
    for (size_t i = 0; i < blocks.size(); ++i) {
      pages.VacateContents(blocks[i]);
      if (i % 10'000 != 0) continue;
      ASSERT_LT(Growth(), scattered + kBytes / 32);
    }
  }
  ReleaseFreePages();
  EXPECT_LT(Growth(), scattered - kBytes * 7 / 32);
  EXPECT_LT(SurplusBytes(), kBytes / 64);
  EXPECT_EQ(digest(), contents);
}

}  // namespace
}  // namespace holdfast
