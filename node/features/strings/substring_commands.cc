// Commands on part of a string.

#include "node/command/call.h"
#include "node/features/strings/string_bounds.h"

namespace holdfast {
namespace {

Status Append(Call& call) {
  TRY(const Entry* entry, call.FindString(1));
  const size_t size = StringOrEmpty(entry).size();
  const std::string_view suffix = call.Arg(2);
  TRY(CheckStringSize(call, size + suffix.size()));
  if (entry == nullptr) {
    call.SetString(1, suffix);
  } else {
    call.PatchString(1, size, suffix);
  }
  call.Notify(kStringEvents, "append", 1);
  return call.ReplyInteger(size + suffix.size());
}

Status SetRange(Call& call) {
  TRY(const int64_t offset, call.Integer(2));
  if (offset < 0) return Error("ERR offset is out of range");
  TRY(const Entry* entry, call.FindString(1));
  const uint64_t size = StringOrEmpty(entry).size();
  const std::string_view bytes = call.Arg(3);
  if (bytes.empty()) return call.ReplyInteger(size);
  const uint64_t end = static_cast<uint64_t>(offset) + bytes.size();
  TRY(CheckStringSize(call, end));
  call.PatchString(1, static_cast<size_t>(offset), bytes);
  call.Notify(kStringEvents, "setrange", 1);
  return call.ReplyInteger(std::max(size, end));
}

Status GetRange(Call& call) {
  InclusiveRange given;
  TRY(given.first, call.Integer(2));
  TRY(given.last, call.Integer(3));
  TRY(const Entry* entry, call.FindString(1));
  const std::string_view value = StringOrEmpty(entry);
  const InclusiveRange range = given.Within(std::ssize(value));
  if (given.ReversedFromEnd() || range.empty()) return call.ReplyBulk("");
  return call.ReplyBulk(value.substr(range.first, range.last - range.first + 1));
}

constexpr Command kCommands[] = {
    {.name = "append",
     .run = Append,
     .arity = 3,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .first_key = KeyAccess::kInserts,
     .syntax = "key value",
     .summary = "Adds bytes to the end of a string."},
    {.name = "setrange",
     .run = SetRange,
     .arity = 4,
     .flags = kWrite | kGrows,
     .family = Family::kString,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key offset value",
     .summary = "Overwrites part of a string, padding it with zero bytes if it is too short."},
    {.name = "getrange",
     .run = GetRange,
     .arity = 4,
     .flags = kReadOnly,
     .family = Family::kString,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key start end",
     .summary = "Returns part of a string."},
    {.name = "substr",
     .run = GetRange,
     .arity = 4,
     .flags = kReadOnly,
     .family = Family::kString,
     .keys = OneKey(),
     .syntax = "key start end",
     .summary = "An older name for GETRANGE."},
};

}  // namespace

std::span<const Command> SubstringCommands() { return kCommands; }

}  // namespace holdfast
