// Links that are a plain socket, on loopback.
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include <future>

#include "base/sockets.h"
#include "proto/peer.pb.h"
#include "replication/transport/frame_socket.h"
#include "replication/transport/network.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatience = 60s;

peer::Frame FrameOf(size_t size, char letter = 'x') {
  peer::Frame frame;
  frame.set_call(std::string(size, letter));
  return frame;
}

// Its listener sends an empty frame, and from `echoing_` on returns what it gets.
class DirectLink : public testing::Test {
 protected:
  void TearDown() override {
    Echo();
    network_->Shutdown();
  }

  void Echo() {
    echoing_ = true;
    echoing_.notify_all();
  }
  void Serve(Link& link) {
    link.Trust();
    peer::Frame frame;
    while (link.Send(frame, kPatience).ok()) {
      echoing_.wait(false);
      if (!link.Receive(frame, kPatience).ok()) return;
    }
  }
  Result<std::unique_ptr<Link>> Dial(const Address& endpoint, Link::Duration timeout = kPatience) {
    peer::Frame first;
    return network_->Dial(endpoint, first, timeout, Network::Carrier::kDirect);
  }

  std::atomic<bool> echoing_ = false;
  const std::unique_ptr<Network> network_ = Network::Make([this](Link& link) { Serve(link); });
  const Address endpoint_{"127.0.0.1", *network_->Listen({"127.0.0.1"}, 0)};
};

TEST_F(DirectLink, CarriesFramesOfEverySize) {
  Echo();
  const std::unique_ptr<Link> link = *Dial(endpoint_);
  EXPECT_TRUE(link->direct());
  for (const size_t size : {0, 1, 16'376, 16'377, 16'381, 16'382, 5, 3 << 20, 0}) {
    peer::Frame echo;
    ASSERT_TRUE(link->Send(FrameOf(size), kPatience).ok());
    ASSERT_TRUE(link->Receive(echo, kPatience).ok());
    EXPECT_TRUE(echo.call() == FrameOf(size).call()) << size;
  }
}

TEST_F(DirectLink, AFrameThatFoundNoRoomIsFinishedByTheNextSend) {
  const std::unique_ptr<Link> link = *Dial(endpoint_);
  int begun = 1;
  while (link->TrySend(FrameOf(9'999))) ++begun;
  EXPECT_FALSE(link->TrySend(FrameOf(1, 'n')));
  Echo();
  auto sent =
      std::async(std::launch::async, [&] { return link->Send(FrameOf(1, 'z'), kPatience); });
  peer::Frame echo;
  for (; begun > 0; --begun) {
    ASSERT_TRUE(link->Receive(echo, kPatience).ok());
    ASSERT_TRUE(echo.call() == FrameOf(9'999).call());
  }
  ASSERT_TRUE(link->Receive(echo, kPatience).ok());
  EXPECT_EQ(echo.call(), "z");
  EXPECT_TRUE(sent.get().ok());
}

TEST_F(DirectLink, AFrameThatIsTooLongBreaksIt) {
  Echo();
  const std::unique_ptr<Link> link = *Dial(endpoint_);
  static_cast<void>(link->Send(FrameOf(kMaxFrameBytes), kPatience));
  peer::Frame echo;
  EXPECT_EQ(link->Receive(echo, kPatience).message(), "the connection failed");
  EXPECT_FALSE(link->TrySend({}));
}

TEST_F(DirectLink, SilenceBreaksItAndEndsADial) {
  peer::Frame frame;
  EXPECT_EQ((*Dial(endpoint_))->Receive(frame, 1ms).message(), "it does not answer");
  const Listening mute = *ListenOn({"127.0.0.1"}, 0, "nobody");
  EXPECT_EQ(Dial({"127.0.0.1", mute.port}, 1ms).status().message(), "it does not answer");
}

TEST_F(DirectLink, GrpcIsTriedWhereItsOpeningIsNotUnderstood) {
  const Listening other = *ListenOn({"127.0.0.1"}, 0, "a test");
  auto dialed = std::async(std::launch::async, [&] { return Dial({"127.0.0.1", other.port}); });
  for (const std::string_view expected : {FrameSocket::kOpening, std::string_view("PRI * HT")}) {
    pollfd waiting{other.sockets.front().fd(), POLLIN, 0};
    ASSERT_EQ(::poll(&waiting, 1, 60'000), 1);
    const OwnedDescriptor socket(::accept4(waiting.fd, nullptr, nullptr, SOCK_CLOEXEC));
    std::string opening(expected.size(), '\0');
    ::recv(socket.fd(), opening.data(), opening.size(), MSG_WAITALL);
    EXPECT_EQ(opening, expected);
  }
  EXPECT_FALSE(dialed.get().ok());
}

}  // namespace
}  // namespace holdfast
