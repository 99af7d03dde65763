#include "node/features/diagnostics/requests/monitors.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "node/command/call.h"
#include "node/command/client.h"
#include "node/features/diagnostics/requests/slow_log.h"
#include "node/logging/log.h"

namespace holdfast {

class Monitors::Membership final : public ClientExtension {
 public:
  explicit Membership(Monitors& monitors) : monitors_(monitors) {}

  void End(Client& client) override { monitors_.Remove(client); }

 private:
  Monitors& monitors_;
};

void Monitors::Add(Client& client) {
  if (client.monitoring) return;
  client.monitoring = true;
  client.extensions.FindOrAdd<Membership>(*this);
  observers_.Begin(CommandObservers::Demand::kEveryCallInOrder);
  const std::lock_guard lock(mutex_);
  clients_.push_back(&client);
  any_ = true;
}

void Monitors::Remove(Client& client) {
  if (!client.monitoring) return;
  client.monitoring = false;
  observers_.End(CommandObservers::Demand::kEveryCallInOrder);
  const std::lock_guard lock(mutex_);
  std::erase(clients_, &client);
  any_ = !clients_.empty();
}

// EXEC follows its commands, where a script comes before its own.
void Monitors::Starts(Call& call) {
  if (!call.command().Has(kRunsQueue)) Feed(call);
}

void Monitors::Ran(Call& call, const Measured& /*measured*/) {
  if (call.command().Has(kRunsQueue)) Feed(call);
}

void Monitors::Feed(Call& call) {
  if (!any_.load(std::memory_order_relaxed) || call.command().Has(kAdmin)) return;
  const Endpoints& endpoints = call.client().endpoints;
  const std::string source = call.from_script() ? "lua"
                             : endpoints.unix_socket
                                 ? "unix:" + endpoints.remote.substr(0, endpoints.remote.rfind(':'))
                                 : endpoints.remote;
  const int64_t us = UnixUs();
  auto line = std::make_shared<std::string>(
      fmt::format("{}.{:06} [{} {}]", us / 1'000'000, us % 1'000'000, call.db(), source));
  for (size_t at = 0; at < call.ArgCount(); ++at) {
    *line += ' ';
    *line += Quoted(ShownWord(call.command(), call.ArgsFrom(0), at));
  }
  const auto write = [line](Client& client, Reply& reply) {
    if (client.monitoring) reply.Simple(*line);
  };
  const std::lock_guard lock(mutex_);
  for (Client* client : clients_) client->Send({.write = write, .bytes = line->size()});
}

}  // namespace holdfast
