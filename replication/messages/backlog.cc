#include "replication/messages/backlog.h"

#include <algorithm>
#include <utility>

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr size_t kSliceBytes = size_t{1} << 20;
constexpr auto kNeededFor = 60s;
// What all have had is kept a little longer for a receiver that is yet to come, such as a read
// replica that has lost its source.
constexpr size_t kSpareBytes = size_t{4} << 20;
constexpr auto kSpareFor = kMessagePatience;
// A packet of any size waits this long for a receiver that has only just joined.
constexpr auto kFreshFor = 1s;

}  // namespace

void PacketBacklog::Push(Packet packet, consensus::Time now) {
  budget_.Add(packet);
  kept_.push_back({std::move(packet), now});
  Trim(now);
}

void PacketBacklog::Trim(consensus::Time now) {
  const uint64_t needed = OldestNeeded();
  while (!kept_.empty()) {
    const consensus::Duration age = now - kept_.front().since;
    const size_t spare = budget_.bytes() - (age < kFreshFor ? kept_.front().packet.memory() : 0);
    const bool drop = first_ < needed ? spare > kSpareBytes || age > kSpareFor
                                      : budget_.exceeded() || age > kNeededFor;
    if (!drop) return;
    DropFirst();
  }
}

void PacketBacklog::DropFirst() {
  const Packet& packet = kept_.front().packet;
  std::optional<Packet>& gap = dropped_gaps_[static_cast<size_t>(packet.reach)];
  if (packet.kind != Packet::Kind::kGap) {
    dropped_.Advance(packet);
  } else if (!gap || gap->at < packet.at) {
    gap = packet;
  }
  budget_.Remove(packet);
  kept_.pop_front();
  ++first_;
}

PacketBacklog::Slice PacketBacklog::Read(uint64_t receiver) const {
  const auto next = next_.find(receiver);
  if (next == next_.end()) return {};
  Slice slice{.end = std::max(next->second, first_)};
  if (next->second < first_) {
    dropped_.List(slice.packets);
    for (const std::optional<Packet>& gap : dropped_gaps_) {
      if (gap) slice.packets.push_back(*gap);
    }
  }
  for (size_t bytes = 0; bytes < kSliceBytes && slice.end < end(); ++slice.end) {
    bytes += slice.packets.emplace_back(kept_[slice.end - first_].packet).memory();
  }
  slice.complete = slice.end == end();
  return slice;
}

void PacketBacklog::Acknowledge(uint64_t receiver, uint64_t end) {
  const auto next = next_.find(receiver);
  if (next != next_.end()) next->second = std::max(next->second, end);
}

bool PacketBacklog::WaitsFor(uint64_t receiver) const {
  const auto next = next_.find(receiver);
  return next != next_.end() && next->second < end();
}

uint64_t PacketBacklog::OldestNeeded() const {
  uint64_t oldest = end();
  for (const auto& [receiver, next] : next_) oldest = std::min(oldest, next);
  return oldest;
}

}  // namespace holdfast
