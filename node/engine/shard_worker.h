#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/random.h"
#include "node/command/stats.h"
#include "node/engine/runtime.h"
#include "node/net/reply_burst.h"

namespace holdfast {

class Batch;
class Client;
class Convoys;
class Node;
struct Settings;

// One thread: its event loop, the connections that it serves, and what it keeps to itself so that
// the hot path shares nothing. It is also where the shard of the same number does its work. Only
// that thread may call it, except where a method says otherwise.
class ShardWorker {
 public:
  ShardWorker(Node& node, int index, uint64_t seed);
  ShardWorker(const ShardWorker&) = delete;
  ShardWorker& operator=(const ShardWorker&) = delete;
  ~ShardWorker();

  // Any thread may call these four.
  Node& node() const { return node_; }
  int index() const { return index_; }
  EventLoop& loop() { return loop_; }
  Stats& stats() { return stats_; }

  // The thread's body. Returns once the loop is stopped.
  void Run();

  ReplyBurst& reply_burst() { return reply_burst_; }
  Convoys& convoys() { return *convoys_; }
  Random& random() { return random_; }
  // This thread's own copy of the node's settings. Keep the pointer while its loop may run.
  const std::shared_ptr<const Settings>& settings();
  // Monotonic, and up to a tick old.
  int64_t coarse_ms() const { return coarse_ms_; }

  // Counts down to the next request that is sampled for hot keys.
  bool SampleDue() { return --until_sample_ == 0; }
  void SampleAfter(int64_t requests) { until_sample_ = requests; }

  void Adopt(std::shared_ptr<Client> client);
  void Forget(const Client& client);
  void ForEachClient(const std::function<void(Client&)>& visit);

  // Calls `then` once the node has made progress since Node::progress() was `seen`.
  void AwaitProgress(std::function<void()> then, uint64_t seen);
  // Any thread.
  void NoteProgress();

  // See Scheduler::RunAtHome. For the gaps between the steps of a long round, such as its reads and
  // writes of sockets.
  void RunWaitingParts();

  // Wakes the log once this thread has run what is ready, so that one entry takes all of that.
  void WakeLogSoon();

  // Batches are kept between uses, so that an idle connection has none.
  std::unique_ptr<Batch> TakeBatch();
  void ReturnBatch(std::unique_ptr<Batch> batch);

 private:
  void Tick();

  Node& node_;
  const int index_;
  EventLoop loop_;
  // Other threads read the members above whenever they post, so what changes starts a new line.
  alignas(64) Stats stats_;
  Random random_;
  std::shared_ptr<const Settings> settings_;
  uint64_t settings_version_ = 0;
  int64_t coarse_ms_;
  int64_t until_sample_ = 1;
  uint64_t ticks_ = 0;
  EventLoop::Timer tick_timer_;
  bool log_wake_posted_ = false;
  std::unordered_map<const Client*, std::shared_ptr<Client>> clients_;
  std::vector<std::function<void()>> awaiting_;
  ReplyBurst reply_burst_{loop_};
  std::vector<std::unique_ptr<Batch>> spare_batches_;
  const std::unique_ptr<Convoys> convoys_;
  alignas(64) std::atomic<bool> wants_progress_ = false;
};

}  // namespace holdfast
