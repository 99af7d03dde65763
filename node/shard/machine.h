#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "cluster/sentinel_events.h"
#include "node/shard/commits.h"
#include "node/shard/scheduler.h"
#include "node/transfer/expiry_hold.h"
#include "replication/state_machine.h"

namespace holdfast {

class Client;
class Node;

// The shards, as the replica group sees them. StateMachine says which thread may call what.
class Machine final : public StateMachine {
 public:
  explicit Machine(Node& node) : node_(node), commits_(node) {}

  void BeginLoading() override;
  void EndLoading() override;
  Status Apply(std::string effects) override;
  Status Drain() override;
  void BeginSnapshot(std::shared_ptr<SnapshotSink> sink) override;
  void BeginLeading(bool logging) override;
  Cut CutEpoch(bool logging, std::shared_ptr<SnapshotSink> sink) override;
  void Pause(bool paused) override { SetPause(kGroupPause, paused); }
  bool EndLeading() override;
  void Released(uint64_t epoch) override;
  void Committed(uint64_t epoch) override;
  void HoldWrites(bool held) override;
  void RefuseWrites(Status why) override;
  void StatusChanged(const GroupStatus& status) override;
  void Deliver(std::string message) override;
  void Failed(Status why) override;

  // Before the group starts. `then` is called once this node shares a group with another member.
  void WhenGrouped(std::function<void()> then) { when_grouped_ = std::move(then); }

  // Any thread may call it.
  void PauseForShutdown(bool paused) { SetPause(kShutdownPause, paused); }

  // Any thread. Stepping down closes every connection but that of the client with this ID, which
  // has asked for it and waits for the answer. 0 is none.
  void SpareAtStepDown(uint64_t client_id) { spared_client_ = client_id; }

  // Of the group, as last reported. Any thread.
  int voters() const { return voters_.load(std::memory_order_relaxed); }

  Commits& commits() { return commits_; }
  // Replay keeps it up to date.
  ExpiryHold& expiry_hold() { return expiry_hold_; }

 private:
  static constexpr unsigned kGroupPause = 1;
  static constexpr unsigned kShutdownPause = 2;

  void SetPause(unsigned who, bool paused);
  // Changes the ticket, and has the node's hints follow it.
  Ticket ChangeRole(const std::function<void(Ticket&)>& change, Job* first = nullptr);
  // Runs `check` with every shard. False if the node has failed, by that or before.
  bool Passes(Status (*check)(Work&));
  Job* SnapshotJob(std::shared_ptr<SnapshotSink> sink);
  Cut Collect(uint64_t epoch);
  void Replay(Work& work, std::string_view effects, bool all_at_once);

  Node& node_;
  std::atomic<int> voters_ = 1;
  std::atomic<uint64_t> spared_client_ = 0;
  Commits commits_;
  // Until then a replica's data may be what the group has since flushed, and is not judged.
  std::atomic<bool> caught_up_ = false;
  std::atomic<bool> failed_ = false;
  unsigned pauses_ = 0;  // Changed with the ticket, under its locks.
  ExpiryHold expiry_hold_;
  SentinelEvents sentinel_events_;
  std::function<void()> when_grouped_;
  std::once_flag grouped_;

  std::mutex apply_mutex_;
  std::condition_variable applied_;
  size_t queued_bytes_ = 0;
  Status apply_error_;

  std::mutex cuts_mutex_;
  std::deque<std::pair<uint64_t, size_t>> uncommitted_cuts_;  // Epochs and their sizes.
};

// Closes the connections that `which` picks, and blocks until that is done. Not for a worker.
void CloseClients(Node& node, const std::function<bool(const Client&)>& which);

}  // namespace holdfast
