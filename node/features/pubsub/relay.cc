#include "node/features/pubsub/relay.h"

#include "node/engine/engine.h"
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
  if (!std::exchange(sending_, true)) engine_.worker(0).loop().Post([this] { SendAllowed(); });
}

void Relay::SendAllowed() {
  const uint64_t progress = engine_.progress();
  std::unique_lock lock(mutex_);
  while (!waiting_.empty()) {
    const Fate fate = engine_.marks().FateOf(waiting_.front().first);
    if (fate == Fate::kPending) break;
    std::string packed = std::move(waiting_.front().second);
    waiting_.pop_front();
    waiting_bytes_ -= packed.size();
    if (fate == Fate::kLost) continue;
    lock.unlock();
    carry_(std::move(packed));
    lock.lock();
  }
  sending_ = !waiting_.empty();
  if (sending_) engine_.worker(0).AwaitProgress([this] { SendAllowed(); }, progress);
}

void Relay::Unpack(std::string_view packed, const Visitor& visit) {
  for (FieldReader in(packed); !in.empty();) {
    const auto space = static_cast<Space>(in.Unsigned());
    const std::string_view channel = in.Bytes();
    const std::string_view message = in.Bytes();
    if (in.ok() && (space == Space::kChannels || space == Space::kShardChannels)) {
      visit(space, channel, message);
    }
  }
}

}  // namespace holdfast
