#include "node/features/streams/stream_replies.h"

#include <charconv>

namespace holdfast {

StreamIdText::StreamIdText(StreamId id) {
  char* dash = std::to_chars(bytes_.data(), bytes_.data() + bytes_.size() / 2, id.ms).ptr;
  *dash = '-';
  size_ = std::to_chars(dash + 1, bytes_.data() + bytes_.size(), id.sequence).ptr - bytes_.data();
}

void AddEntry(Reply& out, const StreamEntry& entry, size_t extra) {
  out.Array(2 + extra);
  AddId(out, entry.id);
  out.Array(2 * entry.FieldCount());
  entry.ForEachField([&](std::string_view name, std::string_view value) {
    out.Bulk(name);
    out.Bulk(value);
  });
}

void AddEntries(Reply& out, const EntryLog& entries, const EntryRange& range) {
  const Reply::Mark start = out.mark();
  size_t count = 0;
  const EntryLog::Visit add = [&](const StreamEntry& entry) {
    AddEntry(out, entry);
    return ++count < range.count && !out.overflowed();
  };
  if (range.falling) {
    entries.VisitFalling(range.from, range.to, add);
  } else {
    entries.VisitRising(range.from, range.to, add);
  }
  out.ArrayAt(start, count);
}

}  // namespace holdfast
