#include "node/features/pubsub/relay.h"

#include "node/engine/engine.h"
#include "node/features/pubsub/broker.h"
#include "node/engine/shard_worker.h"
#include "storage/effects/wire.h"

namespace holdfast {
namespace {

// Messages are delivered at most once, so past this they are dropped.
constexpr size_t kMaxWaitingBytes = size_t{64} << 20;
constexpr size_t kPacketBytes = size_t{64} << 10;

}  // namespace

void Relay::Send(Space space, std::string_view channel, std::string_view message,
                 const Hold& hold) {
  const std::lock_guard lock(mutex_);
  if (waiting_bytes_ > kMaxWaitingBytes) return;
  if (waiting_.empty() || waiting_.back().first != hold ||
      waiting_.back().second.size() > kPacketBytes) {
    waiting_.emplace_back(hold, std::string());
  }
  std::string& packed = waiting_.back().second;
  waiting_bytes_ -= packed.size();
  PutField(packed, static_cast<uint64_t>(space));
  PutField(packed, channel);
  PutField(packed, message);
  waiting_bytes_ += packed.size();
  if (!std::exchange(sending_, true)) node_.worker(0).loop().Post([this] { SendAllowed(); });
}

void Relay::SendAllowed() {
  const uint64_t progress = node_.progress();
  std::unique_lock lock(mutex_);
  while (!waiting_.empty() && node_.marks().Allow(waiting_.front().first)) {
    std::string packed = std::move(waiting_.front().second);
    waiting_.pop_front();
    waiting_bytes_ -= packed.size();
    lock.unlock();
    carry_(std::move(packed));
    lock.lock();
  }
  sending_ = !waiting_.empty();
  if (sending_) node_.worker(0).AwaitProgress([this] { SendAllowed(); }, progress);
}

void Relay::Receive(std::string_view packed) {
  for (FieldReader in(packed); !in.empty();) {
    const auto space = static_cast<Space>(in.Unsigned());
    const std::string_view channel = in.Bytes();
    const std::string_view message = in.Bytes();
    if (in.ok() && (space == Space::kChannels || space == Space::kShardChannels)) {
      node_.broker().Deliver(space, channel, message, {});
    }
  }
}

void Relay::Clear() {
  const std::lock_guard lock(mutex_);
  waiting_.clear();
  waiting_bytes_ = 0;
}

}  // namespace holdfast
