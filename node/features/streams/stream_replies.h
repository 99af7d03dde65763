// The parts of replies that the stream commands share. For the thread that runs the command.
#pragma once

#include <array>
#include <string_view>

#include "node/resp/reply.h"
#include "storage/types/stream/entry_log.h"

namespace holdfast {

// An ID's text, held without allocating.
class StreamIdText {
 public:
  explicit StreamIdText(StreamId id);

  std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 48> bytes_;
  size_t size_;
};

inline void AddId(Reply& out, StreamId id) { out.Bulk(StreamIdText(id).view()); }
// An array of the ID, the fields, and `extra` more elements, which the caller adds.
void AddEntry(Reply& out, const StreamEntry& entry, size_t extra = 0);

struct EntryRange {
  StreamId from;
  StreamId to = StreamId::Max();
  size_t count = SIZE_MAX;  // At least 1.
  bool falling = false;
};
// An array of entries.
void AddEntries(Reply& out, const EntryLog& entries, const EntryRange& range);

}  // namespace holdfast
