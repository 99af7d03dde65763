// Acknowledging and deleting entries by their IDs.
#include <vector>

#include "node/command/call.h"
#include "node/features/streams/stream_arguments.h"

namespace holdfast {
namespace {

// What XDELEX and XACKDEL say of each ID.
constexpr int64_t kNotFound = -1;
constexpr int64_t kDeleted = 1;
constexpr int64_t kStillReferenced = 2;

Status StreamDelete(Call& call) {
  TRY(Stream * stream, call.Write<Stream>(1));
  if (stream == nullptr) return call.ReplyInteger(0);
  TRY(const std::vector<StreamId> ids, ParseStreamIds(call.ArgsFrom(2)));
  size_t deleted = 0;
  for (const StreamId id : ids) deleted += stream->Delete(id) ? 1 : 0;
  if (deleted != 0) call.Notify(kStreamEvents, "xdel", 1);
  return call.ReplyInteger(deleted);
}

Status StreamAcknowledge(Call& call) {
  TRY(Stream * stream, call.Write<Stream>(1));
  if (stream == nullptr || stream->FindGroup(call.Arg(2)) == nullptr) return call.ReplyInteger(0);
  TRY(const std::vector<StreamId> ids, ParseStreamIds(call.ArgsFrom(3)));
  size_t acknowledged = 0;
  for (const StreamId id : ids) acknowledged += stream->Acknowledge(call.Arg(2), id) ? 1 : 0;
  return call.ReplyInteger(acknowledged);
}

struct Deletion {
  Args ids;
  ReferencePolicy references;
};

Result<Deletion> ParseDeletion(const Call& call, size_t at) {
  Args ids;
  std::optional<ReferencePolicy> references;
  for (; at < call.ArgCount(); ++at) {
    if (call.ArgIs(at, "ids") && at + 1 < call.ArgCount()) {
      TRY(const size_t count,
          call.IntegerIn(++at, 1, INT64_MAX, "ERR Number of IDs must be a positive integer"));
      if (count >= call.ArgCount() - at) {
        return Error("ERR The `numids` parameter must match the number of arguments");
      }
      ids = call.ArgsFrom(at + 1).first(count);
      at += count;
      continue;
    }
    if (references) return SyntaxError();
    references = ParseReferencePolicy(call.Arg(at));
    if (!references) return SyntaxError();
  }
  if (ids.empty()) return Error("ERR IDS option is required");
  return Deletion{ids, references.value_or(ReferencePolicy::kKeep)};
}

// XACKDEL acknowledges first, and finds an ID by the pending list rather than by the stream.
template <bool kAcknowledges>
Status StreamDeleteByPolicy(Call& call) {
  TRY(Stream * stream, call.Write<Stream>(1));
  TRY(const Deletion deletion, ParseDeletion(call, kAcknowledges ? 3 : 2));
  Reply& out = call.reply();
  out.Array(deletion.ids.size());
  if (stream == nullptr || (kAcknowledges && stream->FindGroup(call.Arg(2)) == nullptr)) {
    for (size_t i = 0; i < deletion.ids.size(); ++i) out.Integer(kNotFound);
    return Ok();
  }
  TRY(const std::vector<StreamId> ids, ParseStreamIds(deletion.ids));
  const size_t size_before = stream->size();
  for (const StreamId id : ids) {
    if (kAcknowledges && !stream->Acknowledge(call.Arg(2), id)) {
      out.Integer(kNotFound);
    } else if (!ReleaseReferences(*stream, id, deletion.references)) {
      out.Integer(kStillReferenced);
    } else {
      out.Integer(stream->Delete(id) || kAcknowledges ? kDeleted : kNotFound);
    }
  }
  if (stream->size() != size_before) call.Notify(kStreamEvents, "xdel", 1);
  return Ok();
}

constexpr Command kCommands[] = {
    {.name = "xdel",
     .run = StreamDelete,
     .arity = -3,
     .flags = kWrite | kFast,
     .family = Family::kStream,
     .keys = OneKey(),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key id [id ...]",
     .summary = "Removes entries."},
    {.name = "xack",
     .run = StreamAcknowledge,
     .arity = -4,
     .flags = kWrite | kFast,
     .family = Family::kStream,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key group id [id ...]",
     .summary = "Takes entries off a group's pending list."},
    {.name = "xdelex",
     .run = StreamDeleteByPolicy<false>,
     .arity = -5,
     .flags = kWrite | kFast,
     .family = Family::kStream,
     .keys = OneKey(),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key [KEEPREF|DELREF|ACKED] IDS numids id [id ...]",
     .summary = "Removes entries, with a choice of what to do about groups that refer to them."},
    {.name = "xackdel",
     .run = StreamDeleteByPolicy<true>,
     .arity = -6,
     .flags = kWrite | kFast,
     .family = Family::kStream,
     .keys = OneKey(),
     .first_key = KeyAccess::kWritesAndRemoves,
     .syntax = "key group [KEEPREF|DELREF|ACKED] IDS numids id [id ...]",
     .summary = "Acknowledges entries and removes them."},
};

}  // namespace

std::span<const Command> StreamDeleteCommands() { return kCommands; }

}  // namespace holdfast
