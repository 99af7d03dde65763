#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

namespace grpc {
class Channel;
}

namespace holdfast {

// gRPC 1.51 never closes a socket whose channel was destroyed between the TCP handshake and the
// peer's first answer, if that answer then comes. A peer that hangs for a while would cost a
// descriptor for each dial. So channels that are still connecting wait here. Any thread may call
// it.
class AbandonedDials {
 public:
  // For gRPC's own attempt, which outlasts the dialer's patience.
  static constexpr std::chrono::milliseconds kAttemptTime{20'000};

  // `dialed_at` is in BootTime.
  void Add(std::shared_ptr<grpc::Channel> channel, std::chrono::nanoseconds dialed_at);
  // Destroys those whose attempt has ended, or will have before the next call: gRPC would go on to
  // another at once.
  void Prune(std::chrono::nanoseconds until_next_call);

 private:
  struct Dial {
    std::shared_ptr<grpc::Channel> channel;
    std::chrono::nanoseconds ends_at;
  };

  std::mutex mutex_;
  std::vector<Dial> dials_;
};

}  // namespace holdfast
