// Removing a stream's entries with regard to its groups. For the thread that uses the stream.
#pragma once

#include <cstdint>
#include <optional>

#include "storage/types/stream/stream.h"

namespace holdfast {

// What becomes of an entry that groups still refer to.
enum class ReferencePolicy : uint8_t {
  kKeep,   // It goes, and stays in their pending lists.
  kDrop,   // It goes from those too.
  kSpare,  // It stays until every group has been given it and has acknowledged it.
};

// Does to the groups what the policy says, and returns whether the entry may go.
bool ReleaseReferences(Stream& stream, StreamId id, ReferencePolicy policy);

// One of the first two is given.
struct TrimRule {
  std::optional<uint64_t> max_length;
  std::optional<StreamId> min_id;
  bool whole_blocks = false;  // Leaves a block alone rather than take part of it. For kKeep only.
  size_t limit = 0;           // Stops at a block that would take it past this many. 0 is no limit.
  ReferencePolicy references = ReferencePolicy::kKeep;
};

// Returns how many entries it removed.
size_t TrimOldest(Stream& stream, const TrimRule& rule);

}  // namespace holdfast
