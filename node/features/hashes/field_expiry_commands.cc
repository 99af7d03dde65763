// The hash commands that take a counted list of fields: those that set and read their expiry, and
// HGETDEL.
#include <algorithm>

#include "node/command/call.h"
#include "node/features/hashes/field_options.h"
#include "storage/types/hash.h"

namespace holdfast {
namespace {

// What the replies say of each field.
constexpr int64_t kNoField = -2;
constexpr int64_t kNoExpiry = -1;
constexpr int64_t kNotChanged = 0;
constexpr int64_t kChanged = 1;
constexpr int64_t kDeleted = 2;

// Gives one expiry to fields that exist, and then sends the event that says what came of it.
class ExpiryChange {
 public:
  ExpiryChange(Call& call, int64_t expiry) : call_(call), expiry_(expiry) {}

  int64_t Apply(Hash& hash, std::string_view field) {
    if (expiry_ == kNever && hash.ExpiryOf(field) == kNever) return kNoExpiry;
    changed_ = true;
    if (Deletes()) return hash.Erase(field), kDeleted;
    hash.SetExpiry(field, expiry_);
    return kChanged;
  }

  Status Finish() {
    if (!changed_) return Ok();
    const std::string_view kept = expiry_ == kNever ? "hpersist" : "hexpire";
    call_.Notify(kHashEvents, Deletes() ? "hdel" : kept, 1);
    return Ok();
  }

 private:
  bool Deletes() const { return expiry_ <= call_.expiry_clock_ms(); }

  Call& call_;
  int64_t expiry_;
  bool changed_ = false;
};

bool Has(const Hash* hash, std::string_view field) { return hash != nullptr && hash->Find(field); }

// Writes the field's value or null, and returns whether it exists.
bool AddValue(Reply& out, const Hash* hash, std::string_view field) {
  const auto value = hash == nullptr ? std::nullopt : hash->Find(field);
  value ? out.Bulk(*value) : out.Null();
  return value.has_value();
}

Status ChangeExpiry(Call& call, Hash* hash, const FieldOptions& options) {
  ExpiryChange change(call, *options.expiry);
  call.reply().Array(options.fields.size());
  for (const std::string_view field : options.fields) {
    if (!Has(hash, field)) {
      call.reply().Integer(kNoField);
    } else if (!options.condition.Allows(hash->ExpiryOf(field), *options.expiry)) {
      call.reply().Integer(kNotChanged);
    } else {
      call.reply().Integer(change.Apply(*hash, field));
    }
  }
  return change.Finish();
}

template <ExpiryUnit kUnit>
Status HashExpire(Call& call) {
  TRY(Hash * hash, call.Write<Hash>(1));
  TRY(const FieldOptions options, ParseExpireFields(call, kUnit));
  return ChangeExpiry(call, hash, options);
}

Status HashPersist(Call& call) {
  TRY(Hash * hash, call.Write<Hash>(1));
  TRY(const Args fields, ParseFieldList(call));
  return ChangeExpiry(call, hash, {.fields = fields, .expiry = kNever});
}

// Unlike a key's, a field's seconds are rounded up.
int64_t InUnit(int64_t expiry, ExpiryUnit unit, int64_t now_ms) {
  const bool relative = unit == ExpiryUnit::kSeconds || unit == ExpiryUnit::kMilliseconds;
  const int64_t ms = relative ? expiry - now_ms : expiry;
  return unit == ExpiryUnit::kSeconds || unit == ExpiryUnit::kUnixSeconds ? (ms + 999) / 1000 : ms;
}

template <ExpiryUnit kUnit>
Status HashExpiry(Call& call) {
  TRY(const Hash* hash, call.Read<Hash>(1));
  TRY(const Args fields, ParseFieldList(call));
  call.reply().Array(fields.size());
  for (const std::string_view field : fields) {
    if (!Has(hash, field)) {
      call.reply().Integer(kNoField);
      continue;
    }
    const int64_t expiry = hash->ExpiryOf(field);
    call.reply().Integer(expiry == kNever ? kNoExpiry : InUnit(expiry, kUnit, call.now_ms()));
  }
  return Ok();
}

// Without an expiry it only reads.
Status GetAndExpire(Call& call, Hash* hash, Args fields, std::optional<int64_t> expiry) {
  ExpiryChange change(call, expiry.value_or(kNever));
  call.reply().Array(fields.size());
  for (const std::string_view field : fields) {
    if (AddValue(call.reply(), hash, field) && expiry) change.Apply(*hash, field);
  }
  return change.Finish();
}

Status HashGetAndExpire(Call& call) {
  TRY(Hash * hash, call.Write<Hash>(1));
  TRY(const FieldOptions options, ParseGetExFields(call));
  return GetAndExpire(call, hash, options.fields, options.expiry);
}

Status HashGetAndDelete(Call& call) {
  TRY(Hash * hash, call.Write<Hash>(1));
  TRY(const Args fields, ParseFieldList(call));
  return GetAndExpire(call, hash, fields, 0);
}

bool MaySet(const Hash* hash, const FieldOptions& options) {
  if (!options.only_new && !options.only_existing) return true;
  for (size_t i = 0; i < options.fields.size(); i += 2) {
    if (Has(hash, options.fields[i]) != options.only_existing) return false;
  }
  return true;
}

Status HashSetAndExpire(Call& call) {
  TRY(const FieldOptions options, ParseSetExFields(call));
  TRY(Hash * hash, options.only_existing ? call.Write<Hash>(1) : call.WriteOrCreate<Hash>(1));
  if (!MaySet(hash, options)) return call.ReplyInteger(0);
  ExpiryChange change(call, options.expiry.value_or(kNever));
  for (size_t i = 0; i < options.fields.size(); i += 2) {
    const std::string_view field = options.fields[i];
    const std::string_view value = options.fields[i + 1];
    options.keep_expiry ? hash->Update(field, value) : hash->Set(field, value);
    if (options.expiry) change.Apply(*hash, field);
  }
  call.Notify(kHashEvents, "hset", 1);
  call.reply().Integer(1);
  return change.Finish();
}

constexpr Command kCommands[] = {
    {.name = "hexpire",
     .run = HashExpire<ExpiryUnit::kSeconds>,
     .arity = -6,
     .flags = kWrite | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire after some seconds.",
     .differs = "A small hash keeps its order, where Redis sorts it by expiry."},
    {.name = "hpexpire",
     .run = HashExpire<ExpiryUnit::kMilliseconds>,
     .arity = -6,
     .flags = kWrite | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key milliseconds [NX|XX|GT|LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire after some milliseconds."},
    {.name = "hexpireat",
     .run = HashExpire<ExpiryUnit::kUnixSeconds>,
     .arity = -6,
     .flags = kWrite | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key unix-seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire at a time in seconds."},
    {.name = "hpexpireat",
     .run = HashExpire<ExpiryUnit::kUnixMilliseconds>,
     .arity = -6,
     .flags = kWrite | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key unix-milliseconds [NX|XX|GT|LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire at a time in milliseconds."},
    {.name = "hpersist",
     .run = HashPersist,
     .arity = -5,
     .flags = kWrite | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Stops fields from expiring."},
    {.name = "httl",
     .run = HashExpiry<ExpiryUnit::kSeconds>,
     .arity = -5,
     .flags = kReadOnly | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Gives the seconds that fields have left."},
    {.name = "hpttl",
     .run = HashExpiry<ExpiryUnit::kMilliseconds>,
     .arity = -5,
     .flags = kReadOnly | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Gives the milliseconds that fields have left."},
    {.name = "hexpiretime",
     .run = HashExpiry<ExpiryUnit::kUnixSeconds>,
     .arity = -5,
     .flags = kReadOnly | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Tells when fields expire, in seconds."},
    {.name = "hpexpiretime",
     .run = HashExpiry<ExpiryUnit::kUnixMilliseconds>,
     .arity = -5,
     .flags = kReadOnly | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Tells when fields expire, in milliseconds."},
    {.name = "hgetex",
     .run = HashGetAndExpire,
     .arity = -5,
     .flags = kWrite | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .syntax = "key [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|PERSIST] "
               "FIELDS numfields field [field ...]",
     .summary = "Reads fields and changes their expiry."},
    {.name = "hgetdel",
     .run = HashGetAndDelete,
     .arity = -5,
     .flags = kWrite | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kReadsAndRemoves,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Reads fields and removes them."},
    {.name = "hsetex",
     .run = HashSetAndExpire,
     .arity = -6,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key [FNX|FXX] [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT "
               "unix-milliseconds|KEEPTTL] FIELDS numfields field value [field value ...]",
     .summary = "Sets fields together with their expiry."},
};

}  // namespace

std::span<const Command> FieldExpiryCommands() { return kCommands; }

}  // namespace holdfast
