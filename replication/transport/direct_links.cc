#include "replication/transport/direct_links.h"

#include <pthread.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <system_error>

#include "replication/transport/frame_socket.h"
#include "replication/transport/peer_listener.h"
#include "replication/transport/stream_link.h"

namespace holdfast {
namespace {

// The socket is a base, so that it outlives the StreamLink that points to it.
class DirectLink final : public FrameSocket, public StreamLink<FrameSocket, FrameSocket> {
 public:
  DirectLink(Watchdog& watchdog, OwnedDescriptor socket, std::function<void()> trusted = nullptr)
      : FrameSocket(std::move(socket)),
        StreamLink(watchdog, *this, this),
        trusted_(std::move(trusted)) {}

  bool direct() const override { return true; }
  bool TrySend(const peer::Frame& frame) override { return TryWrite(frame); }
  void Trust() override { trusted_(); }

 private:
  const std::function<void()> trusted_;
};

}  // namespace

Result<std::unique_ptr<Link>> DirectLinks::Dial(const Address& ip, peer::Frame& first,
                                                Link::Duration timeout,
                                                const Network::DialWatch& watch) {
  TRY(OwnedDescriptor socket, StartConnecting(ip));
  auto link = std::make_unique<DirectLink>(watchdog_, std::move(socket));
  const auto open = [&]() -> Result<bool> {
    TRY(link->Within(timeout, [&] { return link->AwaitConnection(); }));
    const Status opened = link->Within(timeout, [&] { return link->ExchangeOpenings(); });
    if (!opened.ok() && !link->cancelled()) return false;
    TRY(opened.ok() ? link->Receive(first, timeout) : opened);
    return true;
  };
  if (watch) watch(link.get());
  const Result<bool> understood = open();
  if (watch) watch(nullptr);
  TRY(understood.status());
  return std::unique_ptr<Link>(*understood ? std::move(link) : nullptr);
}

bool DirectLinks::Opens(const OwnedDescriptor& socket) {
  char first = 0;
  return ::recv(socket.fd(), &first, 1, MSG_PEEK | MSG_DONTWAIT) == 1 &&
         first == FrameSocket::kOpening.front();
}

void DirectLinks::Serve(Incoming incoming, PeerListener& listener, const Network::Serve& serve) {
  const auto run = [this, &listener, &serve](Incoming connection) {
    ::pthread_setname_np(::pthread_self(), "peer-receive");
    DirectLink link(watchdog_, std::move(connection.socket),
                    [&] { listener.Proved(connection.remote); });
    // The listener ends a connection that is slow to prove itself.
    if (link.AwaitConnection() && link.ExchangeOpenings()) serve(link);
    // Until it has, the listener has a descriptor for it too.
    link.Cancel();
  };
  const std::lock_guard lock(mutex_);
  served_.remove_if([](const std::future<void>& each) {
    return each.wait_for(Link::Duration::zero()) == std::future_status::ready;
  });
  if (served_.size() >= kMaxServedLinks) return;
  try {
    served_.push_back(std::async(std::launch::async, run, std::move(incoming)));
  } catch (const std::system_error& error) {
    spdlog::warn("Cannot serve a peer: {}", error.what());
  }
}

void DirectLinks::Join() {
  const std::lock_guard lock(mutex_);
  served_.clear();
}

}  // namespace holdfast
