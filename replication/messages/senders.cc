#include "replication/messages/senders.h"

#include <algorithm>
#include <utility>

namespace holdfast {
namespace {

using consensus::Duration;
using namespace std::chrono_literals;

constexpr Duration kShortestPause = 20ms;
constexpr Duration kLongestPause = 500ms;

}  // namespace

PacketSenders::PacketSenders(PacketOutbox& outbox, Audience audience,
                             std::optional<Duration> period, Send send)
    : outbox_(outbox), audience_(audience), period_(period), send_(std::move(send)) {}

void PacketSenders::SetReceivers(const std::vector<uint64_t>& receivers) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  std::erase_if(retired_, [](const auto& sender) { return !sender->in_round; });
  for (auto at = senders_.begin(); at != senders_.end();) {
    if (std::ranges::find(receivers, at->first) != receivers.end()) {
      ++at;
      continue;
    }
    outbox_.Remove(audience_, at->first);
    retired_.emplace_back(std::move(at->second))->worker.AskToStop();
    at = senders_.erase(at);
  }
  for (const uint64_t receiver : receivers) {
    std::unique_ptr<Sender>& sender = senders_[receiver];
    if (sender) continue;
    sender = std::make_unique<Sender>();
    outbox_.Add(audience_, receiver);
    StartIfNeeded(receiver, *sender);
  }
}

void PacketSenders::StartIfNeeded(uint64_t receiver, Sender& sender) {
  if (sender.started || !(period_ || outbox_.WaitsFor(audience_, receiver))) return;
  sender.started = true;
  sender.worker.Start("publish", period_.value_or(1h),
                      [this, receiver, &sender] { Round(receiver, sender); });
}

void PacketSenders::Notify() {
  const std::lock_guard lock(mutex_);
  for (const auto& [receiver, sender] : senders_) {
    StartIfNeeded(receiver, *sender);
    sender->worker.Notify();
  }
}

void PacketSenders::Round(uint64_t receiver, Sender& sender) {
  Worker& worker = sender.worker;
  sender.in_round = true;
  const bool is_last = outbox_.closed() && !outbox_.has_promises();
  Status sent;
  while (!worker.stopping()) {
    sent = send_(receiver, sender.told);
    if (!sent.ok() || !outbox_.WaitsFor(audience_, receiver)) break;
  }
  sender.finished = is_last;
  sender.in_round = false;
  sender.pause = sent.ok() ? 0s : std::clamp(2 * sender.pause, kShortestPause, kLongestPause);
  if (sent.ok()) return;
  // New packets must not cut the pause short.
  const consensus::Time until = BootTime() + std::min(sender.pause, period_.value_or(1h));
  while (!worker.stopping() && BootTime() < until) worker.Sleep(until - BootTime());
  worker.Notify();
}

bool PacketSenders::Finished() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(
      senders_, [](const auto& entry) { return !entry.second->started || entry.second->finished; });
}

void PacketSenders::Stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  const auto senders = std::exchange(senders_, {});
  const auto retired = std::exchange(retired_, {});
  lock.unlock();
  for (const auto& [receiver, sender] : senders) sender->worker.AskToStop();
}

}  // namespace holdfast
