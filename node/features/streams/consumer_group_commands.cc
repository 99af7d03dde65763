// XGROUP: making, moving and removing groups and their consumers.
#include <fmt/core.h>

#include <algorithm>

#include "node/command/call.h"
#include "node/features/streams/stream_arguments.h"

namespace holdfast {
namespace {

constexpr size_t kKeyAt = 2;

struct PositionOptions {
  bool make_stream = false;
  int64_t entries_read = GroupPosition::kUnknown;
};

Result<PositionOptions> ParsePositionOptions(const Call& call, bool creates) {
  PositionOptions options;
  for (size_t at = 5; at < call.ArgCount(); ++at) {
    if (creates && call.ArgIs(at, "mkstream")) {
      options.make_stream = true;
      continue;
    }
    if (!call.ArgIs(at, "entriesread") || ++at == call.ArgCount()) {
      return SubcommandSyntaxError(call);
    }
    TRY(options.entries_read, call.Integer(at));
    if (options.entries_read < GroupPosition::kUnknown) {
      return Error("ERR value for ENTRIESREAD must be positive or -1");
    }
  }
  return options;
}

Result<Stream*> WriteExisting(Call& call) {
  TRY(Stream * stream, call.Write<Stream>(kKeyAt));
  if (stream != nullptr) return stream;
  return Error(
      "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to "
      "use the MKSTREAM option to create an empty stream automatically.");
}

// A group cannot have read more than there ever was.
GroupPosition PositionAt(const Stream& stream, StreamId id, int64_t entries_read) {
  if (entries_read == GroupPosition::kUnknown) return {id, entries_read};
  return {id,
          static_cast<int64_t>(std::min<uint64_t>(entries_read, stream.history().entries_added))};
}

Status GroupCreate(Call& call) {
  TRY(const PositionOptions options, ParsePositionOptions(call, true));
  TRY(Stream * stream, options.make_stream ? call.Write<Stream>(kKeyAt) : WriteExisting(call));
  if (call.ArgCount() > 8) return SubcommandSyntaxError(call);
  const StreamId last_id = stream == nullptr ? StreamId() : stream->history().last_id;
  TRY(const StreamId id, call.Arg(4) == "$" ? last_id : ParseStreamId(call.Arg(4)));
  if (call.Arg(3).size() > Stream::kMaxGroupName) {
    return Error(fmt::format("ERR a group's name may be at most {} bytes", Stream::kMaxGroupName));
  }
  TRY(stream, call.WriteOrCreate<Stream>(kKeyAt));
  if (stream->FindGroup(call.Arg(3)) != nullptr) {
    return Error("BUSYGROUP Consumer Group name already exists");
  }
  stream->SetGroup(call.Arg(3), PositionAt(*stream, id, options.entries_read));
  call.Notify(kStreamEvents, "xgroup-create", kKeyAt);
  return call.ReplyOk();
}

Status GroupSetId(Call& call) {
  TRY(const PositionOptions options, ParsePositionOptions(call, false));
  TRY(Stream * stream, WriteExisting(call));
  TRY(RequireSubcommandGroup(call, *stream));
  if (call.ArgCount() > 7) return SubcommandSyntaxError(call);
  TRY(const StreamId id,
      call.Arg(4) == "$" ? stream->history().last_id : ParseStreamIdOrLimit(call.Arg(4)));
  stream->SetGroup(call.Arg(3), PositionAt(*stream, id, options.entries_read));
  call.Notify(kStreamEvents, "xgroup-setid", kKeyAt);
  return call.ReplyOk();
}

Status GroupDestroy(Call& call) {
  TRY(Stream * stream, WriteExisting(call));
  if (stream->FindGroup(call.Arg(3)) == nullptr) return call.ReplyInteger(0);
  stream->EraseGroup(call.Arg(3));
  call.Notify(kStreamEvents, "xgroup-destroy", kKeyAt);
  return call.ReplyInteger(1);
}

Status GroupCreateConsumer(Call& call) {
  TRY(Stream * stream, WriteExisting(call));
  TRY(const ConsumerGroup* group, RequireSubcommandGroup(call, *stream));
  if (group->FindConsumer(call.Arg(4)) != nullptr) return call.ReplyInteger(0);
  stream->AddConsumer(call.Arg(3), call.Arg(4), call.now_ms());
  call.Notify(kStreamEvents, "xgroup-createconsumer", kKeyAt);
  return call.ReplyInteger(1);
}

Status GroupDeleteConsumer(Call& call) {
  TRY(Stream * stream, WriteExisting(call));
  TRY(const ConsumerGroup* group, RequireSubcommandGroup(call, *stream));
  const Consumer* consumer = group->FindConsumer(call.Arg(4));
  if (consumer == nullptr) return call.ReplyInteger(0);
  const size_t pending = consumer->pending_count;
  stream->EraseConsumer(call.Arg(3), consumer->number);
  call.Notify(kStreamEvents, "xgroup-delconsumer", kKeyAt);
  return call.ReplyInteger(pending);
}

constexpr Command kCommands[] = {
    {.name = "xgroup|create",
     .run = GroupCreate,
     .arity = -5,
     .flags = kWrite | kGrows,
     .family = Family::kStream,
     .keys = OneKey(kKeyAt),
     .first_key = KeyAccess::kInserts,
     .syntax = "key group id|$ [MKSTREAM] [ENTRIESREAD count]",
     .summary = "Makes a consumer group.",
     .differs = "The name may be at most 1,024 bytes."},
    {.name = "xgroup|setid",
     .run = GroupSetId,
     .arity = -5,
     .flags = kWrite,
     .family = Family::kStream,
     .keys = OneKey(kKeyAt),
     .first_key = KeyAccess::kWrites,
     .syntax = "key group id|$ [ENTRIESREAD count]",
     .summary = "Sets where a group goes on reading."},
    {.name = "xgroup|destroy",
     .run = GroupDestroy,
     .arity = 4,
     .flags = kWrite,
     .family = Family::kStream,
     .keys = OneKey(kKeyAt),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key group",
     .summary = "Removes a group."},
    {.name = "xgroup|createconsumer",
     .run = GroupCreateConsumer,
     .arity = 5,
     .flags = kWrite | kGrows,
     .family = Family::kStream,
     .keys = OneKey(kKeyAt),
     .first_key = KeyAccess::kInserts,
     .syntax = "key group consumer",
     .summary = "Adds a consumer to a group."},
    {.name = "xgroup|delconsumer",
     .run = GroupDeleteConsumer,
     .arity = 5,
     .flags = kWrite,
     .family = Family::kStream,
     .keys = OneKey(kKeyAt),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key group consumer",
     .summary = "Removes a consumer with its pending entries."},
};

}  // namespace

std::span<const Command> ConsumerGroupCommands() { return kCommands; }

}  // namespace holdfast
