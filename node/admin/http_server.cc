#include "node/admin/http_server.h"

#include <unistd.h>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/basic_stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <chrono>
#include <optional>
#include <utility>

#include "base/tls/context.h"
#include "node/net/asio_loop.h"

namespace holdfast {

class HttpServer::Session {
 public:
  virtual ~Session() = default;
  virtual void Close() = 0;
};

namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using Protocol = asio::generic::stream_protocol;
using TimedSocket = beast::basic_stream<Protocol, asio::io_context::executor_type>;
using SecureSocket = asio::ssl::stream<TimedSocket>;

constexpr size_t kMaxHeaderBytes = 8192;
// For a whole request, counted from the response before it; and for a whole response.
constexpr std::chrono::seconds kPatience(10);

constexpr std::pair<const char*, const char*> kHeaders[] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
};

// `Stream` is a TimedSocket or a SecureSocket.
// NOLINTBEGIN(misc-no-recursion): each step only starts the next, which the loop runs.
template <typename Stream>
class StreamSession final : public HttpServer::Session,
                            public std::enable_shared_from_this<StreamSession<Stream>> {
 public:
  StreamSession(Stream stream, Endpoints endpoints, const HttpServer::Handler& handler)
      : stream_(std::move(stream)), endpoints_(std::move(endpoints)), handler_(handler) {}

  void ShakeHands(RefusalLog& refusals) {
    socket().expires_after(kPatience);
    stream_.async_handshake(SecureSocket::server, [self = this->shared_from_this(),
                                                   &refusals](const beast::error_code& error) {
      if (!error) return self->Read();
      if (error.category() != asio::error::get_ssl_category()) return;
      refusals.Note("the HTTP client", self->endpoints_.remote, error.message());
    });
  }

  void Read() {
    parser_.emplace();
    parser_->header_limit(kMaxHeaderBytes);
    socket().expires_after(kPatience);
    http::async_read_header(stream_, buffer_, *parser_,
                            [self = this->shared_from_this()](beast::error_code error, size_t) {
                              self->Answer(error);
                            });
  }

  void Close() override { socket().close(); }

 private:
  TimedSocket& socket() { return beast::get_lowest_layer(stream_); }

  void Answer(const beast::error_code& error) {
    if (error == http::error::header_limit || error == http::error::buffer_overflow) {
      return Write({431, "The request's header is over 8 KB.\n"}, false);
    }
    if (error == http::error::end_of_stream || error == asio::ssl::error::stream_truncated ||
        error == beast::error::timeout) {
      return;
    }
    if (error && error != http::error::body_limit) {
      return Write({400, "This port speaks HTTP/1.1.\n"}, false);
    }
    const auto& request = parser_->get();
    if (request.method() != http::verb::get && request.method() != http::verb::head) {
      return Write({405, "Only GET and HEAD are served.\n"}, false);
    }
    if (!parser_->is_done()) return Write({413, "A request may not have a body.\n"}, false);
    const std::string_view target = request.target();
    Write(handler_({.endpoints = endpoints_,
                    .path = target.substr(0, target.find('?')),
                    .host = request[http::field::host],
                    .authorization = request[http::field::authorization],
                    .fetch_site = request["Sec-Fetch-Site"]}),
          request.keep_alive());
  }

  void Write(HttpResponse answer, bool keep_alive) {
    response_ = {};
    response_.version(parser_->is_header_done() ? parser_->get().version() : 11);
    response_.result(answer.status);
    for (const auto& [name, value] : kHeaders) response_.set(name, value);
    response_.set(http::field::content_type, answer.content_type);
    if (answer.status == 401) response_.set(http::field::www_authenticate, "Bearer");
    if (answer.status == 405) response_.set(http::field::allow, "GET, HEAD");
    response_.keep_alive(keep_alive);
    response_.content_length(answer.body.size());
    if (parser_->get().method() != http::verb::head) response_.body() = std::move(answer.body);
    socket().expires_after(kPatience);
    http::async_write(
        stream_, response_,
        [self = this->shared_from_this(), keep_alive](beast::error_code error, size_t) {
          if (error) return;
          if (keep_alive) return self->Read();
          self->socket().socket().shutdown(asio::socket_base::shutdown_send, error);
          self->socket().expires_after(kPatience);
          self->Drain();
        });
  }

  // Closing with input unread would reset the connection, and the client could lose the response.
  void Drain() {
    buffer_.clear();
    socket().async_read_some(buffer_.prepare(kMaxHeaderBytes),
                             [self = this->shared_from_this()](beast::error_code error, size_t) {
                               if (!error) self->Drain();
                             });
  }

  Stream stream_;
  const Endpoints endpoints_;
  const HttpServer::Handler& handler_;
  beast::flat_buffer buffer_{2 * kMaxHeaderBytes};
  std::optional<http::request_parser<http::empty_body>> parser_;
  http::response<http::string_body> response_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Result<bool> HttpServer::Listen(const ListenOptions& options) {
  TRY(std::unique_ptr<Listener> listener,
      Listener::Open(loop_, options, [this](const Endpoints& endpoints) { Accept(endpoints); }));
  if (listener == nullptr) return false;
  listeners_.push_back(std::move(listener));
  return true;
}

void HttpServer::Accept(const Endpoints& endpoints) {
  // The oldest makes room, so that idle connections cannot keep a probe out.
  std::erase_if(sessions_, [](const auto& session) { return session.expired(); });
  if (sessions_.size() == kMaxConnections) {
    sessions_.front().lock()->Close();
    sessions_.erase(sessions_.begin());
  }
  TimedSocket socket(loop_.context().get_executor());
  beast::error_code error;
  socket.socket().assign(Protocol(AF_UNSPEC, 0), endpoints.fd, error);
  if (error) {
    close(endpoints.fd);
    return;
  }
  if (const std::shared_ptr<const TlsContext> tls = tls_()) {
    const auto session = std::make_shared<StreamSession<SecureSocket>>(
        SecureSocket(std::move(socket), SSL_new(tls->native())), endpoints, handler_);
    sessions_.push_back(session);
    return session->ShakeHands(refusals_);
  }
  const auto session =
      std::make_shared<StreamSession<TimedSocket>>(std::move(socket), endpoints, handler_);
  sessions_.push_back(session);
  session->Read();
}

}  // namespace holdfast
