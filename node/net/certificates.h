#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/tls/context.h"
#include "base/worker.h"
#include "node/config/settings.h"

namespace holdfast {

// The node's TLS contexts, kept in step with the settings and with the files that those name. A
// connection keeps the context that it began with. Any thread.
class Certificates {
 public:
  // Reads the files, unless nothing uses TLS. On an error the former contexts stay.
  Status Load(const Settings& settings);
  // CONFIG SET. Naming any TLS setting loads the files, even if its value stays. The error is for
  // the client.
  Status Update(const Settings& changed, std::span<const std::string_view> names_and_values);
  // From now on, loads the files again when they change.
  void Watch();
  void StopWatching() { watcher_.Stop(); }

  // These are null unless the settings need them.
  std::shared_ptr<const TlsContext> For(TlsRole role) const;
  std::shared_ptr<const TlsContext> ForHttp() const;

 private:
  struct Contexts {
    std::shared_ptr<const TlsContext> server;
    std::shared_ptr<const TlsContext> client;
    // Apart from `server`, or a session that showed no certificate here could resume there.
    std::shared_ptr<const TlsContext> http;
  };

  Status Replace(const Settings& settings);
  void ReloadIfChanged();

  std::mutex load_mutex_;
  Settings settings_;
  std::string files_seen_;

  mutable std::mutex mutex_;
  Contexts contexts_;

  Worker watcher_;
};

}  // namespace holdfast
