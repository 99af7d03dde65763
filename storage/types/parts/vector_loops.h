// The inner loops of bitmaps and HyperLogLogs, in the best vector instructions that the processor
// has. They take any length and alignment. Any thread.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace holdfast {

uint64_t CountOnes(std::string_view bytes);
// How many of the first bytes are `byte`.
size_t CountLeading(std::string_view bytes, char byte);

enum class ByteOperation : uint8_t { kAnd, kOr, kXor, kFirstAlone, kNotFirst };
// Fills `out` from as many bytes of `a` and `b`. Each of them is `out` itself, or lies outside it.
void CombineBytes(ByteOperation operation, const char* a, const char* b, std::span<char> out);

// In a dense HyperLogLog, three bytes hold four registers, from the low bits up. The number of
// registers is a multiple of four, and their ranks are under kRankCount.

constexpr size_t kRankCount = 64;
// How many registers have each rank.
using RankHistogram = std::array<int, kRankCount>;

// Raises each register to at least the packed one.
void RaiseRegisters(const char* packed, std::span<uint8_t> registers);
void PackRegisters(std::span<const uint8_t> registers, char* packed);
RankHistogram CountRanks(std::span<const uint8_t> registers);

// A sparse HyperLogLog is runs of equal registers: 00xxxxxx and 01xxxxxx xxxxxxxx for zeros, and
// 1vvvvvxx for others. Lengths and ranks are stored less one.

// Where a run starts, in bytes and in registers.
struct RunPlace {
  size_t offset = 0;
  size_t first = 0;
};

// Passes some of the runs that end before the register `index`, which may be none of them. `from`
// is at least two bytes in.
RunPlace SkipRuns(std::string_view runs, RunPlace from, size_t index);

// For tests, with no other thread running: calls `run` with each instruction set that is both built
// and supported, and tells it the name.
void WithEachInstructionSet(const std::function<void(std::string_view)>& run);

}  // namespace holdfast
