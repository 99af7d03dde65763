#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/result.h"
#include "node/engine/admission.h"
#include "node/engine/commit_marks.h"
#include "node/engine/memory_limit.h"
#include "node/engine/scheduler.h"

namespace holdfast {

class Acl;
class Broker;
class Certificates;
class Client;
class ClientRegistry;
class Cluster;
class CommandTable;
class Compactor;
class Group;
class Machine;
class Monitors;
class PrimaryChanges;
class Relay;
class Saver;
class Scripts;
class Shard;
class Sharing;
class Shutdown;
class SlowLog;
class Trackers;
class Traffic;
class Trouble;
struct Settings;

// The parts of one server, and the little state that all its threads consult. Any thread may call
// it; each part says who may call that.
class Node {
 public:
  explicit Node(const Settings& settings);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  // Takes the data directory. It must succeed before any worker runs.
  Status OpenGroup();
  // After the workers have stopped.
  void CloseGroup();

  const CommandTable& commands() const { return *commands_; }
  Scheduler& scheduler() { return *scheduler_; }
  Group& group() { return *group_; }
  // Null on a standalone node.
  Cluster* cluster() const { return cluster_.get(); }
  Machine& machine() { return *machine_; }
  CommitMarks& marks() { return marks_; }
  MemoryLimit& memory() { return memory_; }
  ClientRegistry& clients() { return *clients_; }
  ClientPause& pause() { return pause_; }
  Acl& acl() { return *acl_; }
  Certificates& certificates() { return *certificates_; }
  Broker& broker() { return *broker_; }
  // The Sentinel port has channels of its own, on which no client can publish.
  Broker& sentinel_broker() { return *sentinel_broker_; }
  Broker& BrokerFor(const Client& client);
  Relay& relay() { return *relay_; }
  Trackers& trackers() { return *trackers_; }
  Monitors& monitors() { return *monitors_; }
  SlowLog& slow_log() { return *slow_log_; }
  Traffic& traffic() { return *traffic_; }
  Trouble& trouble() { return *trouble_; }
  PrimaryChanges& primary_changes() { return *primary_changes_; }
  Scripts& scripts() { return *scripts_; }
  Compactor& compactor() { return *compactor_; }
  Saver& saver() { return *saver_; }
  Sharing& sharing() { return *sharing_; }
  Shutdown& shutdown() { return *shutdown_; }

  int shard_count() const { return static_cast<int>(shards_.size()); }
  Shard& shard(int index) const { return *shards_[index]; }
  ShardWorker& worker(int index) const { return *workers_[index]; }
  const ShardSet& all_shards() const { return scheduler_->all(); }
  // Neighbouring slots lie on different shards, so any range of them spreads over all.
  int ShardOfSlot(uint16_t slot) const {
    // The slot modulo the number of shards, without a division or a table that misses the cache.
    const uint32_t fraction = slot * shard_reciprocal_;
    return static_cast<int>((fraction * shards_.size()) >> 32);
  }

  std::shared_ptr<const Settings> settings() const;
  uint64_t settings_version() const { return settings_version_.load(std::memory_order_acquire); }
  // On this node alone. `names_and_values` alternates between the two.
  Status ChangeSettings(std::span<const std::string_view> names_and_values);
  // Writes these to the node's file, one call at a time.
  Status RewriteSettings(const Settings& stored);

  // The one that is open, or 0. It is set before any worker runs.
  uint16_t http_port() const { return http_port_; }
  void set_http_port(uint16_t port) { http_port_ = port; }

  // These are hints for turning a command away early. What counts is the ticket of its work.
  bool loading() const { return loading_.load(std::memory_order_relaxed); }
  bool leading() const { return leading_.load(std::memory_order_relaxed); }
  // It is misplaced; or it does not lead, hears from no primary, and may not serve reads so.
  bool stale() const {
    return (misplaced_ && !Misplacement().empty()) || (!leading() && !link_up_ && !serves_stale_);
  }
  Status StaleError() const;
  void SetRole(bool is_loading, bool is_leading);
  void SetLinkUp(bool up) { link_up_ = up; }
  // Whether GroupStatus::misplaced was set at its last report.
  void SetMisplaced(bool misplaced) { misplaced_ = misplaced; }

  // While a script is overdue, most commands get this error. Ok() ends that.
  void SetBusy(Status error);
  bool busy() const { return busy_.load(std::memory_order_relaxed); }
  Status BusyError() const;
  // Why writes fail under a ticket that says so.
  void SetRefusal(Status error);
  Status refusal() const;

  // Grows whenever the log has moved on or a pause has ended: what connections wait for.
  uint64_t progress() const { return progress_; }
  void NoteProgress();

  // Has blocked clients served that need more shards than the work that woke them had.
  void ServePutOffWaiters(ShardWorker& from);
  // On worker 0, ten times a second.
  void Tick();

 private:
  std::string Misplacement() const;

  void EvictInBackground();

  std::unique_ptr<const CommandTable> commands_;
  const uint32_t shard_reciprocal_;  // 2^32 / shard_count(), rounded up.
  std::vector<std::unique_ptr<ShardWorker>> workers_;
  std::unique_ptr<Scheduler> scheduler_;
  std::unique_ptr<Certificates> certificates_;
  std::unique_ptr<Machine> machine_;
  std::unique_ptr<Group> group_;
  std::unique_ptr<ClientRegistry> clients_;
  std::unique_ptr<Acl> acl_;
  std::unique_ptr<Relay> relay_;
  std::unique_ptr<Broker> broker_;
  std::unique_ptr<Broker> sentinel_broker_;
  std::unique_ptr<Trackers> trackers_;
  std::unique_ptr<Monitors> monitors_;
  std::unique_ptr<SlowLog> slow_log_;
  std::unique_ptr<Traffic> traffic_;
  std::unique_ptr<Trouble> trouble_;
  std::unique_ptr<PrimaryChanges> primary_changes_;
  std::unique_ptr<Scripts> scripts_;
  std::unique_ptr<Compactor> compactor_;
  std::unique_ptr<Saver> saver_;
  std::unique_ptr<Shutdown> shutdown_;
  std::vector<std::unique_ptr<Shard>> shards_;
  uint16_t http_port_ = 0;
  std::unique_ptr<Cluster> cluster_;
  std::unique_ptr<Sharing> sharing_;

  std::mutex change_mutex_;  // One change of the settings at a time.
  mutable std::mutex mutex_;
  std::shared_ptr<const Settings> settings_;
  Status busy_error_;
  Status refusal_;

  alignas(64) std::atomic<uint64_t> settings_version_ = 1;
  std::atomic<bool> loading_ = true;
  std::atomic<bool> leading_ = false;
  std::atomic<bool> link_up_ = false;
  std::atomic<bool> misplaced_ = false;
  std::atomic<bool> serves_stale_ = false;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> serving_put_off_ = false;
  std::atomic<bool> evicting_ = false;
  std::atomic<uint64_t> fence_counter_ = 0;
  ClientPause pause_;
  alignas(64) std::atomic<uint64_t> progress_ = 0;
  CommitMarks marks_;
  MemoryLimit memory_;
};

}  // namespace holdfast
