#include "node/server/file_limit.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include "base/descriptor_budget.h"
#include "node/admin/http_server.h"
#include "node/config/settings.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

int64_t RoomForClients(const Settings& settings) {
  const DescriptorBudget budget = DescriptorBudget::Current();
  const int64_t for_loops_and_listeners = 16 + 4 * int64_t{settings.threads};
  const int64_t left = budget.limit - budget.for_store - budget.for_peers() -
                       int64_t{HttpServer::kMaxConnections} - for_loops_and_listeners;
  // As many again may be in their TLS handshakes.
  return settings.tls_port != 0 ? left / 2 : left;
}

}  // namespace

Status RaiseFileLimit(Settings& settings) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  const int64_t room = RoomForClients(settings);
  if (room >= settings.maxclients) return Ok();
  if (room < 1) {
    return Error(fmt::format("the limit of {} open files is too low: raise `ulimit -n`",
                             DescriptorBudget::Current().limit));
  }
  settings.maxclients = static_cast<int>(room);
  LogWarning(fmt::format("maxclients is lowered to {}, to fit `ulimit -n`", settings.maxclients));
  return Ok();
}

Status CheckFileLimit(const Settings& settings) {
  const int64_t room = RoomForClients(settings);
  if (room >= settings.maxclients) return Ok();
  return Error(fmt::format(
      "ERR CONFIG SET failed (possibly related to argument 'maxclients') - The operating system is "
      "not able to handle the specified number of clients, try with {}",
      room));
}

}  // namespace holdfast
