// The subcommands of OBJECT. None of them counts as a use of the key.

#include <fmt/core.h>

#include "base/text/number.h"
#include "node/command/call.h"
#include "node/config/settings.h"

namespace holdfast {
namespace {

// Strings get the name that Redis would give one with the same bytes.
std::string_view EncodingOf(const Entry& entry) {
  constexpr size_t kLongestEmbedded = 44;
  if (entry.object() != nullptr) return entry.object()->encoding();
  if (ParseInteger(entry.string())) return "int";
  return entry.string().size() <= kLongestEmbedded ? "embstr" : "raw";
}

bool TracksFrequency(const Call& call) {
  const EvictionPolicy policy = call.settings().maxmemory_policy;
  return policy == EvictionPolicy::kAllKeysLfu || policy == EvictionPolicy::kVolatileLfu;
}

Status NotTracked(std::string_view reason) {
  return Error(
      fmt::format("ERR An LFU maxmemory policy is {} not tracked. Please note that when switching "
                  "between policies at runtime LRU and LFU data will take some time to adjust.",
                  reason));
}

Status Encoding(Call& call) {
  const Entry* entry = call.Peek(2);
  return entry == nullptr ? call.ReplyNull() : call.ReplyBulk(EncodingOf(*entry));
}

Status RefCount(Call& call) {
  return call.Peek(2) == nullptr ? call.ReplyNull() : call.ReplyInteger(1);
}

Status IdleTime(Call& call) {
  const Entry* entry = call.Peek(2);
  if (entry == nullptr) return call.ReplyNull();
  if (TracksFrequency(call)) return NotTracked("selected, idle time");
  return call.ReplyInteger(call.IdleSeconds(*entry));
}

Status Freq(Call& call) {
  const Entry* entry = call.Peek(2);
  if (entry == nullptr) return call.ReplyNull();
  if (!TracksFrequency(call)) return NotTracked("not selected, access frequency");
  return call.ReplyInteger(call.Frequency(*entry));
}

constexpr Command kCommands[] = {
    {.name = "object|encoding",
     .run = Encoding,
     .arity = 3,
     .flags = kReadOnly,
     .family = Family::kKeyspace,
     .keys = OneKey(2),
     .first_key = KeyAccess::kNone,
     .syntax = "key",
     .summary = "Names the form in which a value is held.",
     .differs = "The names are Redis's, but the forms and the sizes at which they change are not."},
    {.name = "object|refcount",
     .run = RefCount,
     .arity = 3,
     .flags = kReadOnly,
     .family = Family::kKeyspace,
     .keys = OneKey(2),
     .first_key = KeyAccess::kNone,
     .syntax = "key",
     .summary = "Counts the keys that refer to a value, which is always one."},
    {.name = "object|idletime",
     .run = IdleTime,
     .arity = 3,
     .flags = kReadOnly,
     .family = Family::kKeyspace,
     .keys = OneKey(2),
     .first_key = KeyAccess::kNone,
     .syntax = "key",
     .summary = "Returns the seconds since a key was last used."},
    {.name = "object|freq",
     .run = Freq,
     .arity = 3,
     .flags = kReadOnly,
     .family = Family::kKeyspace,
     .keys = OneKey(2),
     .first_key = KeyAccess::kNone,
     .syntax = "key",
     .summary = "Returns the counter by which an LFU policy ranks a key."},
};

}  // namespace

std::span<const Command> ObjectCommands() { return kCommands; }

}  // namespace holdfast
