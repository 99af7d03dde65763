#include <string>
#include <vector>

#include "base/text/subsequence.h"
#include "node/command/call.h"
#include "node/features/strings/string_bounds.h"

namespace holdfast {
namespace {

struct LcsOptions {
  bool length_only = false;
  bool positions = false;
  bool with_sizes = false;
  int64_t min_size = 0;
};

Result<LcsOptions> ParseLcsOptions(const Call& call) {
  LcsOptions options;
  for (size_t at = 3; at < call.ArgCount(); ++at) {
    if (call.ArgIs(at, "idx")) {
      options.positions = true;
    } else if (call.ArgIs(at, "len")) {
      options.length_only = true;
    } else if (call.ArgIs(at, "withmatchlen")) {
      options.with_sizes = true;
    } else if (call.ArgIs(at, "minmatchlen") && at + 1 < call.ArgCount()) {
      TRY(options.min_size, call.Integer(++at));
    } else {
      return SyntaxError();
    }
  }
  if (options.positions && options.length_only) {
    return Error("ERR If you want both the length and indexes, please just use IDX.");
  }
  return options;
}

Result<std::string_view> Operand(Call& call, size_t at) {
  const Entry* entry = call.Find(at);
  if (entry != nullptr && entry->type() != Type::kString) {
    return Error("ERR The specified keys must contain string values");
  }
  return StringOrEmpty(entry);
}

// Redis's limit, which is on its table of four bytes a pair. Here it bounds the time.
Status CheckTableSize(const Call& call, size_t a_size, size_t b_size) {
  if (a_size + 1 <= call.settings().proto_max_bulk_len / 4 / (b_size + 1)) return Ok();
  return Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
}

void AddRuns(Reply& reply, std::vector<SharedRun> runs, const LcsOptions& options) {
  std::erase_if(runs, [&](const SharedRun& run) {
    return static_cast<int64_t>(run.size) < options.min_size;
  });
  reply.Array(runs.size());
  for (const SharedRun& run : runs) {
    reply.Array(options.with_sizes ? 3 : 2);
    for (const size_t start : {run.in_a, run.in_b}) {
      reply.Array(2);
      reply.Integer(static_cast<int64_t>(start));
      reply.Integer(static_cast<int64_t>(start + run.size - 1));
    }
    if (options.with_sizes) reply.Integer(static_cast<int64_t>(run.size));
  }
}

Status Lcs(Call& call) {
  TRY(const std::string_view a, Operand(call, 1));
  TRY(const std::string_view b, Operand(call, 2));
  TRY(const LcsOptions options, ParseLcsOptions(call));
  TRY(CheckTableSize(call, a.size(), b.size()));

  std::vector<SharedRun> runs = LongestCommonSubsequence(a, b);
  std::string shared;
  for (size_t i = runs.size(); i-- > 0;) shared += a.substr(runs[i].in_a, runs[i].size);
  if (options.length_only) return call.ReplyInteger(shared.size());
  if (!options.positions) return call.ReplyBulk(shared);
  call.reply().Map(2);
  call.reply().Bulk("matches");
  AddRuns(call.reply(), std::move(runs), options);
  call.reply().Bulk("len");
  return call.ReplyInteger(shared.size());
}

constexpr Command kCommands[] = {
    {.name = "lcs",
     .run = Lcs,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kString,
     .keys = KeyRange(1, 2),
     .syntax = "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]",
     .summary = "Finds the longest subsequence that two strings share."},
};

}  // namespace

std::span<const Command> LcsCommands() { return kCommands; }

}  // namespace holdfast
