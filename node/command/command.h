// A row of the command table. Routing, ACLs, COMMAND and the command reference all derive from it.
//
// Every file NAME_commands.cc in a feature defines `std::span<const Command> NameCommands()`,
// and the build puts those rows in the table.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "base/result.h"

namespace holdfast {

class Call;
struct ScriptReach;

// A request's words, the command's name first.
using Args = std::span<const std::string_view>;

enum CommandFlag : uint32_t {
  kWrite = 1 << 0,
  kReadOnly = 1 << 1,  // Reads keys and never writes.
  kGrows = 1 << 2,     // May take more memory, so it is refused at the limit.
  kFast = 1 << 3,      // Constant or logarithmic time, as Redis has it.
  kAdmin = 1 << 4,
  kDangerous = 1 << 5,
  kBlocking = 1 << 6,  // May call Call::Block.
  // It changes no key, but Redis would replicate it, and so it counts as a write in some places.
  kMayReplicate = 1 << 7,
  kNoScript = 1 << 8,
  kNoMulti = 1 << 9,
  kNoAuth = 1 << 10,           // Runs before the client has authenticated.
  kWhileLoading = 1 << 11,     // Runs while the data loads.
  kWhileStale = 1 << 12,       // Runs on a node that has no primary.
  kWhileBusy = 1 << 13,        // Runs while a script is overdue. It must not need any shard.
  kWhileSubscribed = 1 << 14,  // Runs on a RESP2 connection that has subscriptions.
  kSentinel = 1 << 15,         // Runs on the Sentinel port too.
  kSentinelOnly = 1 << 16,
  // Borrows every shard, whatever its keys, unless its `reach` knows better. Without this, a
  // command that has no keys gets no shard.
  kAllShards = 1 << 17,
  // Runs on its connection's thread though it has shards, so it may change the Client. Commands
  // without shards always do.
  kOwnThread = 1 << 18,
  // Not marked kWrite, but it may run writes: scripts and EXEC.
  kMayWrite = 1 << 19,
  kNotQueued = 1 << 20,  // Runs at once inside MULTI.
  kSecret = 1 << 21,     // Its arguments stay out of MONITOR and the slow log.
  kRunsQueue = 1 << 22,  // EXEC: it needs the shards of what was queued and watched.
  kNotBuilt = 1 << 23,   // Redis has it. Only ACL rules and `rename-command` know its name here.
  kRunsScript = 1 << 24,
  kFlushes = 1 << 25,        // It empties a database, or all.
  kShardChannels = 1 << 26,  // Its channels belong to slots, as keys do.
  kTakesDump = 1 << 27,      // An argument is a whole serialised value.
  kAlwaysTouches = 1 << 28,  // It counts as a use of its keys, even after CLIENT NO-TOUCH.
  kUsesExpired = 1 << 29,    // Though kReadOnly, it makes something of a key that has expired.
  kSeldomBlocks = 1 << 30,   // It blocks only with an option, so others may follow it in a batch.
  kSetsNextRequest = 1U << 31,  // What it sets in the client holds for the request after it.
};

// The heading in the command reference, and the ACL category that goes with it.
enum class Family : uint8_t {
  kString,
  kBitmap,
  kHyperLogLog,
  kHash,
  kList,
  kSet,
  kSortedSet,
  kGeo,
  kStream,
  kBloom,
  kLock,
  kCache,
  kKeyspace,
  kTransaction,
  kScripting,
  kPubSub,
  kConnection,
  kServer,
  kReplication,
  kCluster,
  kSentinel,
  kArray,
};

// The flags of Redis's key specs. One of the first four says what becomes of a key. The others are
// what ACLs ask about: kKeyAccess needs leave to read, and the last three need leave to write.
enum KeyFlag : uint8_t {
  kKeyReadOnly = 1 << 0,
  kKeyReadWrite = 1 << 1,
  kKeyOverwrite = 1 << 2,
  kKeyRemove = 1 << 3,
  kKeyAccess = 1 << 4,
  kKeyUpdate = 1 << 5,
  kKeyInsert = 1 << 6,
  kKeyDelete = 1 << 7,
};

// What a command does with a key, as a set of those flags.
enum class KeyAccess : uint8_t {
  kByFlags = 0,                                  // kReads if kReadOnly, or else kReadsAndWrites.
  kNone = kKeyReadOnly,                          // EXISTS
  kReads = kKeyReadOnly | kKeyAccess,            // GET
  kWrites = kKeyReadWrite | kKeyUpdate,          // HSET
  kInserts = kKeyReadWrite | kKeyInsert,         // LPUSH
  kRemoves = kKeyReadWrite | kKeyDelete,         // HDEL
  kOverwrites = kKeyOverwrite | kKeyUpdate,      // SET
  kCreates = kKeyOverwrite | kKeyInsert,         // SETNX
  kDeletes = kKeyRemove | kKeyDelete,            // DEL
  kReadsAndWrites = kWrites | kKeyAccess,        // INCR
  kReadsAndInserts = kInserts | kKeyAccess,      // PFMERGE
  kReadsAndRemoves = kRemoves | kKeyAccess,      // LPOP
  kReadsAndCaches = kKeyReadWrite | kKeyAccess,  // PFCOUNT
  kWritesAndRemoves = kWrites | kRemoves,        // XACKDEL
};

constexpr bool HasAny(KeyAccess access, unsigned key_flags) {
  return (static_cast<unsigned>(access) & key_flags) != 0;
}

// The keys of one request.
struct KeyList {
  std::vector<uint32_t> positions;
  // The request also reads keys that it does not name, as SORT BY does.
  bool all_shards = false;
  // Its number of keys is not that of its arguments, so it fails before it touches any.
  bool miscounted = false;
};

// How COMMAND INFO describes keys that KeySpec::find adds.
struct KeySearch {
  KeyAccess access = KeyAccess::kReads;
  std::string_view keyword =
      {};            // The keys follow it. Empty if no key spec can say where they are.
  int8_t from = 0;   // Where to look for the keyword. Negative looks backwards.
  int8_t last = 0;   // Counted from the first key, or if negative from the end.
  int8_t limit = 0;  // 2 if only the first half of those arguments are keys.
};

// Where a command's keys stand among its arguments. Malformed arguments just give fewer keys: the
// command reports the error itself, and must do so before it touches a key that was not found.
struct KeySpec {
  int8_t first = 0;  // 0 if there is no fixed range.
  int8_t last = 0;   // Negative counts from the end.
  int8_t step = 1;
  int8_t count_at = 0;  // If not 0, this argument gives the number of keys that follow it.
  int8_t count_step = 1;
  void (*find)(Args args, KeyList& keys) = nullptr;  // Adds keys that depend on options.
  std::span<const KeySearch> searches = {};
  // For a command whose options decide what it does with its key.
  KeyAccess (*access)(Args args) = nullptr;
};

constexpr KeySpec OneKey(int8_t at = 1) { return {.first = at, .last = at}; }
constexpr KeySpec KeyRange(int8_t first, int8_t last, int8_t step = 1) {
  return {.first = first, .last = last, .step = step};
}
constexpr KeySpec CountedKeys(int8_t count_at) { return {.count_at = count_at}; }
constexpr KeySpec DestinationAndCountedKeys() { return {.first = 1, .last = 1, .count_at = 2}; }

// How a command over many keys is put together again after it ran once for each key, on that key's
// shard, with the arguments of that key alone.
enum class Scatter : uint8_t {
  kNo,        // It borrows its shards instead.
  kSum,       // DEL
  kElements,  // MGET
  kAllOk,     // MSET
};

// What a command does with the channels among its arguments.
enum class Channels : uint8_t {
  kNone,
  kPublishes,  // To argument 1.
  // To or from all its arguments. These answer with pushes, not with replies.
  kSubscribes,
  kSubscribesToPatterns,
  kUnsubscribes,
};

struct Command {
  // In lower case. A subcommand is "parent|child"; the parent's row and its HELP are derived.
  std::string_view name;
  // An error that it returns replaces whatever it has written of its reply.
  Status (*run)(Call& call) = nullptr;
  // The number of words, the name included. Negative means at least that many.
  int arity = 0;
  uint32_t flags = 0;
  Family family = Family::kServer;
  KeySpec keys = {};
  KeyAccess first_key = KeyAccess::kByFlags;
  KeyAccess other_keys = KeyAccess::kByFlags;
  Scatter scatter = Scatter::kNo;
  Channels channels = Channels::kNone;
  // Too quick to be worth timing every call. The table sets it if it is kFast and not kBlocking.
  bool quick = false;
  bool opens_queue = false;  // MULTI.
  // It has no keys, and neither reads nor changes anything that a command changes. TIME.
  bool independent = false;
  // For kRunsScript, on the thread of that worker: says what the request can touch. False if that
  // cannot be told before it runs.
  bool (*reach)(const Command& command, Args args, int worker, ScriptReach& out) = nullptr;
  // For kRunsScript: whether this request would write, and so waits out CLIENT PAUSE WRITE.
  bool (*would_write)(Call& call) = nullptr;
  // Makes the request a condition of its transaction: EXEC asks this before it runs anything. If
  // the request itself fails, the next EXEC does not run, since a client that pipelines sends that
  // before it has seen the error.
  Result<bool> (*condition)(Call& call) = nullptr;
  // It reads one key, and its reply depends on nothing but the value. So a copy of that may answer.
  bool copyable = false;
  // The ACL categories that replace its family's, with spaces between.
  std::optional<std::string_view> categories = {};
  std::string_view syntax = {};   // The arguments, as in "key field increment".
  std::string_view summary = {};  // One short sentence.
  std::string_view differs = {};  // How it differs from Redis, if it does.

  // Set by the table: the rows are numbered from 0.
  uint32_t id = 0;
  bool one_key = false;  // Argument 1 is its only key, and it needs no other shard.
  // The first word of a request for it, after `rename-command`. Empty if no request reaches it.
  std::string_view request_name = {};
  // See CommandTable::Bind.
  void* state = nullptr;
  const std::type_info* state_type = nullptr;

  bool Has(uint32_t any_of) const { return (flags & any_of) != 0; }
  bool HasKeys() const { return keys.first != 0 || keys.count_at != 0 || keys.find != nullptr; }
  bool NeedsShards() const { return HasKeys() || Has(kAllShards | kRunsQueue); }
  bool Pushes() const { return channels > Channels::kPublishes; }
  bool Accepts(size_t words) const {
    return arity >= 0 ? words == static_cast<size_t>(arity) : words >= static_cast<size_t>(-arity);
  }
  // Replaces what `out` holds. The arity has been checked.
  void FindKeys(Args args, KeyList& out) const;
};

}  // namespace holdfast
