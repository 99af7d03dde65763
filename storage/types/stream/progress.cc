#include "storage/types/stream/progress.h"

namespace holdfast {
namespace {

constexpr int64_t kUnknown = GroupPosition::kUnknown;

// Whether the group's own count still holds: it has one, and no entry ahead of it was deleted.
bool CountHolds(const Stream& stream, GroupPosition position) {
  const StreamId deleted = stream.history().max_deleted_id;
  return position.entries_read != kUnknown &&
         (deleted == StreamId() || deleted < position.last_delivered);
}

}  // namespace

int64_t OrdinalOf(const Stream& stream, StreamId id) {
  const StreamHistory& history = stream.history();
  if (history.entries_added == 0) return 0;
  if (stream.size() == 0 && id <= history.last_id)
    return static_cast<int64_t>(history.entries_added);
  if (id != StreamId() && id < history.max_deleted_id) return kUnknown;
  if (id == history.last_id) return static_cast<int64_t>(history.entries_added);
  const StreamId first = stream.entries().FirstId();
  if (id > first || history.max_deleted_id >= first) return kUnknown;
  return static_cast<int64_t>(history.entries_added - stream.size() + (id == first ? 1 : 0));
}

GroupPosition Advanced(const Stream& stream, GroupPosition position, StreamId id) {
  const bool counts = CountHolds(stream, position) && position.entries_read != INT64_MAX &&
                      position.last_delivered >= stream.entries().FirstId();
  return {id, counts ? position.entries_read + 1 : OrdinalOf(stream, id)};
}

std::optional<int64_t> LagOf(const Stream& stream, GroupPosition position) {
  const StreamHistory& history = stream.history();
  if (stream.size() == 0 || history.entries_added == 0) return 0;
  const StreamId first = stream.entries().FirstId();
  if (position.last_delivered < first && history.max_deleted_id < first) return stream.size();
  const int64_t read = CountHolds(stream, position) ? position.entries_read
                                                    : OrdinalOf(stream, position.last_delivered);
  if (read == kUnknown) return std::nullopt;
  return static_cast<int64_t>(history.entries_added - read);
}

}  // namespace holdfast
