// Redis's HyperLogLog strings, sparse and dense, byte for byte. One thread at a time.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "storage/types/parts/vector_loops.h"

namespace holdfast {

constexpr size_t kRegisterCount = 16384;
using Registers = std::array<uint8_t, kRegisterCount>;

// The number of distinct elements that the registers suggest.
int64_t EstimateCount(const Registers& registers);

// A string as a HyperLogLog. It refers to the string until its first change, which makes a copy.
class HyperLogLog {
 public:
  static constexpr size_t kHeaderSize = 16;

  // Bytes to write over some of the string's.
  struct Patch {
    size_t offset = 0;
    std::string bytes;
  };

  // An empty one.
  HyperLogLog();
  // Checks all of the bytes. The error is for the client.
  static Result<HyperLogLog> Parse(std::string_view bytes);

  std::string_view bytes() const { return copy_.empty() ? original_ : copy_; }
  bool dense() const;
  // Uses the estimate that Redis keeps in the header, unless that is marked as out of date.
  int64_t Count() const;
  // Raises each register to at least this one's.
  void MergeInto(Registers& registers) const;

  // Returns whether a register rose.
  bool Add(std::string_view element);
  // It may raise `registers` to its own too.
  void Merge(Registers& registers);
  void MakeDense();
  void ForgetCount();

  // For changing a dense string in place: what Add would do to the registers, and what ForgetCount
  // would do. Nothing stands for no change.
  std::optional<Patch> PatchToAdd(std::string_view element) const;
  std::optional<Patch> PatchToForgetCount() const;

 private:
  explicit HyperLogLog(std::string_view bytes) : original_(bytes) {}

  std::string_view body() const { return bytes().substr(kHeaderSize); }
  std::string& Writable();
  bool Apply(const std::optional<Patch>& patch);
  std::optional<Patch> PatchToRaise(size_t index, uint8_t rank) const;
  // Nothing if the sparse form cannot take the change. The search starts at `from`, and leaves it
  // where one for a later register may start.
  std::optional<bool> RaiseSparse(size_t index, uint8_t rank, RunPlace& from);
  void JoinRuns(size_t from);

  std::string_view original_;
  std::string copy_;
};

}  // namespace holdfast
