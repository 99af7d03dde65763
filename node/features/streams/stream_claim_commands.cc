// Passing pending entries from one consumer to another, or back to the group.
#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "node/command/call.h"
#include "node/features/streams/consumer_turn.h"
#include "node/features/streams/stream_arguments.h"
#include "node/features/streams/stream_replies.h"

namespace holdfast {
namespace {

struct ClaimOptions {
  int64_t min_idle_ms = 0;
  int64_t time_ms = 0;
  int64_t deliveries = -1;  // Negative counts on from the present number.
  bool force = false;
  bool just_id = false;
  StreamId last_id;
};

enum class Claim : uint8_t { kTaken, kPassedOver, kEntryGone };

// An entry that has left the stream leaves the pending list too.
Claim TryClaim(ConsumerTurn& turn, StreamId id, const ClaimOptions& options) {
  if (!turn.stream().entries().Find(id)) {
    turn.Acknowledge(id);
    return Claim::kEntryGone;
  }
  const Delivery* before = turn.group().pending().Find(id);
  if (before == nullptr ? !options.force : !turn.IdleFor(*before, options.min_idle_ms)) {
    return Claim::kPassedOver;
  }
  int64_t deliveries = before == nullptr ? 1 : before->count;
  if (!options.just_id) deliveries = NextDelivery(deliveries);
  turn.Take(id, options.deliveries < 0 ? deliveries : options.deliveries, options.time_ms);
  return Claim::kTaken;
}

void AddClaimed(Reply& out, const Stream& stream, const std::vector<StreamId>& ids, bool just_id) {
  out.Array(ids.size());
  for (const StreamId id : ids)
    just_id ? AddId(out, id) : AddEntry(out, *stream.entries().Find(id));
}

// Reads one option of XCLAIM, and returns the position of the next.
Result<size_t> ParseClaimOption(const Call& call, size_t at, ClaimOptions& options) {
  if (call.ArgIs(at, "force") || call.ArgIs(at, "justid")) {
    (call.ArgIs(at, "force") ? options.force : options.just_id) = true;
    return at + 1;
  }
  const bool has_value = at + 1 < call.ArgCount();
  const int64_t now = call.now_ms();
  // A time in the future or before 1970 is taken for the client's clock being off.
  const auto plausible = [&](int64_t ms) { return ms >= 0 && ms <= now; };
  if (has_value && call.ArgIs(at, "idle")) {
    TRY(const int64_t idle, call.Integer(at + 1, "ERR Invalid IDLE option argument for XCLAIM"));
    options.time_ms = plausible(idle) ? now - idle : now;
  } else if (has_value && call.ArgIs(at, "time")) {
    TRY(const int64_t time, call.Integer(at + 1, "ERR Invalid TIME option argument for XCLAIM"));
    options.time_ms = plausible(time) ? time : now;
  } else if (has_value && call.ArgIs(at, "retrycount")) {
    TRY(options.deliveries,
        call.Integer(at + 1, "ERR Invalid RETRYCOUNT option argument for XCLAIM"));
  } else if (has_value && call.ArgIs(at, "lastid")) {
    TRY(options.last_id, ParseStreamId(call.Arg(at + 1)));
  } else {
    return Error(fmt::format("ERR Unrecognized XCLAIM option '{}'", call.Arg(at)));
  }
  return at + 2;
}

Status StreamClaim(Call& call) {
  TRY(Stream * stream, call.Write<Stream>(1));
  TRY(RequireGroup(call, stream));
  ClaimOptions options = {.time_ms = call.now_ms()};
  TRY(options.min_idle_ms, call.Integer(4, "ERR Invalid min-idle-time argument for XCLAIM"));
  std::vector<StreamId> ids;
  for (const std::string_view text : call.ArgsFrom(5)) {
    const Result<StreamId> id = ParseStreamId(text);
    if (!id.ok()) break;
    ids.push_back(*id);
  }
  for (size_t at = 5 + ids.size(); at < call.ArgCount();) {
    TRY(at, ParseClaimOption(call, at, options));
  }

  ConsumerTurn turn(call, 1, *stream, call.Arg(2), call.Arg(3));
  if (const GroupPosition now = turn.group().position(); options.last_id > now.last_delivered) {
    turn.MoveGroup({options.last_id, now.entries_read});
  }
  std::vector<StreamId> taken;
  for (const StreamId id : ids) {
    if (TryClaim(turn, id, options) == Claim::kTaken) taken.push_back(id);
  }
  AddClaimed(call.reply(), *stream, taken, options.just_id);
  return Ok();
}

std::optional<StreamId> PendingFrom(const ConsumerGroup& group, std::optional<StreamId> from) {
  const auto at = from ? group.pending().LowerBound(*from) : group.pending().end();
  return at == group.pending().end() ? std::nullopt : std::optional(at->key);
}

Status StreamAutoClaim(Call& call) {
  constexpr size_t kLooksPerClaim = 10;
  constexpr int64_t kMaxCount = INT64_MAX / 16;
  ClaimOptions options = {.time_ms = call.now_ms()};
  TRY(options.min_idle_ms, call.Integer(4, "ERR Invalid min-idle-time argument for XAUTOCLAIM"));
  TRY(const StreamId start, ParseRangeStart(call.Arg(5)));
  size_t count = 100;
  for (size_t at = 6; at < call.ArgCount(); ++at) {
    if (call.ArgIs(at, "justid")) {
      options.just_id = true;
      continue;
    }
    if (!call.ArgIs(at, "count") || ++at == call.ArgCount()) return SyntaxError();
    TRY(count, call.IntegerIn(at, 1, kMaxCount, "ERR COUNT must be > 0"));
  }
  TRY(Stream * stream, call.Write<Stream>(1));
  TRY(RequireGroup(call, stream));

  ConsumerTurn turn(call, 1, *stream, call.Arg(2), call.Arg(3));
  std::vector<StreamId> taken;
  std::vector<StreamId> gone;
  std::optional<StreamId> next = PendingFrom(turn.group(), start);
  for (size_t looks = count * kLooksPerClaim;
       next && looks != 0 && taken.size() + gone.size() < count; --looks) {
    const Claim claim = TryClaim(turn, *next, options);
    if (claim != Claim::kPassedOver) (claim == Claim::kTaken ? taken : gone).push_back(*next);
    next = PendingFrom(turn.group(), next->Next());
  }
  call.reply().Array(3);
  AddId(call.reply(), next.value_or(StreamId()));
  AddClaimed(call.reply(), *stream, taken, options.just_id);
  AddClaimed(call.reply(), *stream, gone, true);
  return Ok();
}

struct ReleaseOptions {
  Args ids;
  std::optional<int64_t> deliveries;
  bool uncount = false;  // The last delivery did not count.
  bool force = false;
};

Result<ReleaseOptions> ParseReleaseOptions(const Call& call) {
  ReleaseOptions options = {.uncount = call.ArgIs(3, "silent")};
  if (call.ArgIs(3, "fatal")) {
    options.deliveries = INT64_MAX;
  } else if (!options.uncount && !call.ArgIs(3, "fail")) {
    return Error("ERR mode must be SILENT, FAIL, or FATAL");
  }
  for (size_t at = 4; at < call.ArgCount(); ++at) {
    const bool has_value = at + 1 < call.ArgCount();
    if (has_value && call.ArgIs(at, "ids")) {
      TRY(const size_t count,
          call.IntegerIn(++at, 1, INT32_MAX, "ERR numids must be a positive integer"));
      if (count >= call.ArgCount() - at) return Error("ERR number of IDs doesn't match numids");
      options.ids = call.ArgsFrom(at + 1).first(count);
      at += count;
    } else if (has_value && call.ArgIs(at, "retrycount")) {
      TRY(options.deliveries, call.Integer(++at));
      if (*options.deliveries < 0) return Error("ERR Invalid RETRYCOUNT value, must be >= 0");
    } else if (call.ArgIs(at, "force")) {
      options.force = true;
    } else {
      return Error(fmt::format("ERR Unrecognized XNACK option '{}'", call.Arg(at)));
    }
  }
  if (options.ids.empty()) return Error("ERR syntax error, expected IDS keyword");
  return options;
}

Status StreamRelease(Call& call) {
  TRY(Stream * stream, call.Write<Stream>(1));
  TRY(RequireGroup(call, stream));
  TRY(const ReleaseOptions options, ParseReleaseOptions(call));
  TRY(const std::vector<StreamId> ids, ParseStreamIds(options.ids));
  size_t released = 0;
  for (const StreamId id : ids) {
    const Delivery* before = stream->FindGroup(call.Arg(2))->pending().Find(id);
    if (before == nullptr && !(options.force && stream->entries().Find(id))) continue;
    int64_t deliveries = before == nullptr ? 0 : before->count;
    if (options.uncount && deliveries > 0) --deliveries;
    stream->SetPending(call.Arg(2), id, {.count = options.deliveries.value_or(deliveries)});
    ++released;
  }
  return call.ReplyInteger(released);
}

constexpr Command kCommands[] = {
    {.name = "xclaim",
     .run = StreamClaim,
     .arity = -6,
     .flags = kWrite | kFast,
     .family = Family::kStream,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key group consumer min-idle id [id ...] [IDLE milliseconds] [TIME "
               "unix-milliseconds] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]",
     .summary = "Gives pending entries to another consumer."},
    {.name = "xautoclaim",
     .run = StreamAutoClaim,
     .arity = -6,
     .flags = kWrite | kFast,
     .family = Family::kStream,
     .keys = OneKey(),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key group consumer min-idle start [COUNT count] [JUSTID]",
     .summary = "Finds idle pending entries and gives them to a consumer."},
    {.name = "xnack",
     .run = StreamRelease,
     .arity = -7,
     .flags = kWrite | kFast,
     .family = Family::kStream,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key group SILENT|FAIL|FATAL IDS numids id [id ...] [RETRYCOUNT count] [FORCE]",
     .summary = "Hands pending entries back, for any consumer to claim at once."},
};

}  // namespace

std::span<const Command> StreamClaimCommands() { return kCommands; }

}  // namespace holdfast
