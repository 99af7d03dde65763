// What the primaries of two groups tell each other about a slot move. Any of it may be lost,
// delayed, repeated or reordered.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cluster/move/record.h"

namespace holdfast::moves {

struct Message {
  enum class Kind : uint8_t {
    // From the source.
    kOffer = 1,  // slots, epoch, source_epoch; size: the memory needed; bytes: function libraries
    kChunk = 2,  // size: its place in the stream; bytes
    kLastChunk = 3,  // The same.
    kUndecided = 4,
    kGivenUp = 5,
    kOver = 6,  // Whatever the target does not own by now, it never will by this move.
    // From the target.
    kNotYet = 7,
    kReceived = 8,  // size: how much of the stream it has committed
    kSealed = 9,
    kDropped = 10,  // bytes: why
    kRefused = 11,  // The same, when another try would fail too.
    kInquiry = 12,
    kTaken = 13,
  };

  Kind kind = Kind::kOffer;
  MoveId id = 0;
  uint64_t size = 0;
  std::string bytes = {};
  SlotSet slots = {};
  uint64_t epoch = 0;
  uint64_t source_epoch = 0;

  bool from_source() const { return kind <= Kind::kOver; }
};

std::string Encode(const Message& message);
Result<Message> DecodeMessage(std::string_view bytes);

}  // namespace holdfast::moves
