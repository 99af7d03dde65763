#include "node/features/streams/consumer_turn.h"

namespace holdfast {

ConsumerTurn::ConsumerTurn(Call& call, size_t key_at, Stream& stream, std::string_view group,
                           std::string_view consumer)
    : stream_(stream), group_(group), now_ms_(call.now_ms()) {
  if (const Consumer* known = stream.FindGroup(group)->FindConsumer(consumer)) {
    consumer_ = known->number;
    stream.NoteSeen(group, consumer_, now_ms_);
  } else {
    consumer_ = stream.AddConsumer(group, consumer, now_ms_);
    call.Notify(kStreamEvents, "xgroup-createconsumer", key_at);
  }
}

bool ConsumerTurn::IdleFor(const Delivery& delivery, int64_t min_idle_ms) const {
  return delivery.consumer == kNoConsumer || min_idle_ms <= 0 ||
         now_ms_ - delivery.time_ms >= min_idle_ms;
}

void ConsumerTurn::Take(StreamId id, int64_t deliveries, int64_t time_ms) {
  stream_.SetPending(group_, id, {consumer_, time_ms, deliveries});
  if (!active_) stream_.SetConsumerTimes(group_, consumer_, now_ms_, now_ms_);
  active_ = true;
}

void ConsumerTurn::Redeliver(StreamId id) {
  stream_.SetPending(group_, id,
                     {consumer_, now_ms_, NextDelivery(group().pending().Find(id)->count)});
}

}  // namespace holdfast
