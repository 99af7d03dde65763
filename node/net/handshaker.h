#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <thread>

#include "base/tls/refusal_log.h"
#include "node/engine/runtime.h"
#include "node/net/socket.h"

namespace holdfast {

class Certificates;
class LiveSettings;
class TlsSession;

// Makes clients' TLS handshakes on a thread of its own, since each takes about as long as a
// thousand commands. At most `maxclients` are under way; one more ends the oldest.
class Handshaker {
 public:
  // Runs on the handshaker's thread, and owns the descriptor.
  using Done = std::function<void(std::shared_ptr<TlsSession>)>;

  Handshaker(const LiveSettings& settings, const Certificates& certificates);
  Handshaker(const Handshaker&) = delete;
  Handshaker& operator=(const Handshaker&) = delete;
  ~Handshaker();

  // Takes over an accepted descriptor, and closes it if the handshake fails. Any thread.
  void Greet(const Endpoints& endpoints, Done done);

 private:
  struct Attempt {
    std::string remote;
    std::unique_ptr<Descriptor> descriptor;
    std::shared_ptr<TlsSession> session;
    EventLoop::Timer deadline;
    Done done;
  };

  void Begin(const Endpoints& endpoints, Done done);
  void Advance(uint64_t id);
  void Fail(uint64_t id, std::string_view why);

  const LiveSettings& settings_;
  const Certificates& certificates_;
  AsioLoop loop_;
  RefusalLog refusals_;
  std::map<uint64_t, Attempt> attempts_;
  uint64_t last_id_ = 0;
  std::jthread thread_;
};

}  // namespace holdfast
