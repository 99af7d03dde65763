#include "replication/transport/network.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/synchronization/mutex.h>
#include <fmt/core.h>
#include <grpc/support/log.h>
#include <grpcpp/grpcpp.h>

#include <mutex>
#include <utility>

#include "base/address.h"
#include "base/sockets.h"
#include "base/tls/refusal_log.h"
#include "base/worker.h"
#include "proto/peer.grpc.pb.h"
#include "replication/transport/abandoned_dials.h"
#include "replication/transport/direct_links.h"
#include "replication/transport/peer_listener.h"
#include "replication/transport/peer_tls.h"
#include "replication/transport/stream_link.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;
using Duration = Link::Duration;

constexpr Duration kRefusalTimeout = 1s;

// How links are secured. Without a source they are not.
struct LinkSecurity {
  TlsSource tls;
  RefusalLog refusals;
};

using ClientStream = grpc::ClientReaderWriter<peer::Frame, peer::Frame>;
using ServerStream = grpc::ServerReaderWriter<peer::Frame, peer::Frame>;

// A base, so that it outlives the StreamLink that points into it.
struct ClientCall {
  std::shared_ptr<grpc::Channel> channel;
  std::unique_ptr<peer::Peer::Stub> stub;
  grpc::ClientContext context;
  std::unique_ptr<ClientStream> stream;
};

class DialedLink final : private ClientCall, public StreamLink<grpc::ClientContext, ClientStream> {
 public:
  DialedLink(Watchdog& watchdog, LinkSecurity& security, const Address& endpoint)
      : StreamLink(watchdog, context, nullptr),
        abandoned_(watchdog.abandoned()),
        refusals_(security.refusals),
        tls_(security.tls ? security.tls(TlsRole::kClient) : nullptr),
        address_(AddressText(endpoint)) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
    // Otherwise channels to one address share a connection, and its backoff.
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, AbandonedDials::kAttemptTime.count());
    arguments.SetMaxReceiveMessageSize(kMaxFrameBytes);
    const bool v6 = endpoint.host.find(':') != std::string::npos;
    const std::string target = fmt::format("ipv{}:{}", v6 ? 6 : 4, address_);
    const auto credentials = tls_ ? DialingCredentials(*tls_) : grpc::InsecureChannelCredentials();
    channel = grpc::CreateCustomChannel(target, credentials, arguments);
    stub = peer::Peer::NewStub(channel);
  }
  ~DialedLink() override {
    context.TryCancel();
    if (stream) stream->Finish();
    abandoned_.Add(channel, dialed_at_);
  }

  Status Open(peer::Frame& first, Duration timeout) {
    TRY(Within(timeout, [&] {
      stream = stub->Link(&context);
      return true;
    }));
    set_stream(stream.get());
    Status received = Receive(first, timeout);
    if (!tls_) return received;
    if (!received.ok() && first.refusal().empty()) return HandshakeFailed() ? NoTls() : received;
    const Result<std::string> trusted = TrustedCertificate(*tls_, context.auth_context().get());
    if (!trusted.ok()) return Noted(trusted.status());
    if (!received.ok()) return Noted(received);
    set_dialer_certificate(tls_->Certificate());
    return Ok();
  }

 private:
  // After the stream has broken. gRPC tells the cause only in words.
  bool HandshakeFailed() {
    context.TryCancel();
    const grpc::Status end = std::exchange(stream, nullptr)->Finish();
    return absl::StrContains(absl::AsciiStrToLower(end.error_message()), "handshake");
  }

  Status NoTls() {
    return Noted(Error("the handshake failed: does it have 'tls-replication yes'?"));
  }

  Status Noted(Status why) {
    refusals_.Note("the peer", address_, why.message());
    return why;
  }

  AbandonedDials& abandoned_;
  const Duration dialed_at_ = BootTime();
  RefusalLog& refusals_;
  const std::shared_ptr<const TlsContext> tls_;
  const std::string address_;
};

// gRPC gives a URI, such as ipv6:%5Bfe80::1%25eth0%5D:50000.
Address RemoteOf(const grpc::ServerContext& context) {
  const std::string uri = context.peer();
  const std::string text =
      absl::StrReplaceAll(uri.substr(uri.find(':') + 1), {{"%5B", "["}, {"%5D", "]"}});
  const Address remote = AddressFromText(text).value_or(Address());
  return {remote.host.substr(0, remote.host.find('%')), remote.port};
}

class ServedLink final : public StreamLink<grpc::ServerContext, ServerStream> {
 public:
  ServedLink(Watchdog& watchdog, PeerListener& listener, grpc::ServerContext& context,
             ServerStream* stream)
      : StreamLink(watchdog, context, stream), listener_(listener), remote_(RemoteOf(context)) {}

  void Trust() override { listener_.Proved(remote_); }
  const Address& remote() const { return remote_; }

 private:
  PeerListener& listener_;
  const Address remote_;
};

class PeerService final : public peer::Peer::Service {
 public:
  PeerService(Watchdog& watchdog, PeerListener& listener, LinkSecurity& security,
              Network::Serve serve)
      : watchdog_(watchdog), listener_(listener), security_(security), serve_(std::move(serve)) {}

  grpc::Status Link(grpc::ServerContext* context, ServerStream* stream) override {
    ServedLink link(watchdog_, listener_, *context, stream);
    if (!security_.tls || Admit(*context, link)) serve_(link);
    return grpc::Status::OK;
  }

 private:
  bool Admit(const grpc::ServerContext& context, ServedLink& link) {
    const Result<std::string> trusted =
        TrustedCertificate(*security_.tls(TlsRole::kServer), context.auth_context().get());
    if (trusted.ok()) {
      link.set_dialer_certificate(*trusted);
      return true;
    }
    security_.refusals.Note("the peer", AddressText(link.remote()), trusted.status().message());
    peer::Frame frame;
    frame.set_refusal(fmt::format("it refuses this node ({})", trusted.status().message()));
    static_cast<void>(link.Send(frame, kRefusalTimeout));
    return false;
  }

  Watchdog& watchdog_;
  PeerListener& listener_;
  LinkSecurity& security_;
  const Network::Serve serve_;
};

class GrpcNetwork final : public Network {
 public:
  GrpcNetwork(Serve serve, TlsSource tls)
      : serve_(std::move(serve)), security_{.tls = std::move(tls)} {}

  Result<uint16_t> Listen(const std::vector<std::string>& ips, uint16_t port) override {
    TRY(Listening listening, ListenOn(ips, port, "peers"));
    TRY(ServeOn(std::move(listening.sockets)));
    return listening.port;
  }

  Result<std::unique_ptr<Link>> Dial(const Address& endpoint, peer::Frame& first, Duration timeout,
                                     Carrier carrier, const DialWatch& watch) override {
    TRY(const std::vector<std::string> ips, Resolve(endpoint.host));
    Prepare();
    Status why;
    for (const std::string& ip : ips) {
      const Address address{ip, endpoint.port};
      if (carrier == Carrier::kDirect && !security_.tls) {
        Result<std::unique_ptr<Link>> direct = direct_.Dial(address, first, timeout, watch);
        why = direct.status();
        if (!direct.ok()) continue;
        if (*direct != nullptr) return direct;
      }
      auto link = std::make_unique<DialedLink>(watchdog_, security_, address);
      if (watch) watch(link.get());
      why = link->Open(first, timeout);
      if (watch) watch(nullptr);
      if (why.ok()) return link;
    }
    return why;
  }

  void Shutdown() override {
    watchdog_.Close();
    const std::lock_guard lock(mutex_);
    shut_down_ = true;
    for (const Port& port : ports_) {
      port.listener->Stop();
      port.server->Shutdown(std::chrono::system_clock::now());
    }
    direct_.Join();
    ports_.clear();
  }

 private:
  struct Port {
    std::unique_ptr<PeerListener> listener;
    std::unique_ptr<PeerService> service;
    std::shared_ptr<grpc::ServerCredentials> credentials;
    std::unique_ptr<grpc::Server> server;
  };

  void Prepare() {
    std::call_once(prepared_, [this] {
      // What matters of it comes back as errors. The rest would go to stderr, past the log file.
      gpr_set_log_function([](gpr_log_func_args*) {});
      // Debian's Abseil would trace every lock that gRPC takes, to look for deadlocks.
      absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
      // Never undone: gRPC would otherwise start and stop its threads with each link.
      grpc_init();
      watchdog_.Start();
    });
  }

  Status ServeOn(std::vector<OwnedDescriptor> sockets) {
    using Acceptor = grpc::experimental::ExternalConnectionAcceptor;
    Prepare();
    const std::lock_guard lock(mutex_);
    if (shut_down_) return Error("the server is shutting down");
    Port port{std::make_unique<PeerListener>(std::move(sockets))};
    port.service = std::make_unique<PeerService>(watchdog_, *port.listener, security_, serve_);
    port.credentials =
        security_.tls ? ListeningCredentials(security_.tls) : grpc::InsecureServerCredentials();
    grpc::ServerBuilder builder;
    const std::shared_ptr<Acceptor> acceptor = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, port.credentials);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 10'000);
    // Each stream takes a thread, before it has proved anything.
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 1);
    builder.SetMaxReceiveMessageSize(kMaxFrameBytes);
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxServedLinks));
    builder.RegisterService(port.service.get());
    port.server = builder.BuildAndStart();
    if (!port.server) return Error("cannot serve peers");
    port.listener->Start([this, acceptor, &listener = *port.listener](Incoming incoming) {
      if (!security_.tls && DirectLinks::Opens(incoming.socket)) {
        return direct_.Serve(std::move(incoming), listener, serve_);
      }
      Acceptor::NewConnectionParameters connection{.fd = incoming.socket.Release()};
      acceptor->HandleNewConnection(&connection);
    });
    ports_.push_back(std::move(port));
    return Ok();
  }

  const Serve serve_;
  LinkSecurity security_;
  std::once_flag prepared_;
  Watchdog watchdog_;
  DirectLinks direct_{watchdog_};
  std::mutex mutex_;
  std::vector<Port> ports_;
  bool shut_down_ = false;
};

}  // namespace

std::unique_ptr<Network> Network::Make(Serve serve, TlsSource tls) {
  return std::make_unique<GrpcNetwork>(std::move(serve), std::move(tls));
}

}  // namespace holdfast
