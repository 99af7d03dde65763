#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/tls/refusal_log.h"
#include "node/net/socket.h"

namespace holdfast {

class AsioLoop;
class TlsContext;

// A GET or HEAD request. A header that is absent is empty.
struct HttpRequest {
  const Endpoints& endpoints;
  std::string_view path;  // Without the query.
  std::string_view host;
  std::string_view authorization;
  std::string_view fetch_site;  // Sec-Fetch-Site, by which a browser says whose page asks.
};

struct HttpResponse {
  unsigned status = 200;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
};

// A read-only HTTP/1.1 server. Every response forbids caching, framing, and use by another origin.
// Once its loop runs, only that thread may use it. Destroy it after the loop has stopped.
class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;
  // Gives the context for a new connection, or null for plain HTTP.
  using Tls = std::function<std::shared_ptr<const TlsContext>()>;
  class Session;

  static constexpr size_t kMaxConnections = 64;

  HttpServer(AsioLoop& loop, Handler handler, Tls tls)
      : loop_(loop), handler_(std::move(handler)), tls_(std::move(tls)) {}

  // False if an optional address is missing.
  Result<bool> Listen(const ListenOptions& options);

 private:
  void Accept(const Endpoints& endpoints);

  AsioLoop& loop_;
  Handler handler_;
  Tls tls_;
  RefusalLog refusals_;
  std::vector<std::unique_ptr<Listener>> listeners_;
  std::vector<std::weak_ptr<Session>> sessions_;  // The oldest first.
};

}  // namespace holdfast
