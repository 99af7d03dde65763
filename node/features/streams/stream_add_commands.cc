// Adding entries, and what governs that: trimming, the last ID and producers' receipts.
#include <fmt/core.h>

#include <string>

#include "node/command/call.h"
#include "node/config/settings.h"
#include "node/features/streams/add_options.h"
#include "node/features/streams/stream_arguments.h"
#include "node/features/streams/stream_replies.h"

namespace holdfast {
namespace {

Result<StreamId> ChooseId(const StreamAddOptions& options, StreamId last, uint64_t now_ms) {
  if (last == StreamId::Max()) {
    return Error("ERR The stream has exhausted the last possible ID, unable to add more items");
  }
  if (!options.ms) return now_ms > last.ms ? StreamId{now_ms, 0} : *last.Next();
  const uint64_t next_sequence = *options.ms == last.ms ? last.sequence + 1 : 0;
  const StreamId id = {*options.ms, options.sequence.value_or(next_sequence)};
  if (id > last) return id;
  return Error("ERR The ID specified in XADD is equal or smaller than the target stream top item");
}

size_t TrimAndNotify(Call& call, Stream& stream, const TrimRule& rule) {
  const size_t removed = TrimOldest(stream, rule);
  if (removed != 0) call.Notify(kStreamEvents, "xtrim", 1);
  return removed;
}

// The ID that the message got when it first came, if this is a repeat.
std::optional<StreamId> CountRepeat(Stream& stream, std::string_view producer,
                                    std::string_view token) {
  const auto earlier = stream.receipts().Find(producer, token);
  const ReceiptCounts counts = stream.receipt_counts();
  if (earlier) stream.SetReceiptCounts({counts.added, counts.repeats + 1});
  return earlier;
}

Status StreamAdd(Call& call) {
  TRY(const StreamAddOptions options, ParseAddOptions(call));
  TRY(Stream * stream, options.may_create ? call.WriteOrCreate<Stream>(1) : call.Write<Stream>(1));
  if (stream == nullptr) return call.ReplyNull();
  std::string token(options.token);
  if (!options.producer.empty()) {
    if (token.empty()) token = Receipts::TokenFor(options.pairs);
    if (const auto earlier = CountRepeat(*stream, options.producer, token)) {
      return call.ReplyBulk(StreamIdText(*earlier).view());
    }
  }
  TRY(const StreamId id, ChooseId(options, stream->history().last_id, call.now_ms()));
  std::string buffer;
  stream->Append(StreamEntry::Encode(id, options.pairs, buffer),
                 call.settings().stream_node_max_entries);
  if (!options.producer.empty()) stream->AddReceipt({options.producer, token, id});
  call.Notify(kStreamEvents, "xadd", 1);
  if (options.trim) TrimAndNotify(call, *stream, *options.trim);
  return call.ReplyBulk(StreamIdText(id).view());
}

Status StreamTrim(Call& call) {
  TRY(const TrimRule rule, ParseTrimOptions(call));
  TRY(Stream * stream, call.Write<Stream>(1));
  return call.ReplyInteger(stream == nullptr ? 0 : TrimAndNotify(call, *stream, rule));
}

struct HistoryChange {
  StreamId last_id;
  StreamId max_deleted_id;  // 0-0 leaves it as it is.
  std::optional<int64_t> entries_added;
};

Result<HistoryChange> ParseHistoryChange(const Call& call) {
  HistoryChange change;
  TRY(change.last_id, ParseStreamId(call.Arg(2)));
  for (size_t at = 3; at < call.ArgCount(); at += 2) {
    if (at + 1 == call.ArgCount()) return SyntaxError();
    if (call.ArgIs(at, "entriesadded")) {
      TRY(change.entries_added, call.Integer(at + 1));
      if (*change.entries_added < 0) return Error("ERR entries_added must be positive");
      continue;
    }
    if (!call.ArgIs(at, "maxdeletedid")) return SyntaxError();
    TRY(change.max_deleted_id, ParseStreamId(call.Arg(at + 1)));
    if (change.last_id < change.max_deleted_id) {
      return Error(
          "ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id");
    }
  }
  return change;
}

Status StreamSetId(Call& call) {
  TRY(const HistoryChange change, ParseHistoryChange(call));
  TRY(Stream * stream, call.Write<Stream>(1));
  if (stream == nullptr) return NoSuchKey();
  StreamHistory history = stream->history();
  if (change.last_id < history.max_deleted_id) {
    return Error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id");
  }
  if (change.last_id < stream->entries().LastId()) {
    return Error("ERR The ID specified in XSETID is smaller than the target stream top item");
  }
  history.last_id = change.last_id;
  if (change.max_deleted_id != StreamId()) history.max_deleted_id = change.max_deleted_id;
  if (change.entries_added) history.entries_added = *change.entries_added;
  if (history.entries_added < stream->size()) {
    return Error(
        "ERR The entries_added specified in XSETID is smaller than the target stream length");
  }
  stream->SetHistory(history);
  call.Notify(kStreamEvents, "xsetid", 1);
  return call.ReplyOk();
}

// Reads the value of the option at `at` into `limit`, which is 0 until then.
Status ParseLimit(const Call& call, size_t at, std::string_view name, int64_t max,
                  std::string_view unit, int64_t& limit) {
  if (limit != 0) return Error(fmt::format("ERR {} specified multiple times", name));
  TRY(limit, call.Integer(at + 1));
  if (limit >= 1 && limit <= max) return Ok();
  return Error(fmt::format("ERR {} must be between 1 and {} {}", name, max, unit));
}

Status StreamConfigure(Call& call) {
  TRY(Stream * stream, call.Write<Stream>(1));
  if (stream == nullptr) return NoSuchKey();
  if (call.ArgCount() == 2) return Error("ERR At least one parameter must be specified");
  ReceiptLimits limits = {0, 0};
  for (size_t at = 2; at < call.ArgCount(); at += 2) {
    const bool has_value = at + 1 < call.ArgCount();
    if (has_value && call.ArgIs(at, "idmp-duration")) {
      TRY(ParseLimit(call, at, "IDMP-DURATION", ReceiptLimits::kMaxSeconds, "seconds",
                     limits.seconds));
    } else if (has_value && call.ArgIs(at, "idmp-maxsize")) {
      TRY(ParseLimit(call, at, "IDMP-MAXSIZE", ReceiptLimits::kMaxPerProducer, "entries",
                     limits.per_producer));
    } else {
      return SyntaxError();
    }
  }
  if (limits.seconds == 0) limits.seconds = stream->receipts().limits().seconds;
  if (limits.per_producer == 0) limits.per_producer = stream->receipts().limits().per_producer;
  stream->SetReceiptLimits(limits);
  return call.ReplyOk();
}

Status StreamRecordReceipt(Call& call) {
  TRY(const StreamId id, ParseStreamId(call.Arg(4)));
  const Receipt receipt = {call.Arg(2), call.Arg(3), id};
  if (receipt.producer.empty()) return Error("ERR producer ID must be non-empty");
  if (receipt.token.empty()) return Error("ERR idempotent ID must be non-empty");
  TRY(Stream * stream, call.Write<Stream>(1));
  if (stream == nullptr) return NoSuchKey();
  if (!stream->entries().Find(id)) return Error("ERR No such message in stream");
  const auto earlier = stream->receipts().Find(receipt.producer, receipt.token);
  if (earlier && *earlier != id) {
    return Error("ERR IID already exists for this producer with a different stream ID");
  }
  if (!earlier) stream->AddReceipt(receipt);
  return call.ReplyOk();
}

constexpr Command kCommands[] = {
    {.name = "xadd",
     .run = StreamAdd,
     .arity = -5,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kStream,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key [NOMKSTREAM] [KEEPREF|DELREF|ACKED] [IDMPAUTO producer|IDMP producer token] "
               "[MAXLEN|MINID [=|~] threshold [LIMIT count]] *|id field value [field value ...]",
     .summary = "Appends an entry, and may trim the oldest.",
     .differs = "IDMPAUTO does not recognise a message that Redis took before a DUMP."},
    {.name = "xtrim",
     .run = StreamTrim,
     .arity = -4,
     .flags = kWrite,
     .family = Family::kStream,
     .keys = OneKey(),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key MAXLEN|MINID [=|~] threshold [LIMIT count] [KEEPREF|DELREF|ACKED]",
     .summary = "Removes the oldest entries.",
     .differs = "With ~, blocks of long entries may end at other places than Redis's."},
    {.name = "xsetid",
     .run = StreamSetId,
     .arity = -3,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kStream,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key last-id [ENTRIESADDED count] [MAXDELETEDID id]",
     .summary = "Sets the last ID and the counters."},
    {.name = "xcfgset",
     .run = StreamConfigure,
     .arity = -2,
     .flags = kWrite | kFast,
     .family = Family::kStream,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key [IDMP-DURATION seconds] [IDMP-MAXSIZE count]",
     .summary = "Sets how long, and for how many messages, XADD recognises a repeat."},
    {.name = "xidmprecord",
     .run = StreamRecordReceipt,
     .arity = 5,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kStream,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key producer token id",
     .summary = "Ties a producer's token to an entry that exists."},
};

}  // namespace

std::span<const Command> StreamAddCommands() { return kCommands; }

}  // namespace holdfast
