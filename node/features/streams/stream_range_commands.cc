// Looking at a stream's entries.
#include "node/command/call.h"
#include "node/features/streams/stream_arguments.h"
#include "node/features/streams/stream_replies.h"

namespace holdfast {
namespace {

Status StreamLength(Call& call) {
  TRY(const Stream* stream, call.Read<Stream>(1));
  return call.ReplyInteger(stream == nullptr ? 0 : stream->size());
}

template <bool kFalling>
Status StreamRange(Call& call) {
  TRY(const StreamId from, ParseRangeStart(call.Arg(kFalling ? 3 : 2)));
  TRY(const StreamId to, ParseRangeEnd(call.Arg(kFalling ? 2 : 3)));
  int64_t count = INT64_MAX;
  for (size_t at = 4; at < call.ArgCount(); at += 2) {
    if (!call.ArgIs(at, "count") || at + 1 == call.ArgCount()) return SyntaxError();
    TRY(count, call.Integer(at + 1));
  }
  TRY(const Stream* stream, call.Read<Stream>(1));
  if (stream == nullptr) return call.ReplyEmptyArray();
  if (count <= 0) return call.ReplyNullArray();
  AddEntries(call.reply(), stream->entries(), {from, to, static_cast<size_t>(count), kFalling});
  return Ok();
}

constexpr Command kCommands[] = {
    {.name = "xlen",
     .run = StreamLength,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kStream,
     .keys = OneKey(),
     .first_key = KeyAccess::kNone,
     .syntax = "key",
     .summary = "Counts the entries."},
    {.name = "xrange",
     .run = StreamRange<false>,
     .arity = -4,
     .flags = kReadOnly,
     .family = Family::kStream,
     .keys = OneKey(),
     .syntax = "key start end [COUNT count]",
     .summary = "Lists the entries between two IDs."},
    {.name = "xrevrange",
     .run = StreamRange<true>,
     .arity = -4,
     .flags = kReadOnly,
     .family = Family::kStream,
     .keys = OneKey(),
     .syntax = "key end start [COUNT count]",
     .summary = "Lists the entries between two IDs, newest first."},
};

}  // namespace

std::span<const Command> StreamRangeCommands() { return kCommands; }

}  // namespace holdfast
