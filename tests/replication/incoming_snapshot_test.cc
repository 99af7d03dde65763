#include "replication/membership/incoming_snapshot.h"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <thread>

namespace holdfast {
namespace {

class SilentLink final : public Link {
 public:
  Status Send(const peer::Frame& /*frame*/, Duration /*timeout*/) override { return Ok(); }
  Status Receive(peer::Frame& /*frame*/, Duration /*timeout*/) override { return AwaitCancel(); }
  void Cancel() override {
    cancelled = true;
    cancelled.notify_all();
  }
  Status AwaitCancel() const {
    cancelled.wait(false);
    return Error("cancelled");
  }

  std::atomic<bool> cancelled = false;
};

TEST(IncomingSnapshot, OnlyALaterLeaderDisplacesASilentSender) {
  IncomingSnapshot incoming;
  SilentLink former;
  SilentLink next;
  auto first = std::async(std::launch::async, [&] {
    return incoming.Run(former, 5, [&] { return former.AwaitCancel(); });
  });
  while (!incoming.running()) std::this_thread::yield();

  const auto succeed = [] { return Ok(); };
  EXPECT_FALSE(incoming.Run(next, 4, succeed).ok());
  EXPECT_FALSE(incoming.Run(next, 5, succeed).ok());
  EXPECT_FALSE(former.cancelled);
  EXPECT_TRUE(incoming.Run(next, 6, succeed).ok());
  former.Cancel();
  EXPECT_EQ(first.get().message(), "cancelled");
  EXPECT_FALSE(incoming.running());
}

}  // namespace
}  // namespace holdfast
