#include "node/admin/admin.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <pthread.h>

#include "base/clock.h"
#include "node/admin/access.h"
#include "node/admin/documents.h"
#include "node/admin/metrics.h"
#include "node/command/dispatcher.h"
#include "node/config/group_options.h"
#include "node/config/live_settings.h"
#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/features/acl/acl.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/diagnostics/key_lists.h"
#include "node/features/group_handle.h"
#include "node/logging/log.h"
#include "node/net/certificates.h"

namespace holdfast {
namespace {

using namespace std::string_view_literals;

constexpr int kPortOffset = 3000;
constexpr std::string_view kJson = "application/json";

struct DashboardFile {
  std::string_view path;
  std::string_view content_type;
  std::string_view bytes;
};

constexpr DashboardFile kDashboard[] = {
#include "node/admin/dashboard.inc"
};

HttpResponse Verdict(std::string_view why_not) {
  return why_not.empty() ? HttpResponse{200, "ok\n"}
                         : HttpResponse{503, fmt::format("{}\n", why_not)};
}

}  // namespace

Admin::Admin(Diagnostics& diagnostics, Acl& acl, const Certificates& certificates)
    : diagnostics_(diagnostics),
      engine_(diagnostics.dispatcher().engine()),
      acl_(acl),
      server_(
          loop_, [this](const HttpRequest& request) { return Answer(request); },
          [&certificates] { return certificates.ForHttp(); }) {}

Status Admin::Listen() {
  const auto settings = engine_.settings().Get();
  if (settings->http_port >= 0) return ListenOn(settings->http_port);
  const uint16_t port = MainPort(*settings);
  if (port == 0 || port + kPortOffset > UINT16_MAX) return Ok();
  if (const Status status = ListenOn(port + kPortOffset); !status.ok()) {
    LogWarning(fmt::format("No metrics or dashboard, unless http-port names another port: {}",
                           status.message()));
  }
  return Ok();
}

Status Admin::ListenOn(uint16_t port) {
  if (port == 0) return Ok();
  const auto settings = engine_.settings().Get();
  const std::vector<std::string> entries =
      absl::StrSplit(settings->http_bind, ' ', absl::SkipEmpty());
  for (const std::string& entry : entries) {
    const ListenOptions options{BindAddress(entry), port, entry.starts_with('-'),
                                settings->tcp_backlog};
    TRY(const bool opened, server_.Listen(options));
    if (!opened) continue;
    listening_ = true;
    diagnostics_.set_http_port(port);
    LogNotice(fmt::format("The dashboard and /metrics are at http{}://{}/",
                          settings->http_tls ? "s" : "", FormatHostPort({options.address, port})));
  }
  return Ok();
}

void Admin::Start(std::span<std::jthread> shard_threads) {
  if (!listening_) return;
  for (std::jthread& thread : shard_threads) {
    pthread_getcpuclockid(thread.native_handle(), &shard_clocks_.emplace_back());
  }
  thread_ = std::jthread([this] {
    pthread_setname_np(pthread_self(), "http");
    Tick();
    loop_.Run();
    tick_.reset();
  });
}

void Admin::Stop() {
  loop_.Stop();
  thread_ = {};
}

void Admin::Tick() {
  history_.Add(Vitals(diagnostics_, shard_clocks_), engine_.memory().used());
  moves_.Refresh(diagnostics_.sources().cluster, engine_.leading());
  tick_ = loop_.After(1000, [this] { Tick(); });
}

HttpResponse Admin::Answer(const HttpRequest& request) {
  const std::string_view path = request.path == "/" ? "/index.html" : request.path;
  if (path == "/healthz") return Verdict({});
  if (path == "/readyz" || path == "/primaryz") {
    const GroupStatus group = diagnostics_.group()->status();
    const bool unwanted = path == "/primaryz" && group.role != Role::kPrimary;
    return Verdict(unwanted ? "not the primary" : WhyNotReady(engine_, group));
  }
  // Prometheus may know a node on the network by any name.
  const bool any_host = path == "/metrics" && !CameToLoopback(request);
  if (!any_host && !IsOwnHost(request, *engine_.settings().Get())) {
    return {403, "This host name is not in the setting http-hosts.\n"};
  }
  if (path == "/metrics") {
    return {200, MetricsText(diagnostics_, Vitals(diagnostics_, shard_clocks_)),
            "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (path.starts_with("/api/")) return AnswerApi(request);
  for (const DashboardFile& file : kDashboard) {
    if (file.path == path) return {200, std::string(file.bytes), file.content_type};
  }
  return {404, "There is no such page.\n"};
}

HttpResponse Admin::AnswerApi(const HttpRequest& request) {
  // Another port of this machine is "same-site". An address that the user typed is "none".
  if (request.fetch_site == "cross-site" || request.fetch_site == "same-site") {
    return {403, "Other sites may not ask this.\n"};
  }
  if (request.path == "/api/status") {
    return {200, StatusJson(diagnostics_, Vitals(diagnostics_, shard_clocks_), history_, moves_),
            kJson};
  }
  if (request.path == "/api/history") return {200, HistoryJson(history_), kJson};
  if (request.path != "/api/keys") return {404, "There is no such document.\n"};
  const auto user = Authenticate(request, *engine_.settings().Get(), acl_);
  if (!user.ok()) return {401, fmt::format("{}\n", user.status().message())};
  if (const Status current = acl_.CheckLoginIsCurrent(**user, UnixMs()); !current.ok()) {
    return Verdict(current.message());
  }
  return {200, KeyListsJson(diagnostics_, *user), kJson};
}

}  // namespace holdfast
