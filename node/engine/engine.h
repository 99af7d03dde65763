// The engine runs work on shards, in epochs, and says when its results may be seen. It knows no
// command, client or feature.
//
// Work is a Job in the Scheduler's inboxes. It gets a Ticket there, which Admission writes, and
// runs as a Work that has some Shards. Its effects gather in their buffers until the replica group
// cuts the epoch through the Machine. Its reply carries a Hold, whose fate CommitMarks knows.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/result.h"
#include "node/engine/admission.h"
#include "node/engine/commit_marks.h"
#include "node/engine/commits.h"
#include "node/engine/engine_observer.h"
#include "node/engine/linked_keys.h"
#include "node/engine/memory_limit.h"
#include "node/engine/received_writes.h"
#include "node/engine/scheduler.h"

namespace holdfast {

class Compactor;
class LiveSettings;
class MachineLog;
class Runtime;
class Session;
class Shard;
class SlotSet;

// Any thread may call it, except where a method says otherwise; each part says who may call that.
class Engine {
 public:
  // It has a shard and a worker for each of `threads`.
  Engine(LiveSettings& settings, Runtime& runtime, uint64_t seed);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // Before any worker runs. Only the log is required.
  void set_log(MachineLog& log) { log_ = &log; }
  void set_key_events(KeyEventSink& sink) { key_events_ = &sink; }
  void set_compactor(Compactor& compactor) { compactor_ = &compactor; }
  void Observe(EngineObserver& observer) { observers_.push_back(&observer); }

  LiveSettings& settings() const { return settings_; }
  Runtime& runtime() const { return runtime_; }
  MachineLog& log() const { return *log_; }
  KeyEventSink* key_events() const { return key_events_; }
  Compactor* compactor() const { return compactor_; }
  std::span<EngineObserver* const> observers() const { return observers_; }

  Scheduler& scheduler() { return *scheduler_; }
  Admission& admission() { return admission_; }
  CommitMarks& marks() { return marks_; }
  ReceivedWrites& received() { return received_; }
  Commits& commits() { return commits_; }
  MemoryLimit& memory() { return memory_; }
  LinkedKeys& linked_keys() { return linked_keys_; }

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

  // These are hints for turning a command away early. What counts is the ticket of its work.
  bool loading() const { return admission_.loading(); }
  // What operators are told. A repair loads nothing, and may wait long for a primary.
  bool reports_loading() const { return loading() && !admission_.repairing(); }
  bool leading() const { return admission_.leading(); }

  // Waiters for the keys of other slots are sent away. Without a call, it has every slot. Call it
  // within work that has every shard, and keep the set until the next call.
  void set_owned_slots(const SlotSet& slots) { owned_slots_ = &slots; }
  // Within work that has a shard.
  bool Owns(const Key& key) const;

  // Until then, keys expire only when a command writes them.
  void PutOffExpiry(int64_t unix_ms) { expiry_put_off_ms_ = unix_ms; }
  int64_t expiry_put_off_ms() const { return expiry_put_off_ms_.load(std::memory_order_relaxed); }

  // Grows whenever the log has moved on or a pause has ended: what connections wait for.
  uint64_t progress() const { return progress_; }
  void NoteProgress();
  // Has waiters served that need more shards than the work that woke them had.
  void ServePutOffWaiters(ShardWorker& from);
  // On worker 0, ten times a second.
  void Tick();

  // The node cannot go on.
  void Fail(const Status& why);
  bool failed() const { return failed_; }

  // These two block, so they are not for a worker's thread.
  void RunAndWait(Job::Kind kind, const ShardSet& shards, std::function<void(Work&)> run);
  // Each on its own thread.
  void VisitSessions(const std::function<void(Session&)>& visit);

 private:
  LiveSettings& settings_;
  Runtime& runtime_;
  MachineLog* log_ = nullptr;
  KeyEventSink* key_events_ = nullptr;
  Compactor* compactor_ = nullptr;
  const SlotSet* owned_slots_ = nullptr;
  std::vector<EngineObserver*> observers_;
  uint32_t shard_reciprocal_;  // 2^32 / shard_count(), rounded up.
  std::vector<std::unique_ptr<ShardWorker>> workers_;
  std::unique_ptr<Scheduler> scheduler_;
  std::vector<std::unique_ptr<Shard>> shards_;
  std::atomic<int64_t> expiry_put_off_ms_ = 0;
  Commits commits_{*this};

  alignas(64) std::atomic<bool> serving_put_off_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<uint64_t> fence_counter_ = 0;
  Admission admission_{*this};
  alignas(64) std::atomic<uint64_t> progress_ = 0;
  CommitMarks marks_;
  MemoryLimit memory_;
  LinkedKeys linked_keys_;
  alignas(64) ReceivedWrites received_;
};

}  // namespace holdfast
