#include "node/features/cluster/moves/move_sender.h"

#include <utility>

#include "node/features/cluster/bus/bus.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr auto kIdle = 30s;
// For the peer to take a message in, before it acts on it. A hung primary is replaced in that time.
constexpr auto kTimeout = 1s;
constexpr size_t kSlowestBytesPerSecond = size_t{1} << 20;

}  // namespace

void MoveSender::Send(GroupId to, const moves::Message& message) {
  const auto [place, added] = routes_.try_emplace(to);
  Route& route = place->second;
  std::string bytes = Encode(message);
  {
    const std::lock_guard lock(route.mutex);
    route.waiting[message.kind] = std::move(bytes);
    route.sending = true;
    route.used_at = BootTime();
  }
  if (added) route.worker.Start("move-send", kIdle, [this, to, &route] { Deliver(to, route); });
  route.worker.Notify();
}

void MoveSender::Deliver(GroupId to, Route& route) {
  std::unique_lock lock(route.mutex);
  const auto taken = std::exchange(route.waiting, {});
  lock.unlock();
  for (const auto& [kind, bytes] : taken) {
    if (route.worker.stopping()) break;
    (void)bus_.Ask(to, Topic::kMove, bytes,
                   kTimeout + std::chrono::seconds(bytes.size() / kSlowestBytesPerSecond));
  }
  lock.lock();
  route.sending = !route.waiting.empty();
}

void MoveSender::Tidy() {
  std::erase_if(routes_, [](const auto& entry) {
    const Route& route = entry.second;
    const std::lock_guard lock(route.mutex);
    return !route.sending && BootTime() - route.used_at > kIdle;
  });
}

}  // namespace holdfast
