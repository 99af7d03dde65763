// Each loop against a plain one. Inputs end where their allocations do, for AddressSanitizer.
#include "storage/types/parts/vector_loops.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "base/random.h"
#include "storage/types/bitmap.h"

namespace holdfast {
namespace {

using Buffer = std::vector<char>;

Buffer Draw(Random& random, size_t size) {
  Buffer bytes(size);
  for (char& byte : bytes) byte = static_cast<char>(random.Next());
  return bytes;
}

// Calls `check(random, start, size)` for each alignment and size, until one fails.
template <typename Check>
void ForEachShape(size_t longest, size_t step, Check check) {
  WithEachInstructionSet([&](std::string_view name) {
    Random random(1);
    for (size_t size = 0; size <= longest; size += step) {
      for (size_t start = 0; start < 32 && !testing::Test::HasFailure(); ++start) {
        check(random, start, size);
        EXPECT_FALSE(testing::Test::HasFailure()) << name << ", " << size << " from " << start;
      }
    }
  });
}

TEST(VectorLoops, CountOnes) {
  ForEachShape(550, 1, [](Random& random, size_t start, size_t size) {
    const Buffer bytes = start == 0 ? Buffer(size, '\xFF') : Draw(random, start + size);
    uint64_t ones = 0;
    for (size_t i = start; i < bytes.size(); ++i) ones += std::popcount<uint8_t>(bytes[i]);
    EXPECT_EQ(CountOnes({bytes.data() + start, size}), ones);
  });
}

TEST(VectorLoops, CountLeadingBytes) {
  ForEachShape(300, 1, [](Random& random, size_t start, size_t size) {
    const char byte = random.Below(2) == 0 ? '\0' : '\xFF';
    Buffer bytes(start + size, byte);
    EXPECT_EQ(CountLeading({bytes.data() + start, size}, byte), size);
    for (size_t at = size; at > 0;) {
      at -= 1 + random.Below(std::min<size_t>(at, 16));
      bytes[start + at] = static_cast<char>(byte ^ 1 << random.Below(8));
      EXPECT_EQ(CountLeading({bytes.data() + start, size}, byte), at);
    }
  });
}

TEST(VectorLoops, CombineBytesBesideAndInPlace) {
  ForEachShape(80, 1, [](Random& random, size_t start, size_t size) {
    const Buffer a = Draw(random, start + size);
    const Buffer b = Draw(random, size);
    for (int operation = 0; operation < 5; ++operation) {
      Buffer expected = a;
      for (size_t i = 0; i < size; ++i) {
        const char x = a[start + i];
        const int results[] = {x & b[i], x | b[i], x ^ b[i], x & ~b[i], ~x};
        expected[start + i] = static_cast<char>(results[operation]);
      }
      Buffer out = a;
      const char* first = (random.Below(2) == 0 ? a.data() : out.data()) + start;
      CombineBytes(ByteOperation(operation), first, b.data(), {out.data() + start, size});
      EXPECT_EQ(out, expected);
    }
  });
}

TEST(VectorLoops, UnpackAndPackRegisters) {
  ForEachShape(200, 4, [](Random& random, size_t start, size_t size) {
    const Buffer packed = Draw(random, start + size / 4 * 3);
    std::vector<uint8_t> ranks(size);
    for (size_t bit = 0; bit < size * 6; ++bit) {
      ranks[bit / 6] |= (packed[start + bit / 8] >> bit % 8 & 1) << bit % 6;
    }
    Buffer repacked = packed;
    std::fill_n(repacked.data() + start, size / 4 * 3, 'x');
    PackRegisters(ranks, repacked.data() + start);
    EXPECT_EQ(repacked, packed);

    std::vector<uint8_t> registers(start + size);
    for (uint8_t& rank : registers) rank = random.Below(kRankCount);
    std::vector<uint8_t> raised = registers;
    for (size_t i = 0; i < size; ++i) raised[start + i] = std::max(raised[start + i], ranks[i]);
    RaiseRegisters(packed.data() + start, std::span(registers).subspan(start));
    EXPECT_EQ(registers, raised);
  });
}

TEST(VectorLoops, CountRanks) {
  const auto check = [](Random& random, size_t start, size_t size) {
    std::vector<uint8_t> registers(start + size);
    RankHistogram expected = {};
    for (size_t i = start; i < registers.size(); ++i) {
      ++expected[registers[i] = random.Below(2 * start + 2) * (start != 0)];
    }
    EXPECT_EQ(CountRanks(std::span(registers).subspan(start)), expected);
  };
  ForEachShape(100, 1, check);
  ForEachShape(16384, 16384, check);
}

TEST(VectorLoops, SkipOnlyWholeRunsBeforeTheRegister) {
  ForEachShape(200, 1, [](Random& random, size_t start, size_t size) {
    Buffer runs = Draw(random, 2 + start + size);
    std::fill_n(runs.begin(), 2 + start, '\0');
    std::vector<RunPlace> places = {{2 + start, 7}};
    for (RunPlace at = places[0]; at.offset < runs.size(); places.push_back(at)) {
      const auto byte = static_cast<uint8_t>(runs[at.offset++]);
      if (byte >> 6 == 1 && at.offset == runs.size()) break;
      at.first += 1 + (byte >> 6 == 1 ? (byte & 63) << 8 | static_cast<uint8_t>(runs[at.offset++])
                       : byte >= 128  ? byte & 3
                                      : byte);
    }
    const size_t from = random.Below(std::min<size_t>(places.size(), 8));
    const size_t index = places[from].first + random.Below(2 * places.back().first);
    const RunPlace to = SkipRuns({runs.data(), runs.size()}, places[from], index);
    const auto found = std::ranges::find(places, to.offset, &RunPlace::offset);
    ASSERT_NE(found, places.end());
    EXPECT_EQ(to.first, found->first);
    EXPECT_TRUE(places[from].first <= to.first && to.first <= index);
  });
}

TEST(Bitmap, CountsAndFindsInEveryRangeOfBits) {
  const std::string bytes = "\x01" + std::string(10, '\0') + "\xA5" + std::string(10, '\xFF') + "~";
  for (uint64_t first = 0; first < bytes.size() * 8; ++first) {
    uint64_t count = 0;
    std::optional<uint64_t> found[2];
    for (uint64_t last = first; last < bytes.size() * 8; ++last) {
      const uint64_t bit = ReadBits(bytes, last, 1);
      count += bit;
      if (!found[bit]) found[bit] = last;
      ASSERT_EQ(CountBits(bytes, first, last), count);
      ASSERT_EQ(FindBit(bytes, false, first, last), found[0]);
      ASSERT_EQ(FindBit(bytes, true, first, last), found[1]);
    }
  }
}

TEST(Bitmap, CombinesAnyStretchOfUnequalSources) {
  Random random(2);
  for (int round = 0; round < 2000; ++round) {
    const int operation = round % 8;
    const bool single = BitOperation(operation) == BitOperation::kNot;
    std::vector<Buffer> buffers(single ? 1 : 2 + random.Below(3));
    std::vector<std::string_view> sources;
    for (Buffer& buffer : buffers) {
      buffer = Draw(random, random.Below(3) == 0 ? 0 : random.Below(100));
      sources.emplace_back(buffer.data(), buffer.size());
    }
    const size_t size = std::ranges::max(sources, {}, &std::string_view::size).size();
    if (size == 0) continue;
    const size_t offset = random.Below(size);
    std::string out(1 + random.Below(size - offset), 'x');
    CombineBits(BitOperation(operation), sources, offset, out);
    for (size_t bit = 0; bit < out.size() * 8; ++bit) {
      size_t set = 0;
      for (const std::string_view source : sources) set += ReadBits(source, offset * 8 + bit, 1);
      const bool first = ReadBits(sources[0], offset * 8 + bit, 1) != 0;
      const bool expected[] = {
          set == sources.size(), set != 0,           set % 2 == 1,     !first,
          first && set == 1,     !first && set != 0, first && set > 1, set == 1};
      ASSERT_EQ(ReadBits(out, bit, 1) != 0, expected[operation]) << "round " << round;
    }
  }
}

}  // namespace
}  // namespace holdfast
