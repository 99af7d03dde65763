#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text/number.h"
#include "node/command/call.h"
#include "node/config/settings.h"
#include "node/features/acl/login.h"
#include "node/features/acl/user.h"
#include "node/features/keys/largest_value.h"
#include "storage/types/hash.h"
#include "storage/types/list.h"
#include "storage/types/set.h"
#include "storage/types/zset.h"

namespace holdfast {
namespace {

bool NamesKeys(std::string_view pattern) { return pattern.find('*') != std::string_view::npos; }

struct SortOptions {
  bool keeps_order = false;  // BY with a pattern that names no keys.
  bool descending = false;
  bool by_bytes = false;  // ALPHA
  int64_t offset = 0;
  int64_t count = -1;
  std::optional<std::string_view> by;
  std::vector<std::string_view> gets;
  size_t store_at = 0;
};

// Which keys a pattern reaches cannot be known beforehand, so the user must be free to read all. In
// a cluster, it needs the sorted key's hash tag before its star.
Status CheckPattern(Call& call, std::string_view option, std::string_view pattern) {
  if (!NamesKeys(pattern)) return Ok();
  const User& user = UserOf(call.client());
  if (!user.unrestricted && !user.ReadsEveryKeyIn(call.command(), call.ArgsFrom(0))) {
    return Error("ERR " + std::string(option) +
                 " option of SORT denied due to insufficient ACL permissions.");
  }
  if (!call.settings().cluster_enabled) return Ok();
  const std::string_view fixed = pattern.substr(0, pattern.find('*'));
  const size_t open = fixed.find('{');
  const size_t close = fixed.find('}', open);
  const bool tagged = close != std::string_view::npos && close > open + 1;
  if (tagged && SlotOf(fixed) == SlotOf(call.Arg(1))) return Ok();
  return Error("ERR " + std::string(option) +
               " option of SORT denied in Cluster mode when keys formed by the pattern may be in "
               "different slots.");
}

Result<SortOptions> ParseSortOptions(Call& call) {
  SortOptions options;
  for (size_t at = 2; at < call.ArgCount(); ++at) {
    const size_t left = call.ArgCount() - at - 1;
    if (call.ArgIs(at, "asc") || call.ArgIs(at, "desc")) {
      options.descending = call.ArgIs(at, "desc");
    } else if (call.ArgIs(at, "alpha")) {
      options.by_bytes = true;
    } else if (call.ArgIs(at, "limit") && left >= 2) {
      TRY(options.offset, call.Integer(++at));
      TRY(options.count, call.Integer(++at));
    } else if (call.ArgIs(at, "store") && left >= 1 && call.command().Has(kWrite)) {
      options.store_at = ++at;
    } else if (call.ArgIs(at, "by") && left >= 1) {
      options.by = call.Arg(++at);
      TRY(CheckPattern(call, "BY", *options.by));
      options.keeps_order |= !NamesKeys(*options.by);
    } else if (call.ArgIs(at, "get") && left >= 1) {
      options.gets.push_back(call.Arg(++at));
      TRY(CheckPattern(call, "GET", options.gets.back()));
    } else {
      return SyntaxError();
    }
  }
  return options;
}

template <bool kMayStore>
void FindSortKeys(Args args, KeyList& keys) {
  size_t store_at = 0;
  for (size_t at = 2; at + 1 < args.size(); ++at) {
    if (IsWord(args[at], "limit")) {
      at += 2;
    } else if (IsWord(args[at], "store")) {
      store_at = ++at;
    } else if (IsWord(args[at], "by") || IsWord(args[at], "get")) {
      keys.all_shards |= NamesKeys(args[++at]);
    }
  }
  if (kMayStore && store_at != 0) keys.positions.push_back(static_cast<uint32_t>(store_at));
}

// The string, or with "->" the hash field, that a pattern names once the element replaces its star.
// The command writes nothing before its last look, so the bytes stay where they are.
std::optional<std::string_view> LookUp(Call& call, std::string_view pattern,
                                       std::string_view element) {
  if (pattern == "#") return element;
  if (!NamesKeys(pattern)) return std::nullopt;
  const size_t star = pattern.find('*');
  const size_t arrow = pattern.find("->", star);
  const bool has_field = arrow != std::string_view::npos && arrow + 2 < pattern.size();
  std::string name(has_field ? pattern.substr(0, arrow) : pattern);
  name.replace(star, 1, element);

  const Entry* entry = call.Find(Key(call.db(), name));
  if (entry == nullptr || entry->type() != (has_field ? Type::kHash : Type::kString)) {
    return std::nullopt;
  }
  if (!has_field) return entry->string();
  return static_cast<const Hash*>(entry->object())->Find(pattern.substr(arrow + 2));
}

struct Item {
  std::string_view element;
  double score = 0;
  std::optional<std::string_view> weight = {};  // With BY and ALPHA.
};

// The elements lie in `text`, in order and a byte apart.
Result<std::vector<Item>> ItemsOf(const Entry* entry, std::string& text) {
  std::vector<Item> items;
  if (entry == nullptr) return items;
  std::vector<size_t> sizes;
  const auto add = [&](std::string_view element) {
    text.append(element).push_back(' ');
    sizes.push_back(element.size());
  };
  if (entry->type() == Type::kList) {
    static_cast<const List*>(entry->object())->ForEach(add);
  } else if (entry->type() == Type::kSet) {
    static_cast<const Set*>(entry->object())->ForEach(add);
  } else if (entry->type() == Type::kZSet) {
    static_cast<const ZSet*>(entry->object())->ForEach([&](ScoredMember it) { add(it.member); });
  } else {
    return WrongType();
  }
  items.reserve(sizes.size());
  for (const char* at = text.data(); const size_t size : sizes) {
    items.push_back({{at, size}});
    at += size + 1;
  }
  return items;
}

Result<double> ParseSortScore(std::string_view text) {
  if (const std::optional<double> score = ParseDouble(text)) return *score;
  return Error("ERR One or more scores can't be converted into double");
}

std::span<Item> Limited(std::span<Item> items, const SortOptions& options) {
  items = items.subspan(std::clamp<int64_t>(options.offset, 0, std::ssize(items)));
  return options.count < 0 ? items : items.first(std::min<size_t>(options.count, items.size()));
}

// Only those up to the end of the LIMIT come into order.
Status SortItems(Call& call, const SortOptions& options, std::span<Item> items) {
  for (Item& item : items) {
    if (options.by) item.weight = LookUp(call, *options.by, item.element);
    if (options.by_bytes) continue;
    TRY(item.score, ParseSortScore(options.by ? item.weight.value_or("0") : item.element));
  }
  const bool descending = options.descending;
  const bool by_weight = options.by && options.by_bytes;
  const auto before = [=](const Item& a, const Item& b) {
    if (a.score != b.score) return (a.score < b.score) != descending;
    const auto order = by_weight ? a.weight <=> b.weight : a.element <=> b.element;
    // Equals keep their order.
    return order == 0 ? a.element.data() < b.element.data() : (order < 0) != descending;
  };
  const auto end = Limited(items, options).end();
  std::nth_element(items.begin(), end, items.end(), before);
  std::sort(items.begin(), end, before);
  return Ok();
}

Status ReplyItems(Call& call, const SortOptions& options, std::span<const Item> items) {
  TRY(call.CheckReplyCount(items.size() * options.gets.size()));
  Reply& reply = call.reply();
  reply.Array(items.size() * options.gets.size());
  for (size_t i = 0; i < items.size() && !reply.overflowed(); ++i) {
    for (const std::string_view pattern : options.gets) {
      const std::optional<std::string_view> value = LookUp(call, pattern, items[i].element);
      value ? reply.Bulk(*value) : reply.Null();
    }
  }
  return Ok();
}

Status StoreItems(Call& call, const SortOptions& options, std::span<const Item> items) {
  if (items.empty()) {
    if (call.Delete(options.store_at)) call.Notify(kGenericEvents, "del", options.store_at);
    return call.ReplyInteger(0);
  }
  auto list = std::make_unique<List>();
  for (const Item& item : items) {
    for (const std::string_view pattern : options.gets) {
      list->Push(ListEnd::kBack, LookUp(call, pattern, item.element).value_or(""));
      // GET can repeat a long value for every element.
      if (list->MemoryUsage() > LargestValue(call.settings())) {
        return Error("OOM the result of SORT is too large for the memory limit");
      }
    }
  }
  const size_t size = list->size();
  call.Store(options.store_at, std::move(list));
  call.Notify(kListEvents, "sortstore", options.store_at);
  return call.ReplyInteger(size);
}

Status Sort(Call& call) {
  TRY(SortOptions options, ParseSortOptions(call));
  if (options.gets.empty()) options.gets.emplace_back("#");
  const Entry* entry = call.Find(1);
  std::string text;
  TRY(std::vector<Item> items, ItemsOf(entry, text));

  const bool is_set = entry != nullptr && entry->type() == Type::kSet;
  if (options.keeps_order && is_set && (options.store_at != 0 || !call.CanWait())) {
    // A set has no order to keep, and a stored list or a script should not depend on chance.
    options.keeps_order = false;
    options.by_bytes = true;
    options.by.reset();
  }
  if (!options.keeps_order) {
    TRY(SortItems(call, options, items));
  } else if (options.descending && !is_set) {
    std::reverse(items.begin(), items.end());
  }
  const std::span<const Item> chosen = Limited(items, options);
  return options.store_at != 0 ? StoreItems(call, options, chosen)
                               : ReplyItems(call, options, chosen);
}

// The keys that patterns name, and the destination.
constexpr KeySearch kSearches[] = {{KeyAccess::kReads}, {KeyAccess::kOverwrites}};
// SORT is filed under the types that it sorts.
constexpr std::string_view kSortedTypes = "set sortedset list";

constexpr Command kCommands[] = {
    {.name = "sort",
     .run = Sort,
     .arity = -2,
     .flags = kWrite | kGrows | kDangerous,
     .family = Family::kKeyspace,
     .keys = {.first = 1, .last = 1, .find = FindSortKeys<true>, .searches = kSearches},
     .first_key = KeyAccess::kReads,
     .other_keys = KeyAccess::kOverwrites,
     .categories = kSortedTypes,
     .syntax = "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC | DESC] [ALPHA] "
               "[STORE destination]",
     .summary = "Sorts the elements of a list, set or sorted set, and returns or stores them.",
     .differs = "ALPHA compares every byte, whatever the locale. A `GET` without `*` needs no "
                "leave to read every key."},
    {.name = "sort_ro",
     .run = Sort,
     .arity = -2,
     .flags = kReadOnly | kDangerous,
     .family = Family::kKeyspace,
     .keys = {.first = 1,
              .last = 1,
              .find = FindSortKeys<false>,
              .searches = std::span(kSearches).first(1)},
     .categories = kSortedTypes,
     .syntax = "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC | DESC] [ALPHA]",
     .summary = "SORT without STORE, so that a replica can run it.",
     .differs = "ALPHA compares every byte, whatever the locale. A `GET` without `*` needs no "
                "leave to read every key."},
};

}  // namespace

std::span<const Command> SortCommands() { return kCommands; }

}  // namespace holdfast
