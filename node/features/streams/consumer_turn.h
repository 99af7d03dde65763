#pragma once

#include <cstdint>
#include <string_view>

#include "node/command/call.h"
#include "storage/types/stream/stream.h"

namespace holdfast {

// One command's work for one consumer of a group that exists. It creates the consumer if need be,
// and keeps its seen and active times. For the thread that runs the command.
class ConsumerTurn {
 public:
  ConsumerTurn(Call& call, size_t key_at, Stream& stream, std::string_view group,
               std::string_view consumer);

  const Stream& stream() const { return stream_; }
  const ConsumerGroup& group() const { return *stream_.FindGroup(group_); }
  ConsumerNumber consumer() const { return consumer_; }
  // A released entry has been idle for ever.
  bool IdleFor(const Delivery& delivery, int64_t min_idle_ms) const;

  // Makes an entry pending with this consumer, which is then active.
  void Take(StreamId id, int64_t deliveries, int64_t time_ms);
  // Counts another delivery of an entry that the consumer has already.
  void Redeliver(StreamId id);
  bool Acknowledge(StreamId id) { return stream_.Acknowledge(group_, id); }
  void MoveGroup(GroupPosition position) { stream_.SetGroup(group_, position); }

 private:
  Stream& stream_;
  std::string_view group_;
  int64_t now_ms_;
  ConsumerNumber consumer_;
  bool active_ = false;
};

// One more, short of overflow.
inline int64_t NextDelivery(int64_t count) { return count == INT64_MAX ? count : count + 1; }

}  // namespace holdfast
