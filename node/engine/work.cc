#include "node/engine/work.h"

#include <fmt/core.h>

#include "node/config/keyspace_events.h"
#include "node/engine/engine.h"
#include "node/engine/runtime.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "replication/state_machine.h"

namespace holdfast {

Work::Work(ShardWorker& worker, const ShardSet& held, const Ticket& ticket)
    : engine_(worker.engine()),
      worker_(worker),
      held_(held),
      ticket_(ticket),
      settings_(worker.settings()),
      now_ms_(engine_.runtime().UnixMs()) {
  if (engine_.shard_count() == 1 && !held.empty()) {
    sole_shard_ = &engine_.shard(0);
    sole_keyspace_ = &sole_shard_->keyspace();
  }
  BeginTurns(false);
}

Work::~Work() {
  bool put_off = false;
  for (const int shard : held_) put_off = put_off || engine_.shard(shard).blocked().has_put_off();
  EndTurns();
  if (put_off && !ticket_.paused && !ticket_.writes_paused) engine_.ServePutOffWaiters(worker_);
}

void Work::BeginTurns(bool replaying) {
  const Settings& settings = *settings_;
  const bool announces =
      !replaying && (settings.notify_keyspace_events & (kKeyspaceChannel | kKeyeventChannel)) != 0;
  events_ = announces ? settings.notify_keyspace_events : 0;
  using enum Turn::Expiry;
  const Turn turn{.now_ms = now_ms_,
                  .expiry = replaying       ? kIgnore
                            : DeletesKeys() ? kDelete
                                            : kHide,
                  .usage = Usage(settings.maxmemory_policy, settings.lfu_log_factor,
                                 settings.lfu_decay_minutes, worker_.MonotonicMsAt(now_ms_)),
                  .epoch = ticket_.epoch,
                  .settled_epoch = engine_.marks().settled_for_replies()};
  spares_expired_ = turn.expiry == kDelete && now_ms_ < engine_.expiry_put_off_ms();
  for (const int shard : held_) engine_.shard(shard).BeginTurn(*this, turn);
}

void Work::EndTurns() {
  for (const int shard : held_) engine_.shard(shard).EndTurn();
}

void Work::Renew() {
  EndTurns();
  now_ms_ = engine_.runtime().UnixMs();
  BeginTurns(false);
}

void Work::SetReplaying(bool replaying) {
  EndTurns();
  BeginTurns(replaying);
}

Shard& Work::Route(const Key& key) const {
  const int shard = engine_.ShardOfSlot(key.slot());
  INVARIANT(held_.Has(shard));
  return engine_.shard(shard);
}

Keyspace& Work::RouteKeyspace(const Key& key) const { return Route(key).keyspace(); }

std::vector<Keyspace*> Work::Keyspaces() const {
  std::vector<Keyspace*> keyspaces;
  for (const int shard : held_) keyspaces.push_back(&engine_.shard(shard).keyspace());
  return keyspaces;
}

Status Work::MayWrite() const {
  if (!ticket_.leading) return ReadOnlyError();
  return ticket_.refusing ? engine_.admission().refusal() : Ok();
}

Status Work::MayGrow() {
  return settings_->maxmemory == 0 ? Ok() : engine_.memory().MakeRoom(*this);
}

bool Work::MayChangeUnasked() const {
  return DeletesKeys() && !engine_.admission().writes_paused() && !engine_.marks().saturated();
}

Hold Work::HoldSoFar() const {
  Hold hold;
  if (!ticket_.leading || held_.empty()) return hold;
  for (const int shard : held_) {
    hold.released = std::max(hold.released, engine_.shard(shard).keyspace().epoch_consulted());
  }
  if (must_commit_ != 0 && must_commit_ > engine_.marks().settled_for_commits()) {
    hold.committed = must_commit_;
    if (settings_->appendfsync != AppendFsync::kAlways) engine_.log().SyncSoon();
  }
  // Checked after the reads. Without a lease, only a commit can show that this node still led.
  if (!engine_.log().HoldsLease()) hold.committed = HoldForCommit().committed;
  if (hold.released != 0 || hold.committed != 0) hold.term = ticket_.term;
  return hold;
}

Hold Work::HoldForCommit() const {
  worker_.WakeLogSoon();
  engine_.log().SyncSoon();
  return {.term = ticket_.term, .committed = ticket_.epoch};
}

Hold Work::TakeHold() {
  const Hold hold = HoldSoFar();
  must_commit_ = 0;
  for (const int shard : held_) engine_.shard(shard).keyspace().ForgetConsulted();
  return hold;
}

void Work::Publish(std::string_view event, const Key& key) {
  KeyEventSink* sink = engine_.key_events();
  if (key.db < 0 || sink == nullptr || !sink->MayBeHeard()) return;
  // An event may come before the change that it announces, which will be in this same epoch.
  Hold hold = HoldSoFar();
  if (ticket_.leading && ticket_.logging) {
    hold.Add({.term = ticket_.term, .released = ticket_.epoch});
    worker_.WakeLogSoon();
  }
  sink->Announce(events_, event, key, hold);
}

void Work::NoteChangedMany(KeysChange change, const KeyChooser& chosen) {
  for (const int index : held_) {
    Shard& shard = engine_.shard(index);
    for (ShardExtension* extension : shard.extensions()) {
      extension->ChangedMany(*this, change, chosen);
    }
    if (change != KeysChange::kReplaced && shard.blocked().ChangedIf(chosen)) NoteReady();
  }
}

void Work::ServeReady() {
  if (std::exchange(flushed_, false)) {
    for (EngineObserver* observer : engine_.observers()) observer->Flushed(*this);
  }
  while (std::exchange(keys_ready_, false)) {
    BlockedTable::Serve(*this);
    for (const int shard : held_) {
      for (ShardExtension* extension : engine_.shard(shard).extensions()) extension->Serve(*this);
    }
  }
}

}  // namespace holdfast
