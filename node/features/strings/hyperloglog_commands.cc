#include <vector>

#include "node/command/call.h"
#include "storage/types/hyperloglog.h"
#include "storage/types/long_string.h"
#include "storage/types/parts/items.h"

namespace holdfast {
namespace {

Result<HyperLogLog> ParseOrEmpty(const Entry* entry) {
  if (entry == nullptr) return HyperLogLog();
  return HyperLogLog::Parse(entry->string());
}

// Logs only the blocks that changed, where the size stays the same.
void Save(Call& call, const Entry* entry, std::string_view bytes) {
  constexpr size_t kBlock = 64;
  if (entry == nullptr || entry->string().size() != bytes.size()) {
    call.SetString(1, bytes, kKeepExpiry);
  } else {
    const std::string_view old = entry->string();
    std::vector<IndexRange> changed;
    for (size_t at = old == bytes ? bytes.size() : 0; at < bytes.size(); at += kBlock) {
      if (old.substr(at, kBlock) == bytes.substr(at, kBlock)) continue;
      if (changed.empty() || changed.back().end() != at) changed.push_back({at, 0});
      changed.back().count += kBlock;
    }
    for (const auto [at, count] : changed) call.PatchString(1, at, bytes.substr(at, count));
  }
  call.Notify(kStringEvents, "pfadd", 1);
}

// Changes a dense string where it is. Its entry stays, but a patch may move its bytes.
Status AddInPlace(Call& call, const Entry& entry) {
  const auto sketch = [&] { return *HyperLogLog::Parse(entry.string()); };
  const auto apply = [&](const std::optional<HyperLogLog::Patch>& patch) {
    if (patch) call.PatchString(1, patch->offset, patch->bytes);
    return patch.has_value();
  };
  bool changed = false;
  for (const std::string_view element : call.ArgsFrom(2)) {
    changed |= apply(sketch().PatchToAdd(element));
  }
  if (changed) {
    apply(sketch().PatchToForgetCount());
    call.Notify(kStringEvents, "pfadd", 1);
  }
  return call.ReplyInteger(changed);
}

Status PfAdd(Call& call) {
  // The patches for more arguments than this may cost more than a copy of the string.
  constexpr size_t kMostInPlace = 32;
  TRY(const Entry* entry, call.FindString(1));
  TRY(HyperLogLog sketch, ParseOrEmpty(entry));
  if (sketch.dense() && call.ArgCount() <= kMostInPlace) return AddInPlace(call, *entry);
  bool changed = entry == nullptr;
  for (const std::string_view element : call.ArgsFrom(2)) changed |= sketch.Add(element);
  if (changed) {
    sketch.ForgetCount();
    Save(call, entry, sketch.bytes());
  }
  return call.ReplyInteger(changed);
}

// Redis saves the estimate in the string, which here would make a read wait for the log. A dense
// string is long, and so has a place for it in memory.
Result<int64_t> CountOne(const Entry* entry) {
  const auto* held = entry != nullptr ? static_cast<const LongString*>(entry->object()) : nullptr;
  if (held != nullptr && held->estimate()) return *held->estimate();
  TRY(const HyperLogLog sketch, ParseOrEmpty(entry));
  const int64_t count = sketch.Count();
  if (held != nullptr) held->estimate() = count;
  return count;
}

// Raises the registers to those of the keys from position `first` on. Returns whether any is dense.
Result<bool> MergeKeys(Call& call, size_t first, Registers& registers) {
  bool any_dense = false;
  for (size_t at = first; at < call.ArgCount(); ++at) {
    TRY(const Entry* entry, call.FindString(at));
    TRY(const HyperLogLog sketch, ParseOrEmpty(entry));
    any_dense |= sketch.dense();
    sketch.MergeInto(registers);
  }
  return any_dense;
}

Status PfCount(Call& call) {
  if (call.ArgCount() == 2) {
    TRY(const Entry* entry, call.FindString(1));
    TRY(const int64_t count, CountOne(entry));
    return call.ReplyInteger(count);
  }
  Registers registers = {};
  TRY([[maybe_unused]] const bool any_dense, MergeKeys(call, 1, registers));
  return call.ReplyInteger(EstimateCount(registers));
}

Status PfMerge(Call& call) {
  TRY(const Entry* entry, call.FindString(1));
  TRY(HyperLogLog merged, ParseOrEmpty(entry));
  Registers registers = {};
  TRY(const bool any_dense, MergeKeys(call, 2, registers));
  if (any_dense) merged.MakeDense();
  merged.Merge(registers);
  Save(call, entry, merged.bytes());
  return call.ReplyOk();
}

constexpr Command kCommands[] = {
    {.name = "pfadd",
     .run = PfAdd,
     .arity = -2,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kHyperLogLog,
     .keys = OneKey(),
     .first_key = KeyAccess::kInserts,
     .syntax = "key [element ...]",
     .summary = "Adds elements to a HyperLogLog.",
     .differs =
         "A sparse HyperLogLog turns dense at 3000 bytes, whatever hll-sparse-max-bytes says."},
    {.name = "pfcount",
     .run = PfCount,
     .arity = -2,
     .flags = kReadOnly | kMayReplicate,
     .family = Family::kHyperLogLog,
     .keys = KeyRange(1, -1),
     .first_key = KeyAccess::kReadsAndCaches,
     .other_keys = KeyAccess::kReadsAndCaches,
     .syntax = "key [key ...]",
     .summary = "Estimates how many distinct elements the HyperLogLogs have seen together.",
     .differs = "It never writes, so it does not save the estimate in the string."},
    {.name = "pfmerge",
     .run = PfMerge,
     .arity = -2,
     .flags = kWrite | kGrows,
     .family = Family::kHyperLogLog,
     .keys = KeyRange(1, -1),
     .first_key = KeyAccess::kReadsAndInserts,
     .other_keys = KeyAccess::kReads,
     .syntax = "destination [source ...]",
     .summary = "Adds to one HyperLogLog what others have seen."},
};

}  // namespace

std::span<const Command> HyperloglogCommands() { return kCommands; }

}  // namespace holdfast
