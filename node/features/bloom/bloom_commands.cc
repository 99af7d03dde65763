// Bloom filters, with the commands and replies of RedisBloom.
#include <array>
#include <string>

#include "node/command/call.h"
#include "storage/types/bloom_filter.h"

namespace holdfast {
namespace {

Status NotFound() { return Error("ERR not found"); }
Status AlreadyExists() { return Error("ERR item exists"); }

Result<double> ParseErrorRate(const Call& call, size_t at) {
  TRY(const double rate, call.Double(at, "ERR bad error rate"));
  if (rate > 0 && rate < 1) return rate;
  return Error("ERR error rate must be in the range (0.000000, 1.000000)");
}

Result<int64_t> ParseCapacity(const Call& call, size_t at) {
  TRY(call.Integer(at, "ERR bad capacity"));
  return call.IntegerIn(at, 1, BloomOptions::kMaxCapacity,
                        "ERR capacity must be in the range [1, 1073741824]");
}

// The options that BF.RESERVE and BF.INSERT share.
class Scaling {
 public:
  // Reads the option at `at`, and leaves `at` on its last word.
  Status ParseOption(const Call& call, size_t& at) {
    if (call.ArgIs(at, "nonscaling")) {
      fixed_ = true;
      return Ok();
    }
    if (!call.ArgIs(at, "expansion")) return Error("ERR Unknown argument received");
    if (++at == call.ArgCount()) return Error("ERR no expansion");
    TRY(call.Integer(at, "ERR bad expansion"));
    TRY(expansion_, call.IntegerIn(at, 0, BloomOptions::kMaxExpansion,
                                   "ERR expansion must be in the range [0, 32768]"));
    return Ok();
  }

  Status ApplyTo(BloomOptions& options) const {
    if (fixed_ && expansion_ > 0) return Error("ERR Nonscaling filters cannot expand");
    options.expansion = fixed_ ? 0 : expansion_.value_or(options.expansion);
    return Ok();
  }

 private:
  bool fixed_ = false;
  std::optional<int64_t> expansion_;
};

Status Reserve(Call& call) {
  BloomOptions options;
  TRY(options.error_rate, ParseErrorRate(call, 2));
  TRY(options.capacity, ParseCapacity(call, 3));
  Scaling scaling;
  for (size_t at = 4; at < call.ArgCount(); ++at) TRY(scaling.ParseOption(call, at));
  TRY(scaling.ApplyTo(options));
  TRY(const BloomFilter* existing, call.Write<BloomFilter>(1));
  if (existing != nullptr) return AlreadyExists();
  TRY(auto filter, BloomFilter::Make(options));
  call.Store(1, std::move(filter));
  call.Notify(kModuleEvents, "bf.reserve", 1);
  return call.ReplyOk();
}

// Without options, a missing filter is an error.
Result<BloomFilter*> OpenToAdd(Call& call, const std::optional<BloomOptions>& options) {
  TRY(BloomFilter* const existing, call.Write<BloomFilter>(1));
  if (existing != nullptr) return existing;
  if (!options) return NotFound();
  TRY(auto filter, BloomFilter::Make(*options));
  call.Store(1, std::move(filter));
  return call.Write<BloomFilter>(1);
}

// Replies whether the item is new, unless there is no room for it.
Status AddItem(Call& call, BloomFilter& filter, std::string_view item) {
  using Addition = BloomFilter::Addition;
  const Addition addition = filter.Add(item);
  if (addition == Addition::kFull) return Error("ERR non scaling filter is full");
  if (addition == Addition::kAtSizeLimit) {
    return Error("ERR the filter cannot grow past 512 MB or 1024 sub-filters");
  }
  call.reply().Bool(addition == Addition::kAdded);
  return Ok();
}

Status AddOne(Call& call) {
  TRY(BloomFilter* const filter, OpenToAdd(call, BloomOptions()));
  const size_t before = filter->size();
  TRY(AddItem(call, *filter, call.Arg(2)));
  if (filter->size() > before) call.Notify(kModuleEvents, "bf.add", 1);
  return Ok();
}

Status AddItems(Call& call, Args items, const std::optional<BloomOptions>& options) {
  TRY(BloomFilter* const filter, OpenToAdd(call, options));
  const size_t before = filter->size();
  call.reply().Array(items.size());
  for (const std::string_view item : items) {
    if (const Status added = AddItem(call, *filter, item); !added.ok()) {
      call.reply().Error(added.message());
    }
  }
  if (filter->size() > before) call.Notify(kModuleEvents, "bf.add", 1);
  return Ok();
}

Status AddMany(Call& call) { return AddItems(call, call.ArgsFrom(2), BloomOptions()); }

Status Insert(Call& call) {
  BloomOptions options;
  Scaling scaling;
  bool sized = false;
  bool create = true;
  size_t at = 2;
  // ITEMS and an item must follow the options.
  for (; at + 1 < call.ArgCount() && !call.ArgIs(at, "items"); ++at) {
    if (call.ArgIs(at, "capacity")) {
      TRY(options.capacity, ParseCapacity(call, ++at));
      sized = true;
    } else if (call.ArgIs(at, "error")) {
      TRY(options.error_rate, ParseErrorRate(call, ++at));
      sized = true;
    } else if (call.ArgIs(at, "nocreate")) {
      create = false;
    } else {
      TRY(scaling.ParseOption(call, at));
    }
  }
  if (at + 1 >= call.ArgCount()) return WrongArity(call.command().name);
  if (sized && !create) return Error("ERR NOCREATE cannot be used together with CAPACITY or ERROR");
  TRY(scaling.ApplyTo(options));
  return AddItems(call, call.ArgsFrom(at + 1), create ? std::optional(options) : std::nullopt);
}

template <bool kInArray>
Status Exists(Call& call) {
  TRY(const BloomFilter* filter, call.Read<BloomFilter>(1));
  if (kInArray) call.reply().Array(call.ArgCount() - 2);
  for (const std::string_view item : call.ArgsFrom(2)) {
    call.reply().Bool(filter != nullptr && filter->MayContain(item));
  }
  return Ok();
}

Status Cardinality(Call& call) {
  TRY(const BloomFilter* filter, call.Read<BloomFilter>(1));
  return call.ReplyInteger(filter == nullptr ? 0 : filter->size());
}

struct InfoField {
  void AddTo(Reply& reply, bool labelled) const {
    if (labelled) reply.Simple(label);
    if (value) {
      reply.Integer(static_cast<int64_t>(*value));
    } else {
      reply.Null();
    }
  }

  std::string_view option;
  std::string_view label;
  std::optional<uint64_t> value;
};

Status Info(Call& call) {
  if (call.ArgCount() > 3) return WrongArity(call.command().name);
  TRY(const BloomFilter* filter, call.Read<BloomFilter>(1));
  if (filter == nullptr) return NotFound();
  const uint64_t expansion = filter->expansion();
  const std::array<InfoField, 5> fields = {{
      {"capacity", "Capacity", filter->capacity()},
      {"size", "Size", filter->bytes()},
      {"filters", "Number of filters", filter->layer_count()},
      {"items", "Number of items inserted", filter->size()},
      {"expansion", "Expansion rate", expansion == 0 ? std::nullopt : std::optional(expansion)},
  }};
  Reply& reply = call.reply();
  if (call.ArgCount() == 2) {
    reply.Map(fields.size());
    for (const InfoField& field : fields) field.AddTo(reply, true);
    return Ok();
  }
  for (const InfoField& field : fields) {
    if (!call.ArgIs(2, field.option)) continue;
    reply.resp3() ? reply.Map(1) : reply.Array(1);
    field.AddTo(reply, reply.resp3());
    return Ok();
  }
  return Error("ERR Invalid information value");
}

// The header's chunk has this iterator, and a chunk of bits has this plus the offset of its end.
constexpr int64_t kHeaderIterator = 1;

Result<int64_t> ParseIterator(const Call& call) {
  return call.IntegerIn(2, 0, INT64_MAX, "ERR Second argument must be numeric");
}

Status ScanDump(Call& call) {
  constexpr size_t kChunkBytes = size_t{1} << 20;
  TRY(const BloomFilter* filter, call.Read<BloomFilter>(1));
  if (filter == nullptr) return NotFound();
  TRY(const int64_t iterator, ParseIterator(call));
  call.reply().Array(2);
  if (iterator == 0) {
    call.reply().Integer(kHeaderIterator);
    return call.ReplyBulk(filter->Header());
  }
  const uint64_t offset = filter->SkipBlank(iterator - kHeaderIterator);
  const std::string chunk = filter->ReadBytes(offset, kChunkBytes);
  const auto end = static_cast<int64_t>(offset + chunk.size());
  call.reply().Integer(chunk.empty() ? 0 : kHeaderIterator + end);
  return call.ReplyBulk(chunk);
}

Status LoadChunk(Call& call) {
  TRY(const int64_t iterator, ParseIterator(call));
  TRY(BloomFilter* const filter, call.Write<BloomFilter>(1));
  const std::string_view chunk = call.Arg(3);
  if (iterator == kHeaderIterator) {
    std::unique_ptr<BloomFilter> loaded = BloomFilter::FromHeader(chunk);
    if (loaded == nullptr) return Error("ERR received bad data");
    call.Store(1, std::move(loaded));
  } else {
    if (filter == nullptr) return NotFound();
    const int64_t offset = iterator - kHeaderIterator - static_cast<int64_t>(chunk.size());
    if (offset < 0 || !filter->WriteBytes(offset, chunk)) {
      return Error("ERR invalid offset - the chunk does not fit the filter");
    }
  }
  call.Notify(kModuleEvents, "bf.loadchunk", 1);
  return call.ReplyOk();
}

constexpr Command kCommands[] = {
    {.name = "bf.reserve",
     .run = Reserve,
     .arity = -4,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kBloom,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key error_rate capacity [EXPANSION expansion] [NONSCALING]",
     .summary = "Creates an empty Bloom filter.",
     .differs = "A filter holds at most 512 MB of bits, in at most 1,024 sub-filters. Memory is "
                "taken as bits are set."},
    {.name = "bf.add",
     .run = AddOne,
     .arity = 3,
     .flags = kWrite | kGrows,
     .family = Family::kBloom,
     .keys = OneKey(),
     .syntax = "key item",
     .summary =
         "Adds an item. A new filter starts with a capacity of 100 and an error rate of 1%."},
    {.name = "bf.madd",
     .run = AddMany,
     .arity = -3,
     .flags = kWrite | kGrows,
     .family = Family::kBloom,
     .keys = OneKey(),
     .syntax = "key item [item ...]",
     .summary = "Adds several items."},
    {.name = "bf.insert",
     .run = Insert,
     .arity = -4,
     .flags = kWrite | kGrows,
     .family = Family::kBloom,
     .keys = OneKey(),
     .syntax = "key [CAPACITY capacity] [ERROR error_rate] [EXPANSION expansion] [NOCREATE] "
               "[NONSCALING] ITEMS item [item ...]",
     .summary = "Adds items, and says how to create the filter if it is missing."},
    {.name = "bf.exists",
     .run = Exists<false>,
     .arity = 3,
     .flags = kReadOnly,
     .family = Family::kBloom,
     .keys = OneKey(),
     .syntax = "key item",
     .summary = "Tells whether an item may have been added."},
    {.name = "bf.mexists",
     .run = Exists<true>,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kBloom,
     .keys = OneKey(),
     .syntax = "key item [item ...]",
     .summary = "Tells whether each of several items may have been added."},
    {.name = "bf.card",
     .run = Cardinality,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kBloom,
     .keys = OneKey(),
     .syntax = "key",
     .summary = "Counts the items that the filter took to be new."},
    {.name = "bf.info",
     .run = Info,
     .arity = -2,
     .flags = kReadOnly | kFast,
     .family = Family::kBloom,
     .keys = OneKey(),
     .syntax = "key [CAPACITY|SIZE|FILTERS|ITEMS|EXPANSION]",
     .summary = "Describes a filter.",
     .differs = "Size is the length of the filter's bits, in bytes."},
    {.name = "bf.scandump",
     .run = ScanDump,
     .arity = 3,
     .flags = kReadOnly,
     .family = Family::kBloom,
     .keys = OneKey(),
     .syntax = "key iterator",
     .summary = "Gives a filter in chunks, from iterator 0 until it returns 0.",
     .differs = "The chunks are in Holdfast's own format, which RedisBloom cannot load."},
    {.name = "bf.loadchunk",
     .run = LoadChunk,
     .arity = 4,
     .flags = kWrite | kGrows,
     .family = Family::kBloom,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key iterator data",
     .summary = "Loads a chunk from BF.SCANDUMP. The first one replaces any filter at the key.",
     .differs = "Chunks from RedisBloom are refused, since its hashing differs."},
};

}  // namespace

std::span<const Command> BloomCommands() { return kCommands; }

}  // namespace holdfast
