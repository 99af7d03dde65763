#pragma once

#include <atomic>
#include <cstdint>
#include <deque>

#include "node/command/availability.h"
#include "node/command/client_registry.h"
#include "node/command/command_filter.h"
#include "node/command/command_observer.h"
#include "node/command/stats.h"

namespace holdfast {

class BatchShortcut;
class CommandTable;

// What it takes to run clients' commands on an engine, and where features plug into that. Any
// thread may call it, but filters are set before any worker runs.
class Dispatcher {
 public:
  // For one worker's thread, though any may read the stats.
  struct alignas(64) PerWorker {
    explicit PerWorker(size_t commands) : stats(commands) {}

    Stats stats;
    int64_t calls_until_sample = 1;
    uint64_t settings_version = 0;
    BatchShortcut* shortcut = nullptr;  // Only while it has something to offer.
  };

  Dispatcher(Engine& engine, CommandTable& commands);

  Engine& engine() const { return engine_; }
  CommandTable& commands() const { return commands_; }
  ClientRegistry& clients() { return clients_; }
  Availability& availability() { return availability_; }
  CommandObservers& observers() { return observers_; }
  PerWorker& of_worker(int index) { return *per_worker_[index]; }

  void set_permission_filter(PermissionFilter& filter) { permission_filter_ = &filter; }
  void set_slot_filter(SlotFilter& filter) { slot_filter_ = &filter; }
  // Either may be null.
  PermissionFilter* permission_filter() const { return permission_filter_; }
  SlotFilter* slot_filter() const { return slot_filter_; }

  // Rises when a row's `reach` may begin to give another answer for the same request. Only work
  // that has every shard may raise it.
  uint64_t reach_version() const { return reach_version_; }
  void RaiseReachVersion() { ++reach_version_; }

  Status CheckPermission(Client& client, const Command& command, Args args, Origin origin) const {
    return permission_filter_ != nullptr ? permission_filter_->Check(client, command, args, origin)
                                         : Ok();
  }

 private:
  Engine& engine_;
  CommandTable& commands_;
  PermissionFilter* permission_filter_ = nullptr;
  SlotFilter* slot_filter_ = nullptr;
  std::vector<std::unique_ptr<PerWorker>> per_worker_;
  std::atomic<uint64_t> reach_version_ = 0;
  CommandObservers observers_;
  Availability availability_;
  alignas(64) ClientRegistry clients_;
};

}  // namespace holdfast
