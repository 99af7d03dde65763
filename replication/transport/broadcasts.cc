#include "replication/transport/broadcasts.h"

#include "proto/peer.pb.h"

namespace holdfast {
namespace {

constexpr size_t kPartBytes = 1 << 20;
constexpr size_t kMaxQueuedBytes = 64 << 20;
constexpr size_t kMaxMessageBytes = size_t{2} << 30;
constexpr size_t kOverheadBytes = 64;

}  // namespace

void BroadcastQueue::Push(SharedMessage message) {
  const std::lock_guard lock(mutex_);
  if (bytes_ > kMaxQueuedBytes || message->size() > kMaxMessageBytes) return;
  bytes_ += message->size() + kOverheadBytes;
  messages_.push_back(std::move(message));
}

bool BroadcastQueue::empty() const {
  const std::lock_guard lock(mutex_);
  return messages_.empty();
}

void BroadcastQueue::MoveInto(peer::Frame& frame) {
  const std::lock_guard lock(mutex_);
  for (size_t moved = 0; moved < kPartBytes && !messages_.empty();) {
    const std::string& message = *messages_.front();
    peer::BroadcastPart& part = *frame.add_broadcasts();
    part.set_data(message.substr(sent_of_first_, kPartBytes));
    moved += part.data().size() + kOverheadBytes;
    sent_of_first_ += part.data().size();
    part.set_continued(sent_of_first_ < message.size());
    if (part.continued()) return;
    bytes_ -= message.size() + kOverheadBytes;
    sent_of_first_ = 0;
    messages_.pop_front();
  }
}

void BroadcastQueue::Clear() {
  const std::lock_guard lock(mutex_);
  messages_.clear();
  bytes_ = sent_of_first_ = 0;
}

Status BroadcastJoiner::Take(const peer::Frame& frame,
                             const std::function<void(std::string)>& deliver) {
  for (const peer::BroadcastPart& part : frame.broadcasts()) {
    message_ += part.data();
    if (message_.size() > kMaxMessageBytes) return Error("a broadcast is too large");
    if (!part.continued()) deliver(std::exchange(message_, {}));
  }
  return Ok();
}

}  // namespace holdfast
