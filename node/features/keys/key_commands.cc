// Commands on keys of any type.

#include "node/command/batch/each_key.h"
#include "node/command/call.h"
#include "node/config/settings.h"

namespace holdfast {
namespace {

// Replies with the number of keys for which `counts` is true.
template <typename Counts>
Status CountKeys(Call& call, Counts counts) {
  int64_t count = 0;
  ForEachKey(call, 1, [&](const Key& key, size_t /*at*/) { count += counts(key) ? 1 : 0; });
  return call.ReplyInteger(count);
}

Status Del(Call& call) {
  return CountKeys(call, [&](const Key& key) {
    const bool deleted = call.Delete(key);
    if (deleted) call.Notify(kGenericEvents, "del", key);
    return deleted;
  });
}

Status Exists(Call& call) {
  return CountKeys(call, [&](const Key& key) { return call.Peek(key) != nullptr; });
}

Status Touch(Call& call) {
  return CountKeys(call, [&](const Key& key) { return call.Find(key) != nullptr; });
}

Status TypeOf(Call& call) {
  const Entry* entry = call.Peek(1);
  call.reply().Simple(entry == nullptr ? "none" : TypeName(entry->type()));
  return Ok();
}

// Returns whether the key moved.
Result<bool> RenameKey(Call& call, bool may_replace) {
  if (call.Find(1) == nullptr) return NoSuchKey();
  if (call.Arg(1) == call.Arg(2)) return false;
  const bool taken = call.Find(2) != nullptr;
  if (taken && !may_replace) return false;
  call.Move(1, 2);
  // Redis counts the key as new even if it replaces one, here and in COPY.
  if (taken) call.Notify(kNewKeyEvents, "new", 2);
  call.Notify(kGenericEvents, "rename_from", 1);
  call.Notify(kGenericEvents, "rename_to", 2);
  return true;
}

Status Rename(Call& call) {
  TRY(RenameKey(call, true));
  return call.ReplyOk();
}

Status RenameNx(Call& call) {
  TRY(const bool moved, RenameKey(call, false));
  return call.ReplyInteger(moved);
}

Status SameKey() { return Error("ERR source and destination objects are the same"); }

Status Move(Call& call) {
  if (call.settings().cluster_enabled) return Error("ERR MOVE is not allowed in cluster mode");
  TRY(const int db, call.Database(2));
  if (db == call.db()) return SameKey();
  const Key to(db, call.Arg(1));
  if (call.Find(1) == nullptr || call.Find(to) != nullptr) return call.ReplyInteger(0);
  call.Move(1, to);
  call.Notify(kGenericEvents, "move_from", 1);
  call.Notify(kGenericEvents, "move_to", to);
  return call.ReplyInteger(1);
}

Status Copy(Call& call) {
  Key to = call.KeyAt(2);
  bool may_replace = false;
  for (size_t at = 3; at < call.ArgCount(); ++at) {
    if (call.ArgIs(at, "replace")) {
      may_replace = true;
    } else if (call.ArgIs(at, "db") && at + 1 < call.ArgCount()) {
      TRY(const int db, call.Database(++at));
      to = Key(db, call.Arg(2));
    } else {
      return SyntaxError();
    }
  }
  if (to == call.KeyAt(1)) return SameKey();
  if (call.Find(1) == nullptr) return call.ReplyInteger(0);
  const bool taken = call.Find(to) != nullptr;
  if (taken && !may_replace) return call.ReplyInteger(0);
  call.Copy(1, to);
  if (taken) call.Notify(kNewKeyEvents, "new", to);
  call.Notify(kGenericEvents, "copy_to", to);
  return call.ReplyInteger(1);
}

constexpr Command kCommands[] = {
    {.name = "del",
     .run = Del,
     .arity = -2,
     .flags = kWrite,
     .family = Family::kKeyspace,
     .keys = KeyRange(1, -1),
     .first_key = KeyAccess::kDeletes,
     .other_keys = KeyAccess::kDeletes,
     .scatter = Scatter::kSum,
     .syntax = "key [key ...]",
     .summary = "Deletes keys.",
     .differs = "Big values are freed in the background, as with UNLINK."},
    {.name = "unlink",
     .run = Del,
     .arity = -2,
     .flags = kWrite | kFast,
     .family = Family::kKeyspace,
     .keys = KeyRange(1, -1),
     .first_key = KeyAccess::kDeletes,
     .other_keys = KeyAccess::kDeletes,
     .scatter = Scatter::kSum,
     .syntax = "key [key ...]",
     .summary = "Deletes keys, and frees big values in the background."},
    {.name = "exists",
     .run = Exists,
     .arity = -2,
     .flags = kReadOnly | kFast,
     .family = Family::kKeyspace,
     .keys = KeyRange(1, -1),
     .first_key = KeyAccess::kNone,
     .other_keys = KeyAccess::kNone,
     .scatter = Scatter::kSum,
     .syntax = "key [key ...]",
     .summary = "Counts how many of the keys exist."},
    {.name = "touch",
     .run = Touch,
     .arity = -2,
     .flags = kReadOnly | kFast | kAlwaysTouches,
     .family = Family::kKeyspace,
     .keys = KeyRange(1, -1),
     .first_key = KeyAccess::kNone,
     .other_keys = KeyAccess::kNone,
     .scatter = Scatter::kSum,
     .syntax = "key [key ...]",
     .summary = "Marks keys as just used, and counts those that exist."},
    {.name = "type",
     .run = TypeOf,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kKeyspace,
     .keys = OneKey(),
     .first_key = KeyAccess::kNone,
     .syntax = "key",
     .summary = "Names the type of a key's value."},
    {.name = "rename",
     .run = Rename,
     .arity = 3,
     .flags = kWrite,
     .family = Family::kKeyspace,
     .keys = KeyRange(1, 2),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kOverwrites,
     .syntax = "key newkey",
     .summary = "Gives a key another name, replacing any key of that name."},
    {.name = "renamenx",
     .run = RenameNx,
     .arity = 3,
     .flags = kWrite | kFast,
     .family = Family::kKeyspace,
     .keys = KeyRange(1, 2),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kCreates,
     .syntax = "key newkey",
     .summary = "Gives a key another name, unless that is taken."},
    {.name = "move",
     .run = Move,
     .arity = 3,
     .flags = kWrite | kFast,
     .family = Family::kKeyspace,
     .keys = OneKey(),
     .syntax = "key db",
     .summary = "Moves a key to another database, unless it exists there."},
    {.name = "copy",
     .run = Copy,
     .arity = -3,
     .flags = kWrite | kGrows,
     .family = Family::kKeyspace,
     .keys = KeyRange(1, 2),
     .first_key = KeyAccess::kReads,
     .other_keys = KeyAccess::kOverwrites,
     .syntax = "source destination [DB db] [REPLACE]",
     .summary = "Copies a value and its expiry to another key."},
};

}  // namespace

std::span<const Command> KeyCommands() { return kCommands; }

}  // namespace holdfast
