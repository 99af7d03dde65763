#include "node/command/categories.h"

#include <fmt/core.h>

#include <algorithm>

namespace holdfast {
namespace {

constexpr std::string_view kCategories[] = {
    "keyspace",
    "read",
    "write",
    "set",
    "sortedset",
    "list",
    "hash",
    "string",
    "array",
    "bitmap",
    "hyperloglog",
    "geo",
    "stream",
    "bloom",
    "pubsub",
    "admin",
    "fast",
    "slow",
    "blocking",
    "dangerous",
    "connection",
    "transaction",
    "scripting",
    "lock",
    "cache",
    // Those of the modules that come with Redis 8.
    "cms",
    "cuckoo",
    "json",
    "search",
    "tdigest",
    "timeseries",
    "topk",
};

bool InCategory(const Command& command, std::string_view category) {
  if (category == "read") return command.Has(kReadOnly) && command.family != Family::kScripting;
  if (category == "write") return command.Has(kWrite);
  if (category == "admin" && command.Has(kAdmin)) return true;
  if (category == "fast") return command.Has(kFast);
  if (category == "slow") return !command.Has(kFast);
  if (category == "blocking") return command.Has(kBlocking);
  if (category == "dangerous") return command.Has(kDangerous | kAdmin);
  const bool only_parent = command.run == nullptr && !command.Has(kNotBuilt);
  if (only_parent) return false;
  if (command.categories) {
    return fmt::format(" {} ", *command.categories).find(fmt::format(" {} ", category)) !=
           std::string::npos;
  }
  return category == NamesOf(command.family).category;
}

}  // namespace

std::span<const std::string_view> CategoryNames() { return kCategories; }

std::vector<std::string_view> CategoriesOf(const Command& command) {
  std::vector<std::string_view> categories;
  for (const std::string_view category : kCategories) {
    if (InCategory(command, category)) categories.push_back(category);
  }
  return categories;
}

KeyAccess AccessOf(const Command& command, bool first_key) {
  const KeyAccess access = first_key ? command.first_key : command.other_keys;
  if (access != KeyAccess::kByFlags) return access;
  return command.Has(kReadOnly) ? KeyAccess::kReads : KeyAccess::kReadsAndWrites;
}

KeyAccess AccessOf(const Command& command, Args args, bool first_key) {
  return command.keys.access != nullptr ? command.keys.access(args) : AccessOf(command, first_key);
}

bool IsModuleCommand(std::string_view name) {
  constexpr std::string_view kPrefixes[] = {"_ft.",    "cf.",      "cms.",        "ft.",   "json.",
                                            "search.", "tdigest.", "timeseries.", "topk.", "ts."};
  constexpr std::string_view kNames[] = {"bf.debug", "vadd",  "vcard",     "vdim",   "vemb",
                                         "vgetattr", "vinfo", "vismember", "vlinks", "vrandmember",
                                         "vrange",   "vrem",  "vsetattr",  "vsim"};
  return std::ranges::count(kNames, name) != 0 ||
         std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

FamilyNames NamesOf(Family family) {
  switch (family) {
    case Family::kString:
      return {"Strings", "string", "string"};
    case Family::kBitmap:
      return {"Bitmaps", "bitmap", "bitmap"};
    case Family::kHyperLogLog:
      return {"HyperLogLog", "hyperloglog", "hyperloglog"};
    case Family::kHash:
      return {"Hashes", "hash", "hash"};
    case Family::kList:
      return {"Lists", "list", "list"};
    case Family::kSet:
      return {"Sets", "set", "set"};
    case Family::kSortedSet:
      return {"Sorted sets", "sorted-set", "sortedset"};
    case Family::kGeo:
      return {"Geo", "geo", "geo"};
    case Family::kStream:
      return {"Streams", "stream", "stream"};
    case Family::kBloom:
      return {"Bloom filters", "bf", "bloom"};
    case Family::kLock:
      return {"Locks", "lock", "lock"};
    case Family::kCache:
      return {"Cache protection", "cache", "cache"};
    case Family::kKeyspace:
      return {"Keys and databases", "generic", "keyspace"};
    case Family::kTransaction:
      return {"Transactions", "transactions", "transaction"};
    case Family::kScripting:
      return {"Scripts and functions", "scripting", "scripting"};
    case Family::kPubSub:
      return {"Publish and subscribe", "pubsub", "pubsub"};
    case Family::kConnection:
      return {"Connections", "connection", "connection"};
    case Family::kServer:
      return {"Server", "server", ""};
    case Family::kReplication:
      return {"Replica groups", "server", ""};
    case Family::kCluster:
      return {"Cluster", "cluster", ""};
    case Family::kSentinel:
      return {"The Sentinel port", "sentinel", ""};
    case Family::kArray:
      return {"Arrays", "array", "array"};
  }
  return {};
}

}  // namespace holdfast
