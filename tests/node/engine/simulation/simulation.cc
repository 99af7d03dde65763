#include "tests/node/engine/simulation/simulation.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "node/command/dispatcher.h"
#include "node/config/live_settings.h"
#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/engine/machine.h"
#include "node/engine/shard_worker.h"
#include "node/features/transactions/transactions.h"
#include "node/net/connection_pool.h"
#include "tests/node/engine/simulation/history_check.h"
#include "tests/node/engine/simulation/random_requests.h"
#include "tests/node/engine/simulation/recorded_commands.h"
#include "tests/node/engine/simulation/simulated_client.h"
#include "tests/node/engine/simulation/simulated_log.h"
#include "tests/node/engine/simulation/simulated_runtime.h"

namespace holdfast::simulation {
namespace {

constexpr int64_t kLongestRunUs = 30'000'000;
// A waiter that a pause of writes has put off is served by its shard's next tick.
constexpr int64_t kPutOffUs = 200'000;

Settings DrawSettings(Dice& dice) {
  static const Settings defaults = DefaultSettings();
  Settings settings = defaults;
  settings.threads = dice.Among({1, 2, 2, 3, 3, 4, 4, 8});
  settings.appendfsync = dice.Among({AppendFsync::kAlways, AppendFsync::kEverySec});
  return settings;
}

class SimulatedNode {
 public:
  SimulatedNode(uint64_t seed, LogFault fault)
      : dice_(seed),
        history_{.key_names = NameKeys(dice_.Below(1000))},
        settings_(DrawSettings(dice_)),
        runtime_(settings_.Get()->threads, dice_.Seed()),
        engine_(settings_, runtime_, dice_.Seed()),
        log_(machine_, runtime_, history_,
             {dice_.Seed(), settings_.Get()->appendfsync != AppendFsync::kAlways, fault}),
        requests_(history_.key_names, dice_.Seed()) {
    engine_.set_log(log_);
    for (const int index : engine_.all_shards()) {
      pools_.emplace_back(dispatcher_, engine_.worker(index));
      engine_.worker(index).Start();
    }
    // Only the batches of one worker share a scatter.
    const size_t busy_workers = 1 + dice_.Below(pools_.size());
    for (int left = dice_.Between(2, 8); left > 0; --left) {
      ConnectionPool& pool = pools_[dice_.Below(busy_workers)];
      clients_.emplace_back(runtime_, pool, requests_, history_, dice_.Seed());
    }
    runtime_.StartGroupThread([this] { log_.Run(); });
  }

  // False if it does not come to an end.
  bool Run() {
    while (runtime_.now_us() < kLongestRunUs) {
      if (runtime_.Step()) continue;
      if (runtime_.group_thread_ended()) return true;
      if (log_.settled() && LookForStuckClients()) continue;
      runtime_.SkipToNextTimer();
    }
    history_.NoteViolation("stuck: the run does not end");
    return false;
  }

  History TakeHistory() {
    history_.steps = runtime_.steps();
    return std::move(history_);
  }

 private:
  // Nothing can run, and the log owes nothing. Returns whether it has changed that.
  bool LookForStuckClients() {
    for (SimulatedClient& client : clients_) {
      const std::optional<size_t> request = client.awaited();
      if (!request || MayBeBlocked(history_.requests[*request])) continue;
      history_.NoteViolation("stuck: nothing will answer " + Describe(history_, *request));
      client.HangUp();
      return true;
    }
    if (finishing_ || !std::ranges::all_of(clients_, &SimulatedClient::done)) return false;
    if (history_.violation.empty() && !dispatcher_.clients().All().empty()) {
      history_.NoteViolation("stuck: a connection outlives its client");
      return true;
    }
    log_.Finish();
    return finishing_ = true;
  }

  bool MayBeBlocked(const ClientRequest& request) const {
    const CommandWords& words = request.commands.front();
    if (request.transaction || !words.front().starts_with("bl")) return false;
    if (runtime_.now_us() - kPutOffUs < log_.resumed_us()) return true;
    const size_t sources = words.front() == "blmove" ? 1 : words.size() - 2;
    return std::ranges::all_of(std::span(words).subspan(1, sources), [&](const std::string& key) {
      return history_.log.back()[KeyIndex(key).value()].empty();
    });
  }

  Dice dice_;
  History history_;
  LiveSettings settings_;
  SimulatedRuntime runtime_;
  Engine engine_;
  Machine machine_{engine_};
  RecordedCommands commands_{runtime_, history_};
  Dispatcher dispatcher_{engine_, commands_.table()};
  Transactions transactions_{dispatcher_};
  std::deque<ConnectionPool> pools_;
  SimulatedLog log_;
  RandomRequests requests_;
  std::deque<SimulatedClient> clients_;
  bool finishing_ = false;
};

}  // namespace

History Simulate(uint64_t seed, LogFault fault) {
  auto node = std::make_unique<SimulatedNode>(seed, fault);
  const bool ended = node->Run();
  History history = node->TakeHistory();
  // Threads that have stopped halfway cannot be unwound.
  if (!ended) static_cast<void>(node.release());
  return history;
}

}  // namespace holdfast::simulation
