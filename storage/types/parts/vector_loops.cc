// Highway includes this file again for each instruction set. Each loop takes whole vectors, and
// leaves the rest to a plain loop, which does everything where there are no vectors.
#include "storage/types/parts/vector_loops.h"

#include <algorithm>
#include <bit>
#include <cstring>

// Each further set would add seconds to compiling, and most of these loops wait for memory.
#define HWY_WANT_AVX3_DL
#define HWY_DISABLED_TARGETS (~(HWY_BASELINE_TARGETS | HWY_AVX3_DL | HWY_AVX2 | HWY_NEON))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "storage/types/parts/vector_loops.cc"
#include <hwy/foreach_target.h>  // Before highway.h.
#include <hwy/highway.h>

#define HOLDFAST_HAS_VECTORS (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)

HWY_BEFORE_NAMESPACE();
namespace holdfast::HWY_NAMESPACE {
namespace {

HWY_INLINE uint64_t WordAt(const char* at) {
  uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return word;
}

#if HOLDFAST_HAS_VECTORS
namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kWidth = HWY_TARGET == HWY_AVX3_DL ? 64 : HWY_TARGET == HWY_AVX2 ? 32 : 16;
constexpr int32_t kQuadCount = kWidth / 4;
using ByteTag = hn::FixedTag<uint8_t, kWidth>;
using QuadTag = hn::Repartition<uint32_t, ByteTag>;
using SumTag = hn::Repartition<uint64_t, ByteTag>;
using Bytes = hn::Vec<ByteTag>;
using Quads = hn::Vec<QuadTag>;
using Sums = hn::Vec<SumTag>;
constexpr ByteTag kBytes;
constexpr QuadTag kQuads;
constexpr SumTag kSums;

HWY_INLINE Bytes Read(const void* at) { return hn::LoadU(kBytes, static_cast<const uint8_t*>(at)); }
HWY_INLINE void Write(Bytes bytes, void* at) {
  hn::StoreU(bytes, kBytes, static_cast<uint8_t*>(at));
}
HWY_INLINE Bytes Each(uint8_t byte) { return hn::Set(kBytes, byte); }
HWY_INLINE uint64_t Total(Sums sums) { return hn::GetLane(hn::SumOfLanes(kSums, sums)); }
HWY_INLINE Sums OnesIn(Bytes bytes) { return hn::SumsOf8(hn::PopulationCount(bytes)); }

// Adds each bit of `a` and `b` to that of `sum`, and returns the carries.
HWY_INLINE Bytes AddBits(Bytes& sum, Bytes a, Bytes b) {
  const Bytes odd = hn::Xor(a, b);
  const Bytes carries = hn::Or(hn::And(a, b), hn::And(odd, sum));
  sum = hn::Xor(sum, odd);
  return carries;
}

// Adds four vectors, and returns the carries that are worth four.
HWY_INLINE Bytes AddFour(Bytes& ones, Bytes& twos, const char* at) {
  const Bytes first = AddBits(ones, Read(at), Read(at + kWidth));
  const Bytes second = AddBits(ones, Read(at + 2 * kWidth), Read(at + 3 * kWidth));
  return AddBits(twos, first, second);
}

// Moves each group of four bytes by `kShift` bits, and keeps those in `mask`.
template <int kShift>
HWY_INLINE Quads Field(Quads quads, uint32_t mask) {
  if constexpr (kShift > 0) quads = hn::ShiftLeft<kShift>(quads);
  if constexpr (kShift < 0) quads = hn::ShiftRight<-kShift>(quads);
  return hn::And(quads, hn::Set(kQuads, mask));
}

HWY_INLINE Bytes CountIfEqual(Bytes counts, Bytes ranks, size_t rank) {
  const auto equal = hn::Eq(ranks, Each(static_cast<uint8_t>(rank)));
  return hn::Sub(counts, hn::VecFromMask(kBytes, equal));
}

// Whether each byte would start a two-byte run.
HWY_INLINE hn::Mask<ByteTag> LooksLong(Bytes bytes) {
  return hn::Eq(hn::And(bytes, Each(0xC0)), Each(0x40));
}
#endif

// Harley and Seal's method: it counts the bits of only one vector in eight.
uint64_t CountOnesLoop(const char* bytes, size_t size) {
  uint64_t count = 0;
  size_t at = 0;
#if HOLDFAST_HAS_VECTORS
  if (size >= 8 * kWidth) {
    Bytes ones = Each(0);
    Bytes twos = ones;
    Bytes fours = ones;
    Sums eights = hn::Zero(kSums);
    for (; at + 8 * kWidth <= size; at += 8 * kWidth) {
      const Bytes first = AddFour(ones, twos, bytes + at);
      const Bytes second = AddFour(ones, twos, bytes + at + 4 * kWidth);
      eights = hn::Add(eights, OnesIn(AddBits(fours, first, second)));
    }
    count = 8 * Total(eights) + 4 * Total(OnesIn(fours)) + 2 * Total(OnesIn(twos)) +
            Total(OnesIn(ones));
  }
#endif
  for (; at + 8 <= size; at += 8) count += hwy::PopCount(WordAt(bytes + at));
  for (; at < size; ++at) count += hwy::PopCount(uint64_t{static_cast<uint8_t>(bytes[at])});
  return count;
}

size_t CountLeadingLoop(const char* bytes, size_t size, char byte) {
  size_t at = 0;
#if HOLDFAST_HAS_VECTORS
  const Bytes same = Each(static_cast<uint8_t>(byte));
  for (; at + 4 * kWidth <= size; at += 4 * kWidth) {
    const char* in = bytes + at;
    const Bytes first = hn::Or(hn::Xor(Read(in), same), hn::Xor(Read(in + kWidth), same));
    const Bytes second =
        hn::Or(hn::Xor(Read(in + 2 * kWidth), same), hn::Xor(Read(in + 3 * kWidth), same));
    if (!hn::AllTrue(kBytes, hn::Eq(hn::Or(first, second), Each(0)))) break;
  }
#endif
  const uint64_t word = static_cast<uint8_t>(byte) * uint64_t{0x0101010101010101};
  for (; at + 8 <= size; at += 8) {
    if (const uint64_t odd = WordAt(bytes + at) ^ word) return at + std::countr_zero(odd) / 8;
  }
  while (at < size && bytes[at] == byte) ++at;
  return at;
}

template <ByteOperation kOperation>
HWY_INLINE uint64_t Combined(uint64_t a, uint64_t b) {
  if (kOperation == ByteOperation::kAnd) return a & b;
  if (kOperation == ByteOperation::kOr) return a | b;
  if (kOperation == ByteOperation::kXor) return a ^ b;
  return kOperation == ByteOperation::kFirstAlone ? a & ~b : ~a;
}

#if HOLDFAST_HAS_VECTORS
template <ByteOperation kOperation>
HWY_INLINE Bytes Combined(Bytes a, Bytes b) {
  if (kOperation == ByteOperation::kAnd) return hn::And(a, b);
  if (kOperation == ByteOperation::kOr) return hn::Or(a, b);
  if (kOperation == ByteOperation::kXor) return hn::Xor(a, b);
  return kOperation == ByteOperation::kFirstAlone ? hn::AndNot(b, a) : hn::Not(a);
}
#endif

template <ByteOperation kOperation>
void Combine(const char* a, const char* b, char* out, size_t size) {
  size_t at = 0;
#if HOLDFAST_HAS_VECTORS
  for (; at + kWidth <= size; at += kWidth) {
    Write(Combined<kOperation>(Read(a + at), Read(b + at)), out + at);
  }
#endif
  for (; at + 8 <= size; at += 8) {
    const uint64_t word = Combined<kOperation>(WordAt(a + at), WordAt(b + at));
    std::memcpy(out + at, &word, sizeof word);
  }
  for (; at < size; ++at) out[at] = static_cast<char>(Combined<kOperation>(a[at], b[at]));
}

void CombineBytesLoop(ByteOperation operation, const char* a, const char* b, char* out,
                      size_t size) {
  switch (operation) {
    case ByteOperation::kAnd:
      return Combine<ByteOperation::kAnd>(a, b, out, size);
    case ByteOperation::kOr:
      return Combine<ByteOperation::kOr>(a, b, out, size);
    case ByteOperation::kXor:
      return Combine<ByteOperation::kXor>(a, b, out, size);
    case ByteOperation::kFirstAlone:
      return Combine<ByteOperation::kFirstAlone>(a, b, out, size);
    case ByteOperation::kNotFirst:
      return Combine<ByteOperation::kNotFirst>(a, b, out, size);
  }
}

// Bytes move only within 16, so each 16 first get their own 12 packed bytes. A vector of registers
// needs three quarters of a vector of those, but a whole one is read.
void RaiseRegistersLoop(const char* packed, uint8_t* registers, size_t count) {
  size_t at = 0;
#if HOLDFAST_HAS_VECTORS
  static constexpr int32_t kTwelves[] = {0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
  alignas(16) static constexpr uint8_t kThrees[] = {0, 1, 2, 2, 3, 4,  5,  5,
                                                    6, 7, 8, 8, 9, 10, 11, 11};
  const auto twelves = hn::SetTableIndices(kQuads, kTwelves);
  const Bytes threes = hn::LoadDup128(kBytes, kThrees);
  for (; at + 2 * kWidth <= count; at += kWidth, packed += kWidth / 4 * 3) {
    const Quads spread = hn::TableLookupLanes(hn::BitCast(kQuads, Read(packed)), twelves);
    const Quads in = hn::BitCast(kQuads, hn::TableLookupBytes(hn::BitCast(kBytes, spread), threes));
    const Quads ranks = hn::Or(hn::Or(Field<0>(in, 0x3F), Field<2>(in, 0x3F00)),
                               hn::Or(Field<4>(in, 0x3F0000), Field<6>(in, 0x3F000000)));
    Write(hn::Max(hn::BitCast(kBytes, ranks), Read(registers + at)), registers + at);
  }
#endif
  for (; at < count; at += 4, packed += 3) {
    const auto* in = reinterpret_cast<const uint8_t*>(packed);
    unsigned four = in[0] | in[1] << 8 | in[2] << 16;
    for (size_t i = at; i < at + 4; ++i, four >>= 6) {
      registers[i] = std::max<uint8_t>(registers[i], four & 0x3F);
    }
  }
}

// The reverse. The last quarter of each vector that it writes is overwritten by the next.
void PackRegistersLoop(const uint8_t* registers, size_t count, char* packed) {
  size_t at = 0;
#if HOLDFAST_HAS_VECTORS
  static constexpr int32_t kTwelves[16] = {
      0, 1, 2, 4 % kQuadCount, 5, 6, 8 % kQuadCount, 9 % kQuadCount, 10, 12, 13, 14};
  alignas(16) static constexpr uint8_t kThrees[16] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
  const auto twelves = hn::SetTableIndices(kQuads, kTwelves);
  const Bytes threes = hn::LoadDup128(kBytes, kThrees);
  for (; at + 2 * kWidth <= count; at += kWidth, packed += kWidth / 4 * 3) {
    const Quads in = hn::BitCast(kQuads, Read(registers + at));
    const Quads fours = hn::Or(hn::Or(Field<0>(in, 0x3F), Field<-2>(in, 0xFC0)),
                               hn::Or(Field<-4>(in, 0x3F000), Field<-6>(in, 0xFC0000)));
    const Bytes joined = hn::TableLookupBytes(hn::BitCast(kBytes, fours), threes);
    Write(hn::BitCast(kBytes, hn::TableLookupLanes(hn::BitCast(kQuads, joined), twelves)), packed);
  }
#endif
  for (; at < count; at += 4, packed += 3) {
    const uint8_t* in = registers + at;
    const unsigned four = in[0] | in[1] << 6 | in[2] << 12 | in[3] << 18;
    for (int i = 0; i < 3; ++i) packed[i] = static_cast<char>(four >> 8 * i);
  }
}

// High ranks are rare, so a few passes of four ranks each account for a whole stretch.
void CountRanksLoop(const uint8_t* registers, size_t count, int* histogram) {
  size_t at = 0;
#if HOLDFAST_HAS_VECTORS
  constexpr size_t kStretch = 128 * kWidth;  // A lane's count fits a byte.
  while (at + kWidth <= count) {
    const size_t end = at + std::min(kStretch, (count - at) / kWidth * kWidth);
    size_t left = end - at;
    for (size_t rank = 0; left != 0 && rank < kRankCount; rank += 4) {
      Bytes counts[] = {Each(0), Each(0), Each(0), Each(0)};
      for (size_t i = at; i < end; i += kWidth) {
        const Bytes ranks = Read(registers + i);
        counts[0] = CountIfEqual(counts[0], ranks, rank);
        counts[1] = CountIfEqual(counts[1], ranks, rank + 1);
        counts[2] = CountIfEqual(counts[2], ranks, rank + 2);
        counts[3] = CountIfEqual(counts[3], ranks, rank + 3);
      }
      for (size_t i = 0; i < 4; ++i) {
        const uint64_t found = Total(hn::SumsOf8(counts[i]));
        histogram[rank + i] += static_cast<int>(found);
        left -= found;
      }
    }
    at = end;
  }
#endif
  for (; at < count; ++at) ++histogram[registers[at]];
}

// A byte that does not look like the start of a two-byte run ends a run. So the two bytes before
// any byte tell whether it starts one, unless three in a row look so, which neither Redis nor
// Holdfast writes.
RunPlace SkipRunsLoop([[maybe_unused]] const char* runs, [[maybe_unused]] size_t size,
                      RunPlace place, [[maybe_unused]] size_t index) {
#if HOLDFAST_HAS_VECTORS
  for (; place.offset + kWidth < size; place.offset += kWidth) {
    const char* at = runs + place.offset;
    const Bytes bytes = Read(at);
    const auto is_long = LooksLong(bytes);
    const auto one_back = LooksLong(Read(at - 1));
    const auto two_back = LooksLong(Read(at - 2));
    if (!hn::AllFalse(kBytes, hn::And(is_long, hn::And(one_back, two_back)))) break;
    const auto starts = hn::Not(hn::AndNot(two_back, one_back));
    const Bytes of_short =
        hn::IfThenElse(hn::TestBit(bytes, Each(0x80)), hn::And(bytes, Each(3)), bytes);
    const Bytes low = hn::IfThenElseZero(starts, hn::IfThenElse(is_long, Read(at + 1), of_short));
    const Bytes high = hn::IfThenElseZero(hn::And(starts, is_long), hn::And(bytes, Each(0x3F)));
    const size_t length = Total(hn::Add(hn::SumsOf8(low), hn::ShiftLeft<8>(hn::SumsOf8(high)))) +
                          hn::CountTrue(kBytes, starts);
    if (place.first + length > index) break;
    place.first += length;
  }
  const bool inside_run =
      (runs[place.offset - 1] & 0xC0) == 0x40 && (runs[place.offset - 2] & 0xC0) != 0x40;
  if (inside_run) ++place.offset;
#endif
  return place;
}

}  // namespace
}  // namespace holdfast::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace holdfast {

static_assert(std::endian::native == std::endian::little);

HWY_EXPORT(CountOnesLoop);
HWY_EXPORT(CountLeadingLoop);
HWY_EXPORT(CombineBytesLoop);
HWY_EXPORT(RaiseRegistersLoop);
HWY_EXPORT(PackRegistersLoop);
HWY_EXPORT(CountRanksLoop);
HWY_EXPORT(SkipRunsLoop);

uint64_t CountOnes(std::string_view bytes) {
  return HWY_DYNAMIC_DISPATCH(CountOnesLoop)(bytes.data(), bytes.size());
}

size_t CountLeading(std::string_view bytes, char byte) {
  return HWY_DYNAMIC_DISPATCH(CountLeadingLoop)(bytes.data(), bytes.size(), byte);
}

void CombineBytes(ByteOperation operation, const char* a, const char* b, std::span<char> out) {
  HWY_DYNAMIC_DISPATCH(CombineBytesLoop)(operation, a, b, out.data(), out.size());
}

void RaiseRegisters(const char* packed, std::span<uint8_t> registers) {
  HWY_DYNAMIC_DISPATCH(RaiseRegistersLoop)(packed, registers.data(), registers.size());
}

void PackRegisters(std::span<const uint8_t> registers, char* packed) {
  HWY_DYNAMIC_DISPATCH(PackRegistersLoop)(registers.data(), registers.size(), packed);
}

RankHistogram CountRanks(std::span<const uint8_t> registers) {
  RankHistogram histogram = {};
  HWY_DYNAMIC_DISPATCH(CountRanksLoop)(registers.data(), registers.size(), histogram.data());
  return histogram;
}

RunPlace SkipRuns(std::string_view runs, RunPlace from, size_t index) {
  return HWY_DYNAMIC_DISPATCH(SkipRunsLoop)(runs.data(), runs.size(), from, index);
}

void WithEachInstructionSet(const std::function<void(std::string_view)>& run) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    run(hwy::TargetName(target));
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace holdfast
#endif
