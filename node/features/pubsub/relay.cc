#include "node/features/pubsub/relay.h"

#include <algorithm>
#include <utility>

#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"
#include "storage/effects/wire.h"

namespace holdfast {
namespace {

// Beside the longest message, which alone may be longer.
constexpr size_t kMaxWaitingBytes = size_t{64} << 20;
constexpr size_t kPacketBytes = size_t{64} << 10;

}  // namespace

bool Relay::wanted() const { return engine_.leading() && others_->wanted(); }

Relay::Outcome Relay::Send(Space space, std::string_view channel, std::string_view message,
                           const Hold& hold, MessageReach reach) {
  if (!others_->Promise(reach)) return Outcome::kStopping;
  const std::lock_guard lock(mutex_);
  holding_ = holding_ || others_->MustWait();
  Parcel& parcel = ParcelFor(hold, reach);
  parcel.held = holding_;
  ++parcel.messages;
  if (!parcel.dropped) {
    const size_t before = parcel.packed.size();
    PutField(parcel.packed, static_cast<uint64_t>(space));
    PutField(parcel.packed, channel);
    PutField(parcel.packed, message);
    waiting_bytes_ += parcel.packed.size() - before;
    longest_ = std::max(longest_, parcel.packed.size() - before);
  }
  if (holding_) return Outcome::kHeld;
  StartSending();
  return Outcome::kTaken;
}

void Relay::Resume(const HeldVisitor& visit, const std::function<void()>& lost) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(holding_, false)) return;
  for (Parcel& parcel : waiting_) {
    if (!std::exchange(parcel.held, false)) continue;
    if (parcel.dropped) lost();
    Unpack(parcel.packed, [&](Space space, std::string_view channel, std::string_view message) {
      visit(space, channel, message, parcel.hold);
    });
  }
  StartSending();
}

void Relay::StartSending() {
  if (!std::exchange(sending_, true)) engine_.worker(0).loop().Post([this] { SendAllowed(); });
}

Relay::Parcel& Relay::ParcelFor(const Hold& hold, MessageReach reach) {
  if (waiting_bytes_ + waiting_.size() * sizeof(Parcel) > kMaxWaitingBytes + longest_) {
    if (!waiting_.back().dropped) waiting_.push_back({.hold = {}, .reach = reach, .dropped = true});
    if (reach == MessageReach::kCluster) waiting_.back().reach = reach;
  } else if (waiting_.empty() || waiting_.back().dropped || waiting_.back().hold != hold ||
             waiting_.back().reach != reach || waiting_.back().held != holding_ ||
             waiting_.back().packed.size() > kPacketBytes) {
    waiting_.push_back({hold, reach});
  }
  return waiting_.back();
}

void Relay::SendAllowed() {
  const uint64_t progress = engine_.progress();
  std::unique_lock lock(mutex_);
  const auto has_next = [this] { return !waiting_.empty() && !waiting_.front().held; };
  while (has_next()) {
    const Fate fate = engine_.marks().FateOf(waiting_.front().hold);
    if (fate == Fate::kPending) break;
    Parcel parcel = std::move(waiting_.front());
    waiting_.pop_front();
    waiting_bytes_ -= parcel.packed.size();
    longest_ = std::min(longest_, waiting_bytes_);
    lock.unlock();
    if (fate == Fate::kLost || parcel.dropped) {
      others_->Abandon(parcel.messages, parcel.reach);
    } else {
      others_->Send(std::move(parcel.packed), parcel.messages, parcel.reach);
    }
    lock.lock();
  }
  sending_ = has_next();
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
