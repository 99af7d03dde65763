#include "replication/transport/peer_tls.h"

#include <grpc/grpc_security.h>
#include <grpcpp/security/auth_context.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>

#include <mutex>
#include <utility>
#include <vector>

namespace holdfast {
namespace {

// The C++ API reloads only from fixed paths, with no passphrase and no check of what it read. The
// C API below it asks a callback before each handshake.
class ReloadingCredentials final : public grpc::ServerCredentials {
 public:
  explicit ReloadingCredentials(TlsSource source) : source_(std::move(source)) {}

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_BUT_DONT_VERIFY, Fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  static grpc_ssl_certificate_config_reload_status Fetch(
      void* data, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<ReloadingCredentials*>(data);
    const std::shared_ptr<const TlsContext> newest = self.source_(TlsRole::kServer);
    const std::lock_guard lock(self.mutex_);
    if (std::exchange(self.given_, newest) == newest) {
      return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    }
    const std::string key = newest->PrivateKey();
    const std::string chain = newest->Chain();
    const grpc_ssl_pem_key_cert_pair pair{key.c_str(), chain.c_str()};
    // gRPC wants authorities even where it consults none.
    *config = grpc_ssl_server_certificate_config_create(chain.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const TlsSource source_;
  std::mutex mutex_;
  std::shared_ptr<const TlsContext> given_;
};

std::string Property(const grpc::AuthContext* context, const char* name) {
  if (context == nullptr) return "";
  const std::vector<grpc::string_ref> values = context->FindPropertyValues(name);
  return values.empty() ? "" : std::string(values.front().data(), values.front().size());
}

}  // namespace

std::shared_ptr<grpc::ServerCredentials> ListeningCredentials(TlsSource source) {
  return std::make_shared<ReloadingCredentials>(std::move(source));
}

std::shared_ptr<grpc::ChannelCredentials> DialingCredentials(const TlsContext& context) {
  namespace tls = grpc::experimental;
  const std::string chain = context.Chain();
  tls::TlsChannelCredentialsOptions options;
  // Without authorities of ours, gRPC would read the machine's.
  options.set_certificate_provider(std::make_shared<tls::StaticDataCertificateProvider>(
      chain, std::vector<tls::IdentityKeyCertPair>{{context.PrivateKey(), chain}}));
  options.watch_root_certs();
  options.watch_identity_key_cert_pairs();
  options.set_verify_server_certs(false);
  options.set_certificate_verifier(std::make_shared<tls::NoOpCertificateVerifier>());
  options.set_check_call_host(false);
  return tls::TlsCredentials(options);
}

Result<std::string> TrustedCertificate(const TlsContext& context, const grpc::AuthContext* other) {
  std::string certificate = Property(other, GRPC_X509_PEM_CERT_PROPERTY_NAME);
  TRY(context.Verify(certificate, Property(other, GRPC_X509_PEM_CERT_CHAIN_PROPERTY_NAME)));
  return certificate;
}

}  // namespace holdfast
