#include "node/net/socket.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include "base/clock.h"
#include "base/descriptor_budget.h"
#include "node/config/settings.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Protocol = asio::generic::stream_protocol;
// Naming the executor spares every operation a type-erased one.
using Executor = asio::io_context::executor_type;
using Stream = asio::basic_stream_socket<Protocol, Executor>;

constexpr size_t kPendingReadBytes = 160;

// Has Asio keep a pending read in its socket. Asio's own cache is too small for a burst of replies,
// so each request would allocate.
template <typename T>
struct InSocket {
  using value_type = T;

  explicit InSocket(void* its_room) : room(its_room) {}
  template <typename Other>
  explicit InSocket(const InSocket<Other>& other) : room(other.room) {}

  T* allocate(size_t count) {
    static_assert(sizeof(T) <= kPendingReadBytes);
    INVARIANT(count == 1);
    return static_cast<T*>(room);
  }
  void deallocate(T* /*block*/, size_t /*count*/) {}
  bool operator==(const InSocket&) const = default;

  void* room;
};

// The handler owns the socket, and so keeps the room alive.
struct ReadDone {
  using allocator_type = InSocket<char>;
  allocator_type get_allocator() const noexcept { return allocator_type(room); }

  void operator()(const error_code& error, size_t size) const {
    if (error == asio::error::operation_aborted) return handler->OnReadCancelled();
    handler->OnRead(error ? 0 : size);
  }

  std::shared_ptr<Socket::Handler> handler;
  void* room;
};

class PlainSocket final : public Socket {
 public:
  explicit PlainSocket(Stream stream) : stream_(std::move(stream)) {}

  void Read(std::span<char> buffer, std::shared_ptr<Handler> handler) override {
    stream_.async_read_some(asio::buffer(buffer.data(), buffer.size()),
                            ReadDone{std::move(handler), pending_read_});
  }

  void CancelRead() override {
    error_code ignored;
    stream_.cancel(ignored);
  }

  std::optional<size_t> Write(std::span<const std::string_view> pieces) override {
    error_code error;
    size_t written = 0;
    if (pieces.size() == 1) {
      written = stream_.write_some(asio::buffer(pieces.front()), error);
    } else {
      std::vector<asio::const_buffer> buffers;
      buffers.reserve(pieces.size());
      for (const std::string_view piece : pieces) buffers.push_back(asio::buffer(piece));
      written = stream_.write_some(buffers, error);
    }
    if (error && error != asio::error::would_block) return std::nullopt;
    return written;
  }

  void AwaitWritable(std::shared_ptr<Handler> handler) override {
    stream_.async_wait(Stream::wait_write, [handler = std::move(handler)](const error_code&) {
      handler->OnWritable();
    });
  }

  void Close() override {
    error_code ignored;
    stream_.close(ignored);
  }

 private:
  Stream stream_;
  alignas(std::max_align_t) std::byte pending_read_[kPendingReadBytes];
};

class WatchedDescriptor final : public Descriptor {
 public:
  explicit WatchedDescriptor(Stream stream) : stream_(std::move(stream)) {}

  void Await(bool writing, std::function<void()> ready) override {
    stream_.async_wait(writing ? Stream::wait_write : Stream::wait_read,
                       [ready = std::move(ready)](const error_code&) { ready(); });
  }

  void Cancel() override {
    error_code ignored;
    stream_.cancel(ignored);
  }

  void Release() override { stream_.release(); }

  void Close() override {
    error_code ignored;
    stream_.close(ignored);
  }

 private:
  Stream stream_;
};

asio::ip::tcp::endpoint AsTcp(const Protocol::endpoint& generic) {
  asio::ip::tcp::endpoint endpoint;
  std::memcpy(endpoint.data(), generic.data(), std::min(generic.size(), endpoint.capacity()));
  return endpoint;
}

std::string Describe(const asio::ip::tcp::endpoint& endpoint) {
  return FormatHostPort({endpoint.address().to_string(), endpoint.port()});
}

class StreamListener final : public Listener {
 public:
  StreamListener(AsioLoop& loop, ListenOptions options, Accepted accepted)
      : loop_(loop),
        options_(std::move(options)),
        accepted_(std::move(accepted)),
        acceptor_(loop.context().get_executor()) {}
  StreamListener(const StreamListener&) = delete;
  StreamListener& operator=(const StreamListener&) = delete;
  ~StreamListener() override {
    if (owns_path_) unlink(options_.address.c_str());
  }

  // Throws boost::system::system_error.
  void Listen() {
    options_.port == 0 ? BindPath() : BindAddress();
    acceptor_.listen(options_.backlog);
    Accept();
  }

 private:
  void BindAddress() {
    const asio::ip::tcp::endpoint endpoint(asio::ip::make_address(options_.address), options_.port);
    acceptor_.open(endpoint.protocol());
    acceptor_.set_option(asio::socket_base::reuse_address(true));
    if (endpoint.address().is_v6()) acceptor_.set_option(asio::ip::v6_only(true));
    acceptor_.bind(endpoint);
  }

  void BindPath() {
    const asio::local::stream_protocol::endpoint endpoint(options_.address);
    // A socket that nobody answers on was left by a killed server. Anything else stays.
    struct stat file {};
    error_code probed;
    Stream(acceptor_.get_executor()).connect(endpoint, probed);
    if (probed == asio::error::connection_refused && lstat(options_.address.c_str(), &file) == 0 &&
        S_ISSOCK(file.st_mode)) {
      unlink(options_.address.c_str());
    }
    acceptor_.open(endpoint.protocol());
    acceptor_.bind(endpoint);
    owns_path_ = true;
    if (options_.permissions != 0 && chmod(options_.address.c_str(), options_.permissions) != 0) {
      throw boost::system::system_error(errno, boost::system::system_category());
    }
  }

  void Accept() {
    acceptor_.async_accept(
        [this, alive = std::weak_ptr(alive_)](const error_code& error, Stream stream) {
          // An accept may have completed just before the listener was destroyed.
          if (alive.expired()) return;
          if (error) {
            Warn(error.message());
            pause_ = loop_.After(100, [this] { Accept(); });
            return;
          }
          // Connections count as clients only once another thread has had time for them.
          if (stream.native_handle() < DescriptorBudget::Current().client_ceiling()) {
            Hand(stream);
          } else {
            Warn("too few descriptors are left: raise `ulimit -n`");
          }
          Accept();
        });
  }

  void Warn(std::string_view why) {
    constexpr int64_t kMinuteNs = 60'000'000'000;
    if (MonotonicNs() < warn_at_ns_) return;
    warn_at_ns_ = MonotonicNs() + kMinuteNs;
    LogWarning(fmt::format("Cannot accept a connection: {}", why));
  }

  void Hand(Stream& stream) {
    Endpoints endpoints;
    if (options_.port == 0) {
      endpoints.remote = endpoints.local = options_.address + ":0";
      endpoints.unix_socket = endpoints.loopback = true;
    } else {
      error_code gone;
      const asio::ip::tcp::endpoint remote = AsTcp(stream.remote_endpoint(gone));
      if (gone) return;
      endpoints.remote = Describe(remote);
      endpoints.local = Describe(AsTcp(stream.local_endpoint(gone)));
      endpoints.loopback = remote.address().is_loopback();
    }
    endpoints.tls = options_.tls;
    endpoints.fd = stream.release();
    accepted_(endpoints);
  }

  AsioLoop& loop_;
  ListenOptions options_;
  Accepted accepted_;
  asio::basic_socket_acceptor<Protocol, Executor> acceptor_;
  EventLoop::Timer pause_;
  int64_t warn_at_ns_ = 0;
  bool owns_path_ = false;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

void SetOption(int fd, int level, int name, int value) {
  setsockopt(fd, level, name, &value, sizeof value);
}

template <typename Made>
std::unique_ptr<Made> Adopt(AsioLoop& loop, const Endpoints& endpoints, int keepalive_seconds) {
  if (!endpoints.unix_socket) SetOption(endpoints.fd, IPPROTO_TCP, TCP_NODELAY, 1);
  if (!endpoints.unix_socket && keepalive_seconds > 0) {
    SetOption(endpoints.fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    SetOption(endpoints.fd, IPPROTO_TCP, TCP_KEEPIDLE, keepalive_seconds);
    SetOption(endpoints.fd, IPPROTO_TCP, TCP_KEEPINTVL, std::max(1, keepalive_seconds / 3));
    SetOption(endpoints.fd, IPPROTO_TCP, TCP_KEEPCNT, 3);
  }
  Stream stream(loop.context().get_executor());
  error_code error;
  // The protocol matters only to endpoints, which have been read already.
  stream.assign(Protocol(AF_UNSPEC, 0), endpoints.fd, error);
  if (error) {
    close(endpoints.fd);
    return nullptr;
  }
  stream.non_blocking(true, error);
  return error ? nullptr : std::make_unique<Made>(std::move(stream));
}

}  // namespace

Result<std::unique_ptr<Listener>> Listener::Open(AsioLoop& loop, const ListenOptions& options,
                                                 Accepted accepted) {
  auto listener = std::make_unique<StreamListener>(loop, options, std::move(accepted));
  try {
    listener->Listen();
  } catch (const boost::system::system_error& error) {
    const int code = error.code().value();
    if (options.optional && (code == EADDRNOTAVAIL || code == EAFNOSUPPORT)) return nullptr;
    return Error(fmt::format(
        "cannot listen on {}: {}",
        options.port == 0 ? options.address : FormatHostPort({options.address, options.port}),
        error.code().message()));
  }
  return listener;
}

std::unique_ptr<Socket> AdoptSocket(AsioLoop& loop, const Endpoints& endpoints,
                                    int keepalive_seconds) {
  return Adopt<PlainSocket>(loop, endpoints, keepalive_seconds);
}

std::unique_ptr<Descriptor> WatchDescriptor(AsioLoop& loop, const Endpoints& endpoints,
                                            int keepalive_seconds) {
  return Adopt<WatchedDescriptor>(loop, endpoints, keepalive_seconds);
}

}  // namespace holdfast
