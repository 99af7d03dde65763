#include "node/features/hashes/field_options.h"

#include <fmt/core.h>

#include <limits>

namespace holdfast {
namespace {

// As in Redis, whose DUMP payloads cannot carry a later one.
constexpr int64_t kLatestFieldExpiry = (int64_t{1} << 46) - 1;

Result<int64_t> ParseFieldExpiry(const Call& call, size_t at, ExpiryUnit unit) {
  TRY(const int64_t amount, call.Integer(at));
  if (amount < 0) return Error("ERR invalid expire time, must be >= 0");
  const auto expiry = ToUnixMs(amount, unit, call.now_ms());
  if (!expiry || *expiry > kLatestFieldExpiry) return InvalidExpireTime(call);
  return *expiry;
}

Status UnknownArgument(std::string_view word) {
  return Error(fmt::format("ERR unknown argument: {}", word.substr(0, word.find('\0'))));
}
Status FieldsTwice() { return Error("ERR FIELDS keyword specified multiple times"); }
Status FieldsMissing() { return Error("ERR missing FIELDS argument"); }

// `at` is the count, and each field takes `width` arguments.
Result<Args> ParseCountedFields(const Call& call, size_t at, size_t width, std::string_view error) {
  TRY(const int64_t count, call.IntegerIn(at, 1, std::numeric_limits<int32_t>::max(), error));
  const Args rest = call.ArgsFrom(at + 1);
  if (count * width > rest.size()) return Error("ERR wrong number of arguments");
  return rest.first(count * width);
}

// Reads one option of HGETEX or HSETEX, and returns the position of the next.
Result<size_t> ParseOption(const Call& call, size_t at, bool sets, FieldOptions& options) {
  const bool last = at + 1 == call.ArgCount();
  if (call.ArgIs(at, "fields")) {
    if (!options.fields.empty()) return FieldsTwice();
    if (last) return WrongArity(call.command().name);
    TRY(options.fields,
        ParseCountedFields(call, at + 1, sets ? 2 : 1, "ERR invalid number of fields"));
    return at + 2 + options.fields.size();
  }
  if (sets && (call.ArgIs(at, "fnx") || call.ArgIs(at, "fxx"))) {
    if (options.only_new || options.only_existing) {
      return Error("ERR Only one of FXX or FNX arguments can be specified");
    }
    (call.ArgIs(at, "fnx") ? options.only_new : options.only_existing) = true;
    return at + 1;
  }
  const auto unit = ParseExpiryUnit(call.Arg(at));
  if (!unit && !call.ArgIs(at, sets ? "keepttl" : "persist")) return UnknownArgument(call.Arg(at));
  if (options.expiry || options.keep_expiry) {
    return Error(fmt::format("ERR Only one of EX, PX, EXAT, PXAT or {} arguments can be specified",
                             sets ? "KEEPTTL" : "PERSIST"));
  }
  if (unit) {
    if (last) return Error("ERR missing expire time");
    TRY(options.expiry, ParseFieldExpiry(call, at + 1, *unit));
    return at + 2;
  }
  options.keep_expiry = sets;
  if (!sets) options.expiry = kNever;
  return at + 1;
}

Result<FieldOptions> ParseOptions(const Call& call, bool sets) {
  FieldOptions options;
  for (size_t at = 2; at < call.ArgCount();) {
    TRY(at, ParseOption(call, at, sets, options));
  }
  if (options.fields.empty()) return FieldsMissing();
  return options;
}

}  // namespace

Result<Args> ParseFieldList(const Call& call) {
  if (!call.ArgIs(2, "fields")) {
    return Error("ERR Mandatory argument FIELDS is missing or not at the right position");
  }
  TRY(const size_t count, call.IntegerIn(3, 1, std::numeric_limits<int64_t>::max(),
                                         "ERR Number of fields must be a positive integer"));
  if (count != call.ArgCount() - 4) {
    return Error("ERR The `numfields` parameter must match the number of arguments");
  }
  return call.ArgsFrom(4);
}

Result<FieldOptions> ParseExpireFields(const Call& call, ExpiryUnit unit) {
  FieldOptions options;
  TRY(options.expiry, ParseFieldExpiry(call, 2, unit));
  for (size_t at = 3; at < call.ArgCount(); ++at) {
    if (!call.ArgIs(at, "fields")) {
      if (!options.condition.Add(call.Arg(at))) return UnknownArgument(call.Arg(at));
      continue;
    }
    if (!options.fields.empty()) return FieldsTwice();
    if (at + 2 >= call.ArgCount()) {
      return Error("ERR FIELDS requires at least numfields and one field argument");
    }
    TRY(options.fields,
        ParseCountedFields(call, at + 1, 1, "ERR Parameter `numFields` should be greater than 0"));
    at += 1 + options.fields.size();
  }
  if (options.fields.empty()) return FieldsMissing();
  const auto [nx, xx, gt, lt] = options.condition;
  if (int{nx} + int{xx} + int{gt} + int{lt} > 1) {
    return Error("ERR Multiple condition flags specified");
  }
  return options;
}

Result<FieldOptions> ParseGetExFields(const Call& call) { return ParseOptions(call, false); }
Result<FieldOptions> ParseSetExFields(const Call& call) { return ParseOptions(call, true); }

}  // namespace holdfast
