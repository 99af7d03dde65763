// DUMP and RESTORE, which carry a value between servers.

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>

#include "node/command/arguments/expiry_options.h"
#include "node/command/call.h"
#include "node/config/settings.h"
#include "node/features/keys/largest_value.h"
#include "storage/rdb/payload.h"

namespace holdfast {
namespace {

Status Dump(Call& call) {
  const Entry* entry = call.Find(1);
  if (entry == nullptr) return call.ReplyNull();
  std::string payload;
  RdbWriter out(payload);
  const Result<uint16_t> version = entry->object() == nullptr
                                       ? WriteRdbString(entry->string(), out)
                                       : WriteRdbObject(*entry->object(), out);
  if (!version.ok()) return Error(fmt::format("ERR {}", version.status().message()));
  SealPayload(payload, *version);
  return call.ReplyBulk(payload);
}

struct RestoreOptions {
  bool replace = false;
  ExpiryUnit unit = ExpiryUnit::kMilliseconds;
  std::optional<int64_t> idle_seconds;
  std::optional<int64_t> frequency;
};

Result<RestoreOptions> ParseRestoreOptions(const Call& call) {
  RestoreOptions options;
  for (size_t at = 4; at < call.ArgCount(); ++at) {
    const bool has_value = at + 1 < call.ArgCount();
    if (call.ArgIs(at, "replace")) {
      options.replace = true;
    } else if (call.ArgIs(at, "absttl")) {
      options.unit = ExpiryUnit::kUnixMilliseconds;
    } else if (call.ArgIs(at, "idletime") && has_value && !options.frequency) {
      TRY(options.idle_seconds, call.Integer(++at));
      if (*options.idle_seconds < 0) return Error("ERR Invalid IDLETIME value, must be >= 0");
    } else if (call.ArgIs(at, "freq") && has_value && !options.idle_seconds) {
      TRY(options.frequency, call.Integer(++at));
      if (*options.frequency < 0 || *options.frequency > UINT8_MAX) {
        return Error("ERR Invalid FREQ value, must be >= 0 and <= 255");
      }
    } else {
      return SyntaxError();
    }
  }
  return options;
}

// Compression lets a payload stand for far more than its size, so the value has a limit of its own.
Result<RdbValue> Decode(std::string_view bytes, const Settings& settings) {
  const std::optional<Payload> payload = OpenPayload(bytes);
  if (!payload) return Error("ERR DUMP payload version or checksum are wrong");
  const uint64_t budget = std::max<uint64_t>(LargestValue(settings), bytes.size());
  Result<RdbValue> value = ReadPayload(*payload, settings.proto_max_bulk_len, budget);
  if (value.ok()) return value;
  return Error(fmt::format("ERR Bad data format: {}", value.status().message()));
}

Status Restore(Call& call) {
  TRY(const RestoreOptions options, ParseRestoreOptions(call));
  const bool exists = call.Find(1) != nullptr;
  if (exists && !options.replace) return Error("BUSYKEY Target key name already exists.");
  TRY(const int64_t ttl, call.Integer(2));
  if (ttl < 0) return Error("ERR Invalid TTL value, must be >= 0");
  TRY(RdbValue value, Decode(call.Arg(3), call.settings()));
  TRY(const int64_t asked, ttl == 0 ? kNever : ParseExpiry(call, 2, options.unit));
  const int64_t expiry = SpreadExpiry(call, call.Arg(1), options.unit, asked);

  if (value.object != nullptr) value.object->ExpireParts(call.expiry_clock_ms(), SIZE_MAX);
  if (expiry <= call.expiry_clock_ms() || (value.object != nullptr && value.object->Vanishes())) {
    if (call.Delete(1)) call.Notify(kGenericEvents, "del", 1);
    return call.ReplyOk();
  }
  if (value.object != nullptr) {
    call.Store(1, std::move(value.object), expiry);
  } else {
    call.SetString(1, value.string, expiry);
  }
  if (options.idle_seconds) call.SetIdleSeconds(1, *options.idle_seconds);
  if (options.frequency) call.SetFrequency(1, static_cast<int>(*options.frequency));
  // Redis counts the key as new even if it replaces one.
  if (exists) call.Notify(kNewKeyEvents, "new", 1);
  call.Notify(kGenericEvents, "restore", 1);
  return call.ReplyOk();
}

constexpr Command kCommands[] = {
    {.name = "dump",
     .run = Dump,
     .arity = 2,
     .flags = kReadOnly,
     .family = Family::kKeyspace,
     .keys = OneKey(),
     .syntax = "key",
     .summary = "Serialises a value in Redis's format, for RESTORE.",
     .differs = "The payload is uncompressed, in the oldest RDB version that holds the value. "
                "Bloom filters are refused."},
    {.name = "restore",
     .run = Restore,
     .arity = -4,
     .flags = kWrite | kGrows | kDangerous | kTakesDump,
     .family = Family::kKeyspace,
     .keys = OneKey(),
     .first_key = KeyAccess::kOverwrites,
     .syntax = "key milliseconds payload [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
     .summary = "Makes a key from what DUMP gave here, in Redis or in Valkey.",
     .differs = "Every payload is checked in full, and an error adds the cause. Arrays and the "
                "types of modules are refused."},
};

}  // namespace

std::span<const Command> DumpCommands() { return kCommands; }

}  // namespace holdfast
