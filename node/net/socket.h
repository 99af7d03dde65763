#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "node/command/endpoints.h"
#include "node/net/asio_loop.h"

namespace holdfast {

// A client's byte stream. Only the thread of its loop may use it.
class Socket {
 public:
  // Kept alive while an operation is pending. None is called from within the Socket's methods.
  class Handler {
   public:
    virtual ~Handler() = default;
    // 0 is the end of the input, or an error.
    virtual void OnRead(size_t size) = 0;
    virtual void OnReadCancelled() = 0;
    virtual void OnWritable() = 0;
  };

  virtual ~Socket() = default;

  // One at a time. The handler must keep this socket alive.
  virtual void Read(std::span<char> buffer, std::shared_ptr<Handler> handler) = 0;
  // Ends the pending Read soon: by OnRead if it has bytes by then. A wait to write may end early.
  virtual void CancelRead() = 0;
  // Writes what fits without blocking. Nothing if the connection is broken. The next call must
  // begin with all that this one left.
  virtual std::optional<size_t> Write(std::span<const std::string_view> pieces) = 0;
  virtual void AwaitWritable(std::shared_ptr<Handler> handler) = 0;
  virtual void Close() = 0;
};

// An accepted descriptor, for a layer that reads and writes it by itself. Destroying it closes it.
// Only the thread of its loop may use it.
class Descriptor {
 public:
  virtual ~Descriptor() = default;

  // `ready` runs later, once it can be read or else written, or is no longer watched.
  virtual void Await(bool writing, std::function<void()> ready) = 0;
  // Has every `ready` run soon.
  virtual void Cancel() = 0;
  // Stops watching it, and leaves it open.
  virtual void Release() = 0;
  virtual void Close() = 0;
};

struct ListenOptions {
  std::string address;  // An IP address, or the path of a Unix socket if `port` is 0.
  uint16_t port = 0;
  bool optional = false;  // It is no error if this machine does not have the address.
  int backlog = 0;
  uint32_t permissions = 0;
  bool tls = false;  // Passed on in Endpoints.
};

// Accepts connections until it is destroyed, which must be after its loop has stopped.
class Listener {
 public:
  using Accepted = std::function<void(const Endpoints&)>;

  // Null if an optional address is missing. `accepted` runs on the loop, and owns the descriptor.
  static Result<std::unique_ptr<Listener>> Open(AsioLoop& loop, const ListenOptions& options,
                                                Accepted accepted);
  virtual ~Listener() = default;
};

// These take over an accepted descriptor. Null, having closed it, if the kernel refuses to watch
// it.
std::unique_ptr<Socket> AdoptSocket(AsioLoop& loop, const Endpoints& endpoints,
                                    int keepalive_seconds);
std::unique_ptr<Descriptor> WatchDescriptor(AsioLoop& loop, const Endpoints& endpoints,
                                            int keepalive_seconds);

}  // namespace holdfast
