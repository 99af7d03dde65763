// Reading what is new in several streams, alone or as a group's consumer, and waiting for it.
#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "node/command/call.h"
#include "node/features/streams/consumer_turn.h"
#include "node/features/streams/read_options.h"
#include "node/features/streams/stream_arguments.h"
#include "node/features/streams/stream_replies.h"
#include "storage/types/stream/progress.h"

namespace holdfast {
namespace {

// What ">" stands for. As in Redis, spelling it out has the same meaning.
constexpr StreamId kUndelivered = StreamId::Max();

template <typename StreamType>
struct Source {
  size_t key_at;
  StreamType* stream;
  StreamId after;
};

// The streams that have something to give: a map in RESP3, and an array of pairs in RESP2.
class StreamsReply {
 public:
  explicit StreamsReply(Reply& out) : out_(out), start_(out.mark()) {}

  bool empty() const { return size_ == 0; }
  // The entries follow.
  void Begin(std::string_view key) {
    if (!out_.resp3()) out_.Array(2);
    out_.Bulk(key);
    ++size_;
  }
  Status Finish() {
    if (empty()) {
      out_.NullArray();
    } else if (out_.resp3()) {
      out_.MapAt(start_, size_);
    } else {
      out_.ArrayAt(start_, size_);
    }
    return Ok();
  }

 private:
  Reply& out_;
  Reply::Mark start_;
  size_t size_ = 0;
};

Result<StreamId> ParseReadStart(std::string_view text, const Stream* stream) {
  if (text == ">") {
    return Error(
        "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> "
        "<consumer> option.");
  }
  if (text != "$" && text != "+") return ParseStreamId(text);
  if (stream == nullptr) return StreamId();
  if (text == "$") return stream->history().last_id;
  return stream->entries().LastId().Previous().value_or(StreamId());
}

Status StreamRead(Call& call) {
  TRY(const ReadOptions options, ParseReadOptions(call, false));
  std::vector<Source<const Stream>> sources;
  for (size_t at = options.first_key; sources.size() < options.key_count; ++at) {
    TRY(const Stream* stream, call.Read<Stream>(at));
    TRY(const StreamId after, ParseReadStart(call.Arg(options.IdAt(at)), stream));
    sources.push_back({at, stream, after});
  }
  StreamsReply reply(call.reply());
  for (const auto& [key_at, stream, after] : sources) {
    if (stream == nullptr || stream->entries().LastId() <= after) continue;
    reply.Begin(call.Arg(key_at));
    AddEntries(call.reply(), stream->entries(), {.from = *after.Next(), .count = options.count});
  }
  if (!reply.empty() || !options.timeout_ms || !call.CanWait()) return reply.Finish();

  Status blocked =
      call.Block(options.first_key, options.key_count, Type::kStream, *options.timeout_ms);
  for (const auto& source : sources) {
    const size_t id_at = options.IdAt(source.key_at);
    if (call.Arg(id_at) == "$") call.ReplaceArg(id_at, StreamIdText(source.after).view());
  }
  return blocked;
}

Result<Source<Stream>> FindGroupSource(Call& call, const ReadOptions& options, size_t key_at) {
  TRY(Stream * stream, call.Write<Stream>(key_at));
  if (stream == nullptr || stream->FindGroup(*options.group) == nullptr) {
    return Error(fmt::format(
        "NOGROUP No such key '{}' or consumer group '{}' in XREADGROUP with GROUP option",
        call.Arg(key_at), *options.group));
  }
  const std::string_view text = call.Arg(options.IdAt(key_at));
  if (text == "$" || text == "+") {
    return Error(fmt::format(
        "ERR The {0} ID is meaningless in the context of XREADGROUP: you want to read the history "
        "of this consumer by specifying a proper ID, or use the > ID to get new messages. The {0} "
        "ID would just return an empty result set.",
        text));
  }
  TRY(const StreamId after, text == ">" ? kUndelivered : ParseStreamId(text));
  return Source<Stream>{key_at, stream, after};
}

// The consumer's own pending entries. One that was deleted shows as its ID alone.
void AddHistory(Reply& out, ConsumerTurn& turn, StreamId from, size_t count) {
  std::vector<StreamId> ids;
  turn.group().VisitOwned(turn.consumer(), from,
                          [&](StreamId id) { return ids.push_back(id), ids.size() < count; });
  out.Array(ids.size());
  for (const StreamId id : ids) {
    if (const auto entry = turn.stream().entries().Find(id)) {
      AddEntry(out, *entry);
      turn.Redeliver(id);
    } else {
      out.Array(2);
      AddId(out, id);
      out.NullArray();
    }
  }
}

// What a read of ">" gives from one stream.
struct Batch {
  size_t size() const { return claimed.size() + fresh.size(); }

  std::vector<StreamEntry> claimed;
  std::vector<StreamEntry> fresh;
  int64_t next_claim_ms = kNever;  // When the first entry that is not idle enough will be.
};

Batch GatherBatch(const ConsumerTurn& turn, const ReadOptions& options) {
  const ConsumerGroup& group = turn.group();
  const EntryLog& entries = turn.stream().entries();
  Batch batch;
  for (auto at = group.by_age().begin();
       options.claim_idle_ms && at != group.by_age().end() && batch.size() < options.count; ++at) {
    const Delivery& delivery = *group.pending().Find(at->value);
    if (!turn.IdleFor(delivery, *options.claim_idle_ms)) {
      batch.next_claim_ms =
          delivery.time_ms + std::min(*options.claim_idle_ms, kNever - delivery.time_ms);
      break;
    }
    if (const auto entry = entries.Find(at->value)) batch.claimed.push_back(*entry);
  }
  const StreamId last = group.position().last_delivered;
  if (last < entries.LastId() && batch.size() < options.count) {
    entries.VisitRising(*last.Next(), StreamId::Max(), [&](const StreamEntry& entry) {
      batch.fresh.push_back(entry);
      return batch.size() < options.count;
    });
  }
  return batch;
}

// With CLAIM, each entry also tells how long it was idle and how often it had been delivered.
void Deliver(Call& call, ConsumerTurn& turn, const ReadOptions& options, const Batch& batch) {
  Reply& out = call.reply();
  const auto add = [&](const StreamEntry& entry, Delivery before) {
    AddEntry(out, entry, options.claim_idle_ms ? 2 : 0);
    if (!options.claim_idle_ms) return;
    out.Integer(std::max<int64_t>(0, call.now_ms() - before.time_ms));
    out.Integer(before.count);
  };
  out.Array(batch.size());
  for (const StreamEntry& entry : batch.claimed) {
    const Delivery before = *turn.group().pending().Find(entry.id);
    add(entry, before);
    turn.Take(entry.id, NextDelivery(before.count), call.now_ms());
  }
  GroupPosition position = turn.group().position();
  for (const StreamEntry& entry : batch.fresh) {
    add(entry, {.time_ms = call.now_ms()});
    position = Advanced(turn.stream(), position, entry.id);
    if (!options.no_ack) turn.Take(entry.id, 1, call.now_ms());
  }
  if (!batch.fresh.empty()) turn.MoveGroup(position);
}

Status StreamReadGroup(Call& call) {
  TRY(ReadOptions options, ParseReadOptions(call, true));
  std::vector<Source<Stream>> sources;
  for (size_t at = options.first_key; sources.size() < options.key_count; ++at) {
    TRY(sources.emplace_back(), FindGroupSource(call, options, at));
  }
  StreamsReply reply(call.reply());
  int64_t next_claim_ms = kNever;
  for (const auto& [key_at, stream, after] : sources) {
    ConsumerTurn turn(call, key_at, *stream, *options.group, options.consumer);
    if (after != kUndelivered) {
      reply.Begin(call.Arg(key_at));
      AddHistory(call.reply(), turn, *after.Next(), options.count);
      options.claim_idle_ms.reset();  // As in Redis, for the streams that follow as well.
      continue;
    }
    const Batch batch = GatherBatch(turn, options);
    next_claim_ms = std::min(next_claim_ms, batch.next_claim_ms);
    if (batch.size() == 0) continue;
    reply.Begin(call.Arg(key_at));
    Deliver(call, turn, options, batch);
  }
  if (!reply.empty() || !options.timeout_ms || !call.CanWait()) return reply.Finish();
  // It gets an error as soon as its stream is deleted or replaced.
  TRY(call.Block(options.first_key, options.key_count, Type::kStream, *options.timeout_ms,
                 {.runs_without_key = true}));
  if (next_claim_ms != kNever) call.RunAgainAt(next_claim_ms);
  return Ok();
}

template <int8_t kFrom>
constexpr KeySearch kStreams[] = {{.keyword = "STREAMS", .from = kFrom, .last = -1, .limit = 2}};

constexpr Command kCommands[] = {
    {.name = "xread",
     .run = StreamRead,
     .arity = -4,
     .flags = kReadOnly | kBlocking,
     .family = Family::kStream,
     .keys = {.find = FindStreamKeys, .searches = kStreams<1>},
     .syntax = "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
     .summary = "Reads the entries after an ID from each stream, and may wait for some."},
    {.name = "xreadgroup",
     .run = StreamReadGroup,
     .arity = -7,
     .flags = kWrite | kBlocking,
     .family = Family::kStream,
     .keys = {.find = FindStreamKeys, .searches = kStreams<4>},
     .first_key = KeyAccess::kReads,
     .other_keys = KeyAccess::kReads,
     .syntax = "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle] [NOACK] "
               "STREAMS key [key ...] id [id ...]",
     .summary = "Reads entries as one of a group's consumers, and may wait for some.",
     .differs = "Any change to a group, by this or another command, aborts a WATCH of its stream."},
};

}  // namespace

std::span<const Command> StreamReadCommands() { return kCommands; }

}  // namespace holdfast
