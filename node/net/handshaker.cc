#include "node/net/handshaker.h"

#include <pthread.h>

#include <optional>
#include <utility>

#include "base/tls/session.h"
#include "node/config/live_settings.h"
#include "node/config/settings.h"
#include "node/net/certificates.h"

namespace holdfast {

Handshaker::Handshaker(const LiveSettings& settings, const Certificates& certificates)
    : settings_(settings), certificates_(certificates), thread_([this] {
        pthread_setname_np(pthread_self(), "handshakes");
        loop_.Run();
      }) {}

Handshaker::~Handshaker() { loop_.Stop(); }

void Handshaker::Greet(const Endpoints& endpoints, Done done) {
  loop_.Post([this, endpoints, done = std::move(done)] { Begin(endpoints, done); });
}

void Handshaker::Begin(const Endpoints& endpoints, Done done) {
  const std::shared_ptr<const Settings> settings = settings_.Get();
  std::unique_ptr<Descriptor> descriptor = WatchDescriptor(loop_, endpoints, 0);
  if (descriptor == nullptr) return;
  if (std::cmp_greater_equal(attempts_.size(), settings->maxclients)) {
    Fail(attempts_.begin()->first, "more than maxclients handshakes are under way");
  }
  const uint64_t id = ++last_id_;
  attempts_[id] = {
      endpoints.remote, std::move(descriptor),
      std::make_shared<TlsSession>(*certificates_.For(TlsRole::kServer), endpoints.fd),
      loop_.After(settings->tls_handshake_timeout_seconds * int64_t{1000},
                  [this, id] { Fail(id, "its handshake passed tls-handshake-timeout"); }),
      std::move(done)};
  Advance(id);
}

void Handshaker::Advance(uint64_t id) {
  const auto found = attempts_.find(id);
  if (found == attempts_.end()) return;
  Attempt& attempt = found->second;
  const TlsSession::Progress progress = attempt.session->Handshake();
  if (!progress.ok()) return Fail(id, progress.status().message());
  if (!progress->has_value()) {
    return attempt.descriptor->Await(attempt.session->wants_to_write(),
                                     [this, id] { Advance(id); });
  }
  // One that only connects and leaves is a health check, and not worth a line in the log.
  if (*progress != 0) {
    attempt.descriptor->Release();
    attempt.done(std::move(attempt.session));
  }
  attempts_.erase(found);
}

void Handshaker::Fail(uint64_t id, std::string_view why) {
  refusals_.Note("the client", attempts_.at(id).remote, why);
  attempts_.erase(id);
}

}  // namespace holdfast
