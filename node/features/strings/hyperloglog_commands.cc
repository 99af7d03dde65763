#include <vector>

#include "node/command/call.h"
#include "storage/types/hyperloglog.h"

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
    std::vector<size_t> changed;
    for (size_t at = 0; at < bytes.size(); at += kBlock) {
      if (old.substr(at, kBlock) != bytes.substr(at, kBlock)) changed.push_back(at);
    }
    for (const size_t at : changed) call.PatchString(1, at, bytes.substr(at, kBlock));
  }
  call.Notify(kStringEvents, "pfadd", 1);
}

Status PfAdd(Call& call) {
  TRY(const Entry* entry, call.FindString(1));
  TRY(HyperLogLog sketch, ParseOrEmpty(entry));
  bool changed = entry == nullptr;
  for (const std::string_view element : call.ArgsFrom(2)) changed |= sketch.Add(element);
  if (changed) {
    sketch.ForgetCount();
    Save(call, entry, sketch.bytes());
  }
  return call.ReplyInteger(changed);
}

Status PfCount(Call& call) {
  Registers registers = {};
  for (size_t at = 1; at < call.ArgCount(); ++at) {
    TRY(const Entry* entry, call.FindString(at));
    TRY(const HyperLogLog sketch, ParseOrEmpty(entry));
    if (call.ArgCount() == 2) return call.ReplyInteger(sketch.Count());
    sketch.MergeInto(registers);
  }
  return call.ReplyInteger(EstimateCount(registers));
}

Status PfMerge(Call& call) {
  TRY(const Entry* entry, call.FindString(1));
  TRY(HyperLogLog merged, ParseOrEmpty(entry));
  Registers registers = {};
  for (size_t at = 2; at < call.ArgCount(); ++at) {
    TRY(const Entry* source, call.FindString(at));
    TRY(const HyperLogLog sketch, ParseOrEmpty(source));
    if (sketch.dense()) merged.MakeDense();
    sketch.MergeInto(registers);
  }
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
