// How far a group has come, counted in entries. Deleted entries can make that unknowable; the cases
// in which it is given up are Redis's. For the thread that uses the stream.
#pragma once

#include <cstdint>
#include <optional>

#include "storage/types/stream/stream.h"

namespace holdfast {

// How many entries had been added up to `id`. Away from the stream's ends it is kUnknown.
int64_t OrdinalOf(const Stream& stream, StreamId id);
// Where a group stands once it has been given `id`, the first entry after its position.
GroupPosition Advanced(const Stream& stream, GroupPosition position, StreamId id);
// The number of entries that a group has yet to be given.
std::optional<int64_t> LagOf(const Stream& stream, GroupPosition position);

}  // namespace holdfast
