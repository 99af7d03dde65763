#include "node/engine/shard_worker.h"

#include "base/clock.h"
#include "node/command/client.h"
#include "node/command/command_table.h"
#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/command/batch/batch.h"
#include "node/command/batch/scatter_queue.h"
#include "node/engine/shard.h"
#include "replication/group.h"

namespace holdfast {
namespace {

constexpr int64_t kTickMs = 100;
constexpr size_t kSpareBatches = 64;

}  // namespace

ShardWorker::ShardWorker(Node& node, int index, uint64_t seed)
    : node_(node),
      index_(index),
      stats_(node.commands().size()),
      random_(seed),
      coarse_ms_(MonotonicMs()),
      convoys_(std::make_unique<Convoys>(*this)) {}

ShardWorker::~ShardWorker() = default;

void ShardWorker::Run() {
  Tick();
  loop_.Run();
}

void ShardWorker::Tick() {
  coarse_ms_ = MonotonicMs();
  node_.shard(index_).background().Tick();
  if (index_ == 0) node_.Tick();
  if (++ticks_ % (1000 / kTickMs) == 0) {
    BufferSizes largest;
    ForEachClient([&](Client& client) {
      largest.RaiseTo({client.report.input_capacity, client.report.output_size});
      client.EverySecond();
    });
    stats_.NoteBuffers(largest);
  }
  tick_timer_ = loop_.After(kTickMs, [this] { Tick(); });
}

const std::shared_ptr<const Settings>& ShardWorker::settings() {
  if (const uint64_t version = node_.settings_version(); version != settings_version_) {
    settings_version_ = version;
    until_sample_ = 1;
    // A caller further up the stack may still refer to the former copy.
    loop_.Post([former = std::move(settings_)] {});
    settings_ = std::make_shared<const Settings>(*node_.settings());
  }
  return settings_;
}

void ShardWorker::Adopt(std::shared_ptr<Client> client) {
  const Client* address = client.get();
  clients_.emplace(address, std::move(client));
}

void ShardWorker::Forget(const Client& client) { clients_.erase(&client); }

void ShardWorker::ForEachClient(const std::function<void(Client&)>& visit) {
  // A copy, since a client may close when it is visited.
  std::vector<std::shared_ptr<Client>> clients;
  clients.reserve(clients_.size());
  for (const auto& [address, client] : clients_) clients.push_back(client);
  for (const auto& client : clients) visit(*client);
}

void ShardWorker::AwaitProgress(std::function<void()> then, uint64_t seen) {
  awaiting_.push_back(std::move(then));
  wants_progress_ = true;
  if (node_.progress() != seen) NoteProgress();
}

void ShardWorker::NoteProgress() {
  if (!wants_progress_ || !wants_progress_.exchange(false)) return;
  loop_.Post([this] {
    for (const auto& then : std::exchange(awaiting_, {})) {
      RunWaitingParts();
      then();
    }
  });
}

void ShardWorker::RunWaitingParts() { node_.scheduler().RunAtHome(*this); }

void ShardWorker::WakeLogSoon() {
  if (std::exchange(log_wake_posted_, true)) return;
  loop_.Post([this] {
    log_wake_posted_ = false;
    node_.group().Wake();
  });
}

std::unique_ptr<Batch> ShardWorker::TakeBatch() {
  if (spare_batches_.empty()) return std::make_unique<Batch>(*this);
  std::unique_ptr<Batch> batch = std::move(spare_batches_.back());
  spare_batches_.pop_back();
  return batch;
}

void ShardWorker::ReturnBatch(std::unique_ptr<Batch> batch) {
  if (spare_batches_.size() < kSpareBatches && batch->Reset()) {
    spare_batches_.push_back(std::move(batch));
  }
}

}  // namespace holdfast
