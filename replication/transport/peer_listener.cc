#include "replication/transport/peer_listener.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include "base/descriptor_budget.h"
#include "base/worker.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeToProve = 5s;
constexpr auto kPauseAfterError = 100ms;

}  // namespace

void PeerListener::Start(Accepted accepted) {
  thread_ = std::thread([this, hand_on = std::move(accepted)] {
    pthread_setname_np(pthread_self(), "peer-listener");
    Run(hand_on);
  });
}

void PeerListener::Stop() {
  stopping_ = true;
  // This wakes poll.
  for (const OwnedDescriptor& socket : sockets_) ::shutdown(socket.fd(), SHUT_RDWR);
  if (thread_.joinable()) thread_.join();
  EndUnproved(0);
}

void PeerListener::Proved(const Address& remote) {
  const std::lock_guard lock(mutex_);
  std::erase_if(unproved_, [&](const Unproved& each) { return each.remote == remote; });
}

void PeerListener::Run(const Accepted& accepted) {
  std::chrono::nanoseconds warn_at{};
  while (!stopping_) {
    const int timeout_ms = EndUnproved(DescriptorBudget::Current().unproved_peers);
    std::vector<pollfd> polled;
    for (const OwnedDescriptor& socket : sockets_) polled.push_back({socket.fd(), POLLIN, 0});
    for (const int fd : Silent()) polled.push_back({fd, POLLIN, 0});
    const int ready = ::poll(polled.data(), polled.size(), timeout_ms);
    if (ready == 0) continue;
    if (ready < 0) std::this_thread::sleep_for(kPauseAfterError);
    for (const pollfd& each : polled) {
      if (each.revents == 0) continue;
      if (std::optional<Incoming> spoke = TakeSilent(each.fd)) accepted(*std::move(spoke));
    }
    for (const OwnedDescriptor& socket : sockets_) {
      const Status status = Accept(socket.fd());
      if (status.ok() || stopping_) continue;
      if (BootTime() >= warn_at) {
        spdlog::warn("Cannot accept a connection on the peer port: {}", status.message());
        warn_at = BootTime() + 1min;
      }
      std::this_thread::sleep_for(kPauseAfterError);
    }
  }
}

Status PeerListener::Accept(int listening) {
  TRY(std::optional<Incoming> incoming, AcceptFrom(listening));
  if (!incoming) return Ok();
  OwnedDescriptor duplicate(::fcntl(incoming->socket.fd(), F_DUPFD_CLOEXEC, 0));
  if (duplicate.fd() < 0 || duplicate.fd() >= DescriptorBudget::Current().peer_ceiling()) {
    return Error("too few descriptors are left: raise `ulimit -n`");
  }
  const std::lock_guard lock(mutex_);
  unproved_.push_back({incoming->remote, std::move(duplicate), BootTime() + kTimeToProve,
                       std::move(incoming->socket)});
  return Ok();
}

std::vector<int> PeerListener::Silent() {
  const std::lock_guard lock(mutex_);
  std::vector<int> descriptors;
  for (const Unproved& each : unproved_) {
    if (each.silent.fd() >= 0) descriptors.push_back(each.silent.fd());
  }
  return descriptors;
}

std::optional<Incoming> PeerListener::TakeSilent(int fd) {
  const std::lock_guard lock(mutex_);
  for (Unproved& each : unproved_) {
    if (each.silent.fd() == fd) return Incoming{std::move(each.silent), each.remote};
  }
  return std::nullopt;
}

int PeerListener::EndUnproved(size_t most) {
  const std::lock_guard lock(mutex_);
  for (; !unproved_.empty(); unproved_.pop_front()) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(unproved_.front().deadline - BootTime());
    if (unproved_.size() <= most && left > 0ms) return static_cast<int>(left.count());
    ::shutdown(unproved_.front().socket.fd(), SHUT_RDWR);
  }
  return -1;
}

}  // namespace holdfast
