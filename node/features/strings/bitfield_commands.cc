// Integers of any width at any bit of a string.

#include <algorithm>
#include <optional>
#include <vector>

#include "node/command/call.h"
#include "node/features/strings/bit_offset.h"
#include "node/features/strings/string_bounds.h"
#include "storage/types/bitmap.h"

namespace holdfast {
namespace {

__extension__ using Wide = __int128;

enum class Verb : uint8_t { kGet, kSet, kIncrement };
enum class Overflow : uint8_t { kWrap, kSaturate, kFail };

struct FieldType {
  Wide Lowest() const { return is_signed ? -(Wide{1} << (width - 1)) : 0; }
  Wide Highest() const { return Lowest() + (Wide{1} << width) - 1; }
  int64_t Wrap(Wide value) const {
    return static_cast<int64_t>(((value - Lowest()) & ((Wide{1} << width) - 1)) + Lowest());
  }
  // Nothing if the value does not fit and that is to fail.
  std::optional<int64_t> Fit(Wide value, Overflow overflow) const {
    const Wide nearest = std::clamp(value, Lowest(), Highest());
    if (nearest != value && overflow == Overflow::kFail) return std::nullopt;
    return Wrap(overflow == Overflow::kWrap ? value : nearest);
  }

  bool is_signed = false;
  int width = 0;
};

struct Step {
  Verb verb = Verb::kGet;
  Overflow overflow = Overflow::kWrap;
  FieldType type = {};
  uint64_t offset = 0;
  int64_t operand = 0;
};

Result<FieldType> ParseFieldType(std::string_view text) {
  const bool is_signed = text.starts_with('i');
  const int64_t width =
      is_signed || text.starts_with('u') ? ParseInteger(text.substr(1)).value_or(0) : 0;
  if (width >= 1 && width <= (is_signed ? 64 : 63)) {
    return FieldType{is_signed, static_cast<int>(width)};
  }
  return Error(
      "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but "
      "i64 is.");
}

Result<Overflow> ParseOverflow(std::string_view word) {
  if (IsWord(word, "wrap")) return Overflow::kWrap;
  if (IsWord(word, "sat")) return Overflow::kSaturate;
  if (IsWord(word, "fail")) return Overflow::kFail;
  return Error("ERR Invalid OVERFLOW type specified");
}

Result<Verb> ParseVerb(const Call& call, size_t at) {
  const size_t left = call.ArgCount() - at - 1;
  if (call.ArgIs(at, "get") && left >= 2) return Verb::kGet;
  if (call.ArgIs(at, "set") && left >= 3) return Verb::kSet;
  if (call.ArgIs(at, "incrby") && left >= 3) return Verb::kIncrement;
  return SyntaxError();
}

Result<std::vector<Step>> ParseSteps(const Call& call) {
  std::vector<Step> steps;
  Step step;
  for (size_t at = 2; at < call.ArgCount(); ++at) {
    if (call.ArgIs(at, "overflow") && at + 1 < call.ArgCount()) {
      TRY(step.overflow, ParseOverflow(call.Arg(++at)));
      continue;
    }
    TRY(step.verb, ParseVerb(call, at));
    TRY(step.type, ParseFieldType(call.Arg(++at)));
    TRY(step.offset, ParseBitOffset(call, ++at, step.type.width));
    TRY(step.operand, step.verb == Verb::kGet ? 0 : call.Integer(++at));
    steps.push_back(step);
  }
  return steps;
}

// Replies for the step, and returns whether it changed the string.
bool RunStep(Call& call, std::string_view bytes, const Step& step) {
  const FieldType type = step.type;
  const int64_t old = type.Wrap(ReadBits(bytes, step.offset, type.width));
  if (step.verb == Verb::kGet) return call.reply().Integer(old), false;

  // As in Redis, a negative value for an unsigned field stands for a very large one.
  const Wide given = type.is_signed ? Wide{step.operand} : static_cast<uint64_t>(step.operand);
  const std::optional<int64_t> value =
      type.Fit(step.verb == Verb::kSet ? given : Wide{old} + step.operand, step.overflow);
  if (!value) return call.reply().Null(), false;
  call.reply().Integer(step.verb == Verb::kSet ? old : *value);
  if (*value == old) return false;
  call.PatchString(1, step.offset / 8, WithBits(bytes, step.offset, type.width, *value));
  return true;
}

Status BitField(Call& call) {
  TRY(const std::vector<Step> steps, ParseSteps(call));
  uint64_t written_size = 0;
  for (const Step& step : steps) {
    if (step.verb == Verb::kGet) continue;
    written_size = std::max(written_size, (step.offset + step.type.width + 7) / 8);
  }
  if (written_size != 0 && !call.command().Has(kWrite)) {
    return Error("ERR BITFIELD_RO only supports the GET subcommand");
  }
  TRY(const Entry* entry, call.FindString(1));
  TRY(CheckStringSize(call, written_size));

  bool changed = false;
  call.reply().Array(steps.size());
  for (const Step& step : steps) {
    if (!RunStep(call, StringOrEmpty(entry), step)) continue;
    entry = call.Peek(1);
    changed = true;
  }
  // The string grows even for a step that fails, or that writes only zeros.
  if (written_size > StringOrEmpty(entry).size()) {
    call.PatchString(1, written_size - 1, std::string_view("\0", 1));
    changed = true;
  }
  if (changed) call.Notify(kStringEvents, "setbit", 1);
  return Ok();
}

KeyAccess AccessOfBitField(Args args) {
  size_t at = 2;
  while (at < args.size() && (IsWord(args[at], "get") || IsWord(args[at], "overflow"))) {
    at += IsWord(args[at], "get") ? 3 : 2;
  }
  return at == args.size() ? KeyAccess::kReads : KeyAccess::kReadsAndWrites;
}

constexpr Command kCommands[] = {
    {.name = "bitfield",
     .run = BitField,
     .arity = -2,
     .flags = kWrite | kGrows,
     .family = Family::kBitmap,
     .keys = {.first = 1, .last = 1, .access = AccessOfBitField},
     .syntax = "key [GET type offset | SET type offset value | INCRBY type offset increment | "
               "OVERFLOW WRAP | SAT | FAIL] ...",
     .summary = "Reads and changes integers of any width inside a string."},
    {.name = "bitfield_ro",
     .run = BitField,
     .arity = -2,
     .flags = kReadOnly | kFast,
     .family = Family::kBitmap,
     .keys = OneKey(),
     .syntax = "key [GET type offset ...]",
     .summary = "Reads integers of any width inside a string."},
};

}  // namespace

std::span<const Command> BitfieldCommands() { return kCommands; }

}  // namespace holdfast
