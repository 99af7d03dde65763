#include "node/command/client_list.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "node/command/client.h"
#include "node/engine/shard_worker.h"

namespace holdfast {
namespace {

std::string FlagsOf(const Client& client) {
  const std::pair<char, bool> flags[] = {
      {'O', client.monitoring},
      {'P', client.subscriptions.any()},
      {'x', client.report.queued >= 0},
      {'b', client.waiting || client.report.delayed},
      {'t', client.report.redirect >= 0},
      {'U', client.endpoints.unix_socket},
      {'e', client.no_evict},
      {'T', client.no_touch},
      {'r', client.reads_from_replica},
  };
  std::string letters;
  for (const auto& [letter, set] : flags) {
    if (set) letters += letter;
  }
  return letters.empty() ? "N" : letters;
}

}  // namespace

std::string DescribeClient(const Client& client) {
  const Client::Report& report = client.report;
  const ClientLabels labels = client.labels();
  const Command* last = report.last_command;
  const int64_t now = MonotonicMs();
  std::string line;
  const auto add = [&](std::string_view name, const auto& value) {
    fmt::format_to(std::back_inserter(line), "{}={} ", name, value);
  };
  add("id", client.id);
  add("addr", client.endpoints.remote);
  add("laddr", client.endpoints.local);
  add("fd", client.endpoints.fd);
  add("name", labels.name);
  add("age", (now - client.created_ms) / 1000);
  add("idle", (now - report.active_ms) / 1000);
  add("flags", FlagsOf(client));
  add("db", client.db.get());
  add("sub", client.subscriptions.count(Space::kChannels));
  add("psub", client.subscriptions.count(Space::kPatterns));
  add("ssub", client.subscriptions.count(Space::kShardChannels));
  add("multi", report.queued.get());
  add("watch", report.watched.get());
  const size_t input_size = report.input_size;
  add("qbuf", input_size);
  add("qbuf-free", std::max(report.input_capacity.get(), input_size) - input_size);
  // Arguments point into the input, and all output is in one queue. Clients parse these fields.
  add("argv-mem", 0);
  add("multi-mem", report.queued_bytes.get());
  add("obl", 0);
  add("oll", report.output_chunks.get());
  add("omem", report.output_size.get());
  add("tot-mem", report.memory());
  add("events", report.output_size != 0 ? "rw" : "r");
  add("cmd", last != nullptr ? last->name : "NULL");
  add("user", labels.user);
  add("redir", report.redirect.get());
  add("resp", client.resp3 ? 3 : 2);
  add("lib-name", labels.library);
  add("lib-ver", labels.library_version);
  add("io-thread", client.worker.index());
  add("tot-net-in", report.bytes_in.get());
  add("tot-net-out", report.bytes_out.get());
  add("tot-cmds", report.commands.get());
  line.back() = '\n';
  return line;
}

}  // namespace holdfast
