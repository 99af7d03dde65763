#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "storage/effects/wire.h"

namespace holdfast {

// The name of a stream's entry. Any thread.
struct StreamId {
  uint64_t ms = 0;
  uint64_t sequence = 0;

  static constexpr StreamId Max() { return {UINT64_MAX, UINT64_MAX}; }

  std::strong_ordering operator<=>(const StreamId&) const = default;

  std::optional<StreamId> Next() const {
    if (*this == Max()) return std::nullopt;
    return StreamId{sequence == UINT64_MAX ? ms + 1 : ms, sequence + 1};
  }
  std::optional<StreamId> Previous() const {
    if (*this == StreamId()) return std::nullopt;
    return StreamId{sequence == 0 ? ms - 1 : ms, sequence - 1};
  }
};

// So that an ID can be a field of an effect.
inline void PutField(std::string& out, StreamId id) {
  PutField(out, id.ms);
  PutField(out, id.sequence);
}
inline StreamId ReadStreamId(FieldReader& in) { return {in.Unsigned(), in.Unsigned()}; }

}  // namespace holdfast
