#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "node/command/call.h"
#include "node/features/strings/bit_offset.h"
#include "node/features/strings/string_bounds.h"
#include "storage/types/bitmap.h"

namespace holdfast {
namespace {

Status GetBit(Call& call) {
  TRY(const uint64_t offset, ParseBitOffset(call, 2));
  TRY(const Entry* entry, call.FindString(1));
  return call.ReplyInteger(ReadBits(StringOrEmpty(entry), offset, 1));
}

Status SetBit(Call& call) {
  TRY(const uint64_t offset, ParseBitOffset(call, 2));
  TRY(const uint64_t bit, call.IntegerIn(3, 0, 1, "ERR bit is not an integer or out of range"));
  TRY(const Entry* entry, call.FindString(1));
  const std::string_view bytes = StringOrEmpty(entry);
  const uint64_t old = ReadBits(bytes, offset, 1);
  if (old != bit || offset / 8 >= bytes.size()) {
    call.PatchString(1, offset / 8, WithBits(bytes, offset, 1, bit));
    call.Notify(kStringEvents, "setbit", 1);
  }
  return call.ReplyInteger(old);
}

// Whether the argument, if it is there, says BIT and not BYTE.
Result<bool> CountsInBits(const Call& call, size_t at) {
  if (at >= call.ArgCount() || call.ArgIs(at, "byte")) return false;
  if (call.ArgIs(at, "bit")) return true;
  return SyntaxError();
}

InclusiveRange BitsWithin(std::string_view bytes, InclusiveRange given, bool in_bits) {
  if (in_bits) return given.Within(std::ssize(bytes) * 8);
  const InclusiveRange range = given.Within(std::ssize(bytes));
  return range.empty() ? range : InclusiveRange{range.first * 8, range.last * 8 + 7};
}

Status BitCount(Call& call) {
  if (call.ArgCount() == 3 || call.ArgCount() > 5) return SyntaxError();
  InclusiveRange given;
  if (call.ArgCount() > 2) {
    TRY(given.first, call.Integer(2));
    TRY(given.last, call.Integer(3));
  }
  TRY(const bool in_bits, CountsInBits(call, 4));
  TRY(const Entry* entry, call.FindString(1));
  const std::string_view bytes = StringOrEmpty(entry);
  const InclusiveRange bits = BitsWithin(bytes, given, in_bits);
  if (given.ReversedFromEnd() || bits.empty()) return call.ReplyInteger(0);
  return call.ReplyInteger(CountBits(bytes, bits.first, bits.last));
}

Status BitPos(Call& call) {
  TRY(const int64_t bit, call.Integer(2));
  if (bit != 0 && bit != 1) return Error("ERR The bit argument must be 1 or 0.");
  if (call.ArgCount() > 6) return SyntaxError();
  const bool has_end = call.ArgCount() > 4;
  InclusiveRange given;
  TRY(given.first, call.ArgCount() > 3 ? call.Integer(3) : 0);
  TRY(const bool in_bits, CountsInBits(call, 5));
  TRY(given.last, has_end ? call.Integer(4) : -1);
  TRY(const Entry* entry, call.FindString(1));
  if (entry == nullptr) return call.ReplyInteger(bit == 1 ? -1 : 0);

  const InclusiveRange bits = BitsWithin(entry->string(), given, in_bits);
  if (bits.empty()) return call.ReplyInteger(-1);
  if (const auto found = FindBit(entry->string(), bit == 1, bits.first, bits.last)) {
    return call.ReplyInteger(*found);
  }
  // Without an end, the string counts as followed by zeros.
  return call.ReplyInteger(bit == 0 && !has_end ? bits.last + 1 : -1);
}

Result<BitOperation> ParseBitOperation(const Call& call) {
  const size_t sources = call.ArgCount() - 3;
  const auto of_several = [&](std::string_view name, BitOperation it) -> Result<BitOperation> {
    if (sources > 1) return it;
    return Error(fmt::format("ERR BITOP {} must be called with at least two source keys.", name));
  };
  if (call.ArgIs(1, "and")) return BitOperation::kAnd;
  if (call.ArgIs(1, "or")) return BitOperation::kOr;
  if (call.ArgIs(1, "xor")) return BitOperation::kXor;
  if (call.ArgIs(1, "one")) return BitOperation::kExactlyOne;
  if (call.ArgIs(1, "diff")) return of_several("DIFF", BitOperation::kFirstAlone);
  if (call.ArgIs(1, "diff1")) return of_several("DIFF1", BitOperation::kOthersAlone);
  if (call.ArgIs(1, "andor")) return of_several("ANDOR", BitOperation::kFirstAndOthers);
  if (!call.ArgIs(1, "not")) return SyntaxError();
  if (sources > 1) return Error("ERR BITOP NOT must be called with a single source key.");
  return BitOperation::kNot;
}

// Makes BITOP's destination a string of `size` bytes without an expiry, whose bytes stay where they
// are when patched. It keeps those that it has if they are a source, or may well be the result.
void PrepareDestination(Call& call, size_t size) {
  const Entry* entry = call.Peek(2);
  const Args sources = call.ArgsFrom(3);
  char last = '\0';
  if (entry != nullptr && entry->type() == Type::kString &&
      (entry->string().size() == size || std::ranges::count(sources, call.Arg(2)) != 0)) {
    if (entry->string().size() == size) last = entry->string().back();
    call.Notify(kOverwrittenEvents, "overwritten", 2);
    call.Find(2);  // Counts as a use.
    if (entry->expiry() != kNever) call.SetExpiry(2, kNever);
  } else {
    call.SetString(2, "");
  }
  // This also parts it from the replies and snapshots that share its bytes.
  call.PatchString(2, size - 1, {&last, 1});
}

// A long result is written in place, and only the blocks that change are logged.
void StoreCombined(Call& call, BitOperation operation, std::span<std::string_view> sources,
                   size_t size) {
  std::array<char, kMaxCombinedBytes> room;
  const auto block_at = [&](size_t offset) {
    const std::span out(room.data(), std::min(room.size(), size - offset));
    CombineBits(operation, sources, offset, out);
    return std::string_view(out.data(), out.size());
  };
  if (size <= room.size()) return call.SetString(2, block_at(0));

  PrepareDestination(call, size);
  const std::string_view stored = call.Peek(2)->string();
  for (size_t i = 0; i < sources.size(); ++i) {
    if (call.Arg(3 + i) == call.Arg(2)) sources[i] = stored;
  }
  for (size_t offset = 0; offset < size; offset += room.size()) {
    const std::string_view block = block_at(offset);
    if (block != stored.substr(offset, block.size())) call.PatchString(2, offset, block);
  }
}

Status BitOp(Call& call) {
  TRY(const BitOperation operation, ParseBitOperation(call));
  std::vector<std::string_view> sources(call.ArgCount() - 3);
  size_t size = 0;
  for (size_t i = 0; i < sources.size(); ++i) {
    TRY(const Entry* entry, call.FindString(3 + i));
    sources[i] = StringOrEmpty(entry);
    size = std::max(size, sources[i].size());
  }
  if (size != 0) {
    StoreCombined(call, operation, sources, size);
    call.Notify(kStringEvents, "set", 2);
  } else if (call.Delete(2)) {
    call.Notify(kGenericEvents, "del", 2);
  }
  return call.ReplyInteger(size);
}

constexpr Command kCommands[] = {
    {.name = "getbit",
     .run = GetBit,
     .arity = 3,
     .flags = kReadOnly | kFast,
     .family = Family::kBitmap,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key offset",
     .summary = "Returns one bit of a string."},
    {.name = "setbit",
     .run = SetBit,
     .arity = 4,
     .flags = kWrite | kGrows,
     .family = Family::kBitmap,
     .keys = OneKey(),
     .syntax = "key offset bit",
     .summary = "Changes one bit of a string, and returns what it was."},
    {.name = "bitcount",
     .run = BitCount,
     .arity = -2,
     .flags = kReadOnly,
     .family = Family::kBitmap,
     .keys = OneKey(),
     .syntax = "key [start end [BYTE | BIT]]",
     .summary = "Counts the bits that are 1."},
    {.name = "bitpos",
     .run = BitPos,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kBitmap,
     .keys = OneKey(),
     .syntax = "key bit [start [end [BYTE | BIT]]]",
     .summary = "Finds the first bit that is 1, or 0."},
    {.name = "bitop",
     .run = BitOp,
     .arity = -4,
     .flags = kWrite | kGrows,
     .family = Family::kBitmap,
     .keys = KeyRange(2, -1),
     .first_key = KeyAccess::kOverwrites,
     .other_keys = KeyAccess::kReads,
     .syntax = "AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE destination key [key ...]",
     .summary = "Combines strings bit by bit, and stores the result."},
};

}  // namespace

std::span<const Command> BitmapCommands() { return kCommands; }

}  // namespace holdfast
