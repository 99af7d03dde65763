#include "node/net/reply_writer.h"

#include <utility>

#include "node/command/stats.h"

namespace holdfast {

OutputQueue::State ReplyWriter::SendSome(bool with_staged) {
  if (with_staged) return SendWith(staged_, std::exchange(staged_hold_, {}));
  Reply nothing;
  return SendWith(nothing, {});
}

OutputQueue::State ReplyWriter::SendWith(Reply& ready, const Hold& hold) {
  using enum OutputQueue::State;
  if (drops_) {
    ready.Clear();
    return kEmpty;
  }
  if (awaits_writable_) {
    queue_.Add(ready, hold);
    return kEmpty;
  }

  const uint64_t sent_before = queue_.sent();
  const OutputQueue::State state = queue_.Send(socket_, marks_, ready, hold);
  if (queue_.sent() != sent_before) {
    stats_.Add(Counter::kOutputBytes, queue_.sent() - sent_before);
    stats_.Add(Counter::kWrites);
  }
  if (state == kBroken) ready.Clear();
  awaits_writable_ = state == kSocketFull;
  return state;
}

void ReplyWriter::DropAll() {
  drops_ = true;
  queue_.Clear();
}

void ReplyWriter::Finish(bool with_staged) {
  if (with_staged) queue_.Add(staged_, staged_hold_);
  if (Reply nothing; !awaits_writable_ && !drops_) queue_.Send(socket_, marks_, nothing, {});
  queue_.Clear();
}

}  // namespace holdfast
