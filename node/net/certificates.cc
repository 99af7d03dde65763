#include "node/net/certificates.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <chrono>
#include <filesystem>
#include <system_error>
#include <utility>

#include "node/config/setting_values.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

bool UsesTls(const Settings& settings) {
  return settings.tls_port != 0 || settings.http_tls || PeersUseTls(settings);
}

Status CheckComplete(const Settings& settings) {
  if (settings.tls_cert_file.empty() || settings.tls_key_file.empty()) {
    return Error("TLS needs both 'tls-cert-file' and 'tls-key-file'");
  }
  if (settings.tls_client_cert_file.empty() != settings.tls_client_key_file.empty()) {
    return Error("set both 'tls-client-cert-file' and 'tls-client-key-file', or neither");
  }
  if (!settings.tls_ca_cert_file.empty() || !settings.tls_ca_cert_dir.empty()) return Ok();
  const bool has_peers = !settings.peers.empty() || settings.cluster_enabled || settings.replicaof;
  if (settings.tls_replication || settings.tls_cluster || (PeersUseTls(settings) && has_peers)) {
    return Error("TLS between nodes needs 'tls-ca-cert-file' or 'tls-ca-cert-dir'");
  }
  if (settings.tls_port != 0 && settings.tls_auth_clients != TlsCheck::kNone) {
    return Error(
        "checking clients' certificates needs 'tls-ca-cert-file' or 'tls-ca-cert-dir'; "
        "'tls-auth-clients no' asks for none");
  }
  return Ok();
}

TlsOptions ServerOptions(const Settings& settings) {
  return {.cert_file = PathInDir(settings, settings.tls_cert_file),
          .key_file = PathInDir(settings, settings.tls_key_file),
          .key_passphrase = settings.tls_key_file_pass,
          .ca_file = PathInDir(settings, settings.tls_ca_cert_file),
          .ca_dir = PathInDir(settings, settings.tls_ca_cert_dir),
          .check = settings.tls_auth_clients,
          .protocols = settings.tls_protocols,
          .ciphers = settings.tls_ciphers,
          .ciphersuites = settings.tls_ciphersuites,
          .dh_params_file = PathInDir(settings, settings.tls_dh_params_file),
          .prefer_server_ciphers = settings.tls_prefer_server_ciphers,
          .session_caching = settings.tls_session_caching,
          .session_cache_size = settings.tls_session_cache_size,
          .session_timeout_seconds = settings.tls_session_cache_timeout_seconds};
}

TlsOptions ClientOptions(const Settings& settings) {
  TlsOptions options = ServerOptions(settings);
  options.check = TlsCheck::kRequired;
  if (settings.tls_client_cert_file.empty()) return options;
  options.cert_file = PathInDir(settings, settings.tls_client_cert_file);
  options.key_file = PathInDir(settings, settings.tls_client_key_file);
  options.key_passphrase = settings.tls_client_key_file_pass;
  return options;
}

TlsOptions HttpOptions(const Settings& settings) {
  TlsOptions options = ServerOptions(settings);
  options.check = TlsCheck::kNone;
  return options;
}

// It follows symbolic links, which is how Kubernetes replaces a secret's files.
std::string StampOf(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return "none;";
  return fmt::format("{} {} {} {}.{};", file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

// Differs once any of the files has changed.
std::string StampOfFiles(const Settings& settings) {
  std::string stamp;
  for (const std::string& path :
       {settings.tls_cert_file, settings.tls_key_file, settings.tls_client_cert_file,
        settings.tls_client_key_file, settings.tls_ca_cert_file, settings.tls_dh_params_file}) {
    if (!path.empty()) stamp += StampOf(PathInDir(settings, path));
  }
  if (settings.tls_ca_cert_dir.empty()) return stamp;
  std::error_code error;
  std::filesystem::directory_iterator entry(PathInDir(settings, settings.tls_ca_cert_dir), error);
  for (; entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    stamp += StampOf(entry->path());
  }
  return stamp;
}

}  // namespace

Status Certificates::Load(const Settings& settings) {
  if (!UsesTls(settings)) return Ok();
  TRY(CheckComplete(settings));
  const std::lock_guard loading(load_mutex_);
  // Taken first, so that a change during the load is noticed.
  std::string files = StampOfFiles(settings);
  TRY(Replace(settings));
  settings_ = settings;
  files_seen_ = std::move(files);
  return Ok();
}

Status Certificates::Update(const Settings& changed,
                            std::span<const std::string_view> names_and_values) {
  for (size_t i = 0; i < names_and_values.size(); i += 2) {
    const std::string name = LowerCaseSetting(names_and_values[i]);
    if (!name.starts_with("tls-")) continue;
    const Status status = Load(changed);
    if (status.ok()) break;
    return Error(
        fmt::format("ERR CONFIG SET failed (possibly related to argument '{}') - Unable to update "
                    "TLS configuration: {}",
                    name, status.message()));
  }
  return Ok();
}

void Certificates::Watch() {
  if (For(TlsRole::kServer) == nullptr) return;
  watcher_.Start("certificates", std::chrono::seconds(1), [this] { ReloadIfChanged(); });
}

std::shared_ptr<const TlsContext> Certificates::For(TlsRole role) const {
  const std::lock_guard lock(mutex_);
  return role == TlsRole::kServer ? contexts_.server : contexts_.client;
}

std::shared_ptr<const TlsContext> Certificates::ForHttp() const {
  const std::lock_guard lock(mutex_);
  return contexts_.http;
}

Status Certificates::Replace(const Settings& settings) {
  Contexts loaded;
  TRY(loaded.server, TlsContext::Load(TlsRole::kServer, ServerOptions(settings)));
  TRY(loaded.client, TlsContext::Load(TlsRole::kClient, ClientOptions(settings)));
  if (settings.http_tls) {
    TRY(loaded.http, TlsContext::Load(TlsRole::kServer, HttpOptions(settings)));
  }
  {
    const std::lock_guard lock(mutex_);
    contexts_ = loaded;
  }
  LogNotice("Loaded the TLS certificate " + loaded.server->Summary());
  return Ok();
}

void Certificates::ReloadIfChanged() {
  const std::lock_guard loading(load_mutex_);
  const std::string files = StampOfFiles(settings_);
  if (std::exchange(files_seen_, files) == files) return;
  if (const Status status = Replace(settings_); !status.ok()) {
    LogWarning(fmt::format("The TLS files have changed, but the former ones stay in use: {}",
                           status.message()));
  }
}

}  // namespace holdfast
