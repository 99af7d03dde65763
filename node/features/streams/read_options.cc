#include "node/features/streams/read_options.h"

#include <fmt/core.h>

namespace holdfast {
namespace {

// The number of arguments that an option takes, itself included.
size_t WidthOf(std::string_view option) {
  if (IsWord(option, "group")) return 3;
  return IsWord(option, "count") || IsWord(option, "block") || IsWord(option, "claim") ? 2 : 1;
}

Result<int64_t> ParseTimeout(const Call& call, size_t at) {
  TRY(const int64_t ms, call.Integer(at, "ERR timeout is not an integer or out of range"));
  if (ms < 0) return Error("ERR timeout is negative");
  if (ms > INT64_MAX - call.now_ms()) return Error("ERR timeout is out of range");
  return ms;
}

Status ParseGroupOption(const Call& call, size_t at, bool for_group, ReadOptions& options) {
  const bool group = call.ArgIs(at, "group");
  const bool claim = call.ArgIs(at, "claim");
  if (!group && !claim && !call.ArgIs(at, "noack")) return SyntaxError();
  if (!for_group) {
    const std::string_view other = claim ? "CLAIM" : "NOACK";
    return Error(
        fmt::format("ERR The {} option is only supported by XREADGROUP. You called XREAD instead.",
                    group ? "GROUP" : other));
  }
  if (group) {
    options.group = call.Arg(at + 1);
    options.consumer = call.Arg(at + 2);
  } else if (claim) {
    TRY(options.claim_idle_ms,
        call.Integer(at + 1, "ERR min-idle-time is not an integer or out of range"));
    if (*options.claim_idle_ms < 0) return Error("ERR min-idle-time must be a positive integer");
  } else {
    options.no_ack = true;
  }
  return Ok();
}

Status ParseOption(const Call& call, size_t at, bool for_group, ReadOptions& options) {
  if (at + WidthOf(call.Arg(at)) > call.ArgCount()) return SyntaxError();
  if (call.ArgIs(at, "count")) {
    TRY(const int64_t count, call.Integer(at + 1));
    options.count = count > 0 ? static_cast<size_t>(count) : SIZE_MAX;
    return Ok();
  }
  if (!call.ArgIs(at, "block")) return ParseGroupOption(call, at, for_group, options);
  TRY(options.timeout_ms, ParseTimeout(call, at + 1));
  return Ok();
}

}  // namespace

Result<ReadOptions> ParseReadOptions(const Call& call, bool for_group) {
  ReadOptions options;
  size_t at = 1;
  for (; at < call.ArgCount() && !call.ArgIs(at, "streams"); at += WidthOf(call.Arg(at))) {
    TRY(ParseOption(call, at, for_group, options));
  }
  if (at + 1 >= call.ArgCount()) return SyntaxError();
  options.first_key = at + 1;
  options.key_count = (call.ArgCount() - options.first_key) / 2;
  if (options.first_key + 2 * options.key_count != call.ArgCount()) {
    return Error(fmt::format(
        "ERR Unbalanced '{}' list of streams: for each stream key an {} must be specified.",
        call.command().name, for_group ? "ID or '>'" : "ID, '+', or '$'"));
  }
  if (for_group && !options.group) return Error("ERR Missing GROUP option for XREADGROUP");
  return options;
}

void FindStreamKeys(Args args, KeyList& keys) {
  size_t at = 1;
  while (at < args.size() && !IsWord(args[at], "streams")) at += WidthOf(args[at]);
  if (++at >= args.size()) return;
  for (size_t left = (args.size() - at) / 2; left != 0; --left) {
    keys.positions.push_back(static_cast<uint32_t>(at++));
  }
}

}  // namespace holdfast
