#include "tools/benchmark/shard_load/shard_load.h"

#include <deque>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "base/clock.h"
#include "node/config/settings.h"
#include "node/server/node.h"
#include "replication/group.h"
#include "storage/effects/key.h"
#include "tools/benchmark/shard_load/cores.h"
#include "tools/benchmark/shard_load/scripted_client.h"

namespace holdfast {
namespace {

using Seconds = std::chrono::duration<double>;
using ItemsByShard = std::vector<std::vector<uint32_t>>;

constexpr size_t kFillPipeline = 256;
constexpr double kWarmUpShare = 0.25;

// Connections that run at the same time. They are dealt to the workers in turn, as a listener's
// are.
class ScriptedClients {
 public:
  explicit ScriptedClients(size_t connections) : scripts_(connections) {}

  ClientScript& operator[](size_t connection) { return scripts_[connection]; }

  void Start(Node& node) {
    for (ClientScript& script : scripts_) {
      const auto outcome = std::make_shared<std::promise<Status>>();
      script.ended = [outcome](Status status) { outcome->set_value(std::move(status)); };
      StartScriptedClient(node.connections[outcomes_.size() % node.connections.size()], script);
      outcomes_.push_back(outcome->get_future());
    }
  }

  uint64_t answered() const {
    uint64_t pipelines = 0;
    for (const ClientScript& script : scripts_) pipelines += script.answered;
    return pipelines;
  }

  void Stop() {
    for (ClientScript& script : scripts_) script.stopped = true;
  }

  Status AwaitEnd() {
    for (const std::future<Status>& outcome : outcomes_) outcome.wait();
    for (std::future<Status>& outcome : outcomes_) TRY(outcome.get());
    return Ok();
  }

 private:
  std::deque<ClientScript> scripts_;
  std::vector<std::future<Status>> outcomes_;
};

Result<ItemsByShard> SortItems(const Node& node, const ShardLoadOptions& options) {
  ItemsByShard by_shard(node.engine.shard_count());
  std::string request;
  for (uint32_t item = 0; item < options.items; ++item) {
    request.clear();
    options.key.AppendTo(request, {item});
    const std::string_view line(request.data(), request.size() - 2);
    by_shard[node.engine.ShardOfSlot(SlotOf(line.substr(line.rfind('\n') + 1)))].push_back(item);
  }
  if (std::ranges::any_of(by_shard, &std::vector<uint32_t>::empty)) {
    return Error("some shard has no item: raise --items");
  }
  return by_shard;
}

void Append(const Exchange& exchange, const Items& items, Pipeline& pipeline) {
  exchange.request.AppendTo(pipeline.requests, items);
  exchange.reply.AppendTo(pipeline.replies, items);
}

Status Fill(Node& node, const Exchange& fill, const ItemsByShard& by_shard) {
  ScriptedClients clients(by_shard.size());
  for (size_t shard = 0; shard < by_shard.size(); ++shard) {
    std::vector<Pipeline>& pipelines = clients[shard].pipelines;
    for (size_t i = 0; i < by_shard[shard].size(); ++i) {
      if (i % kFillPipeline == 0) pipelines.emplace_back();
      Append(fill, {by_shard[shard][i]}, pipelines.back());
    }
  }
  clients.Start(node);
  return clients.AwaitEnd();
}

// All scripts together have about one request for each item.
void Compose(const ShardLoadOptions& options, const ItemsByShard& by_shard, size_t connection,
             ClientScript& script) {
  const size_t shard = connection + (options.placement == Placement::kNext ? 1 : 0);
  const std::vector<uint32_t>& placed = by_shard[shard % by_shard.size()];
  Random random(connection);
  const auto draw = [&] {
    return options.placement == Placement::kSpread
               ? static_cast<uint32_t>(random.Below(options.items))
               : placed[random.Below(placed.size())];
  };
  script.repeats = true;
  script.pipelines.resize(options.items / options.connections / options.pipeline + 1);
  for (Pipeline& pipeline : script.pipelines) {
    for (uint32_t i = 0; i < options.pipeline; ++i) {
      Items items = {};
      std::generate_n(items.begin(), options.exchange.request.items(), draw);
      Append(options.exchange, items, pipeline);
    }
  }
}

double LogThreadCpuSeconds() {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    double ns = 0;
    if (std::getline(std::ifstream(task.path() / "comm"), name) && name == "log" &&
        std::ifstream(task.path() / "schedstat") >> ns) {
      return ns / 1e9;
    }
  }
  return 0;
}

// Each figure counts from some time in the past.
ShardLoadReport ReadMeters(const ScriptedClients& clients, uint32_t pipeline) {
  return {.operations = clients.answered() * pipeline,
          .seconds = static_cast<double>(MonotonicNs()) / 1e9,
          .cpu_seconds = static_cast<double>(ReadClockNs(CLOCK_PROCESS_CPUTIME_ID)) / 1e9,
          .log_cpu_seconds = LogThreadCpuSeconds()};
}

Result<ShardLoadReport> Measure(Node& node, const ShardLoadOptions& options) {
  TRY(const ItemsByShard by_shard, SortItems(node, options));
  const int64_t deadline_ms = MonotonicMs() + 60'000;
  while (node.engine.loading() || !node.engine.leading()) {
    if (MonotonicMs() > deadline_ms) return Error("the node did not become a primary");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  TRY(Fill(node, options.fill, by_shard));
  ScriptedClients clients(options.connections);
  for (size_t i = 0; i < options.connections; ++i) Compose(options, by_shard, i, clients[i]);

  clients.Start(node);
  std::this_thread::sleep_for(Seconds(kWarmUpShare * options.seconds));
  const ShardLoadReport before = ReadMeters(clients, options.pipeline);
  std::this_thread::sleep_for(Seconds(options.seconds));
  const ShardLoadReport after = ReadMeters(clients, options.pipeline);
  clients.Stop();
  TRY(clients.AwaitEnd());
  return ShardLoadReport{.operations = after.operations - before.operations,
                         .seconds = after.seconds - before.seconds,
                         .cpu_seconds = after.cpu_seconds - before.cpu_seconds,
                         .log_cpu_seconds = after.log_cpu_seconds - before.log_cpu_seconds,
                         .core_distance_ns = MeasureCoreDistance()};
}

}  // namespace

Result<ShardLoadReport> RunShardLoad(const Settings& settings, const ShardLoadOptions& options) {
  Node node(settings);
  TRY(node.acl.Load(settings));
  TRY(node.OpenGroup());
  std::vector<std::jthread> threads;
  for (const int index : node.engine.all_shards()) {
    threads.emplace_back([&node, index] {
      // In a short run, the kernel may leave two shards on one core and another core idle.
      const std::vector<int> cores = AllowedCores();
      PinThisThread(cores[index % cores.size()]);
      node.RunWorker(index);
    });
  }
  node.group->Start();

  Result<ShardLoadReport> report = Measure(node, options);

  node.group->Stop();
  node.StopWorkers();
  threads.clear();
  node.CloseGroup();
  return report;
}

}  // namespace holdfast
