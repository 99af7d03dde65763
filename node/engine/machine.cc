#include "node/engine/machine.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/allocator.h"
#include "node/config/live_settings.h"
#include "node/engine/engine.h"
#include "node/engine/session.h"
#include "node/engine/shard.h"
#include "node/engine/shard_key_copy.h"
#include "node/engine/work.h"
#include "storage/keyspace/replay.h"

namespace holdfast {
namespace {

// Lets several shards write one snapshot.
class SharedSink final : public SnapshotSink {
 public:
  SharedSink(std::shared_ptr<SnapshotSink> sink, int shards)
      : sink_(std::move(sink)), left_(shards) {}

  void Add(std::string chunk) override { sink_->Add(std::move(chunk)); }
  bool Congested() const override { return sink_->Congested(); }
  bool Abandoned() const override { return sink_->Abandoned(); }
  void Finish(bool whole) override {
    if (!whole) whole_ = false;
    if (--left_ == 0) sink_->Finish(whole_);
  }

 private:
  std::shared_ptr<SnapshotSink> sink_;
  std::atomic<int> left_;
  std::atomic<bool> whole_ = true;
};

Job* OnEachShard(Engine& engine, std::function<void(Work&, Shard&)> run) {
  return MakeJob(Job::Kind::kScatter, engine.all_shards(), [run = std::move(run)](Work& work) {
    run(work, work.engine().shard(*work.held().begin()));
  });
}

// Starts a snapshot, if there is a sink, and takes the copies. Null if that is nothing to do.
Job* CaptureJob(Engine& engine, std::shared_ptr<SnapshotSink> sink,
                const std::vector<std::weak_ptr<ShardKeyCopy>>& wanted = {}) {
  std::vector<std::shared_ptr<ShardKeyCopy>> copies;
  for (const auto& each : wanted) {
    if (auto copy = each.lock()) copies.push_back(std::move(copy));
  }
  if (sink == nullptr && copies.empty()) return nullptr;
  if (sink != nullptr) sink = std::make_shared<SharedSink>(std::move(sink), engine.shard_count());
  return OnEachShard(engine, [sink, copies](Work&, Shard& shard) {
    if (sink != nullptr) shard.BeginSnapshot(sink);
    for (const auto& copy : copies) copy->Take(shard);
  });
}

// Waits until the shards have freed what they have dropped. A snapshot keeps that alive, so it has
// to end first.
void FreeDropped(Engine& engine) {
  constexpr int kStepsInATurn = 16;
  for (std::atomic<bool> more = true; more.exchange(false);) {
    engine.RunAndWait(Job::Kind::kScatter, engine.all_shards(), [&](Work& work) {
      Keyspace& keyspace = *work.Keyspaces().front();
      for (int steps = 0; steps < kStepsInATurn; ++steps) {
        keyspace.snapshotter().Step();
        keyspace.lazy_free().FreeSome();
      }
      if (keyspace.snapshotter().running() || keyspace.lazy_free().HasWork()) more = true;
    });
  }
  // The new data may go to other arenas, or have other sizes.
  if (engine.compactor() != nullptr) ReleaseFreePages();
}

}  // namespace

bool Machine::ObserversAgree(Status (EngineObserver::*ask)(Work&)) {
  Status verdict;
  engine_.RunAndWait(Job::Kind::kBorrow, engine_.all_shards(), [&](Work& work) {
    for (EngineObserver* observer : engine_.observers()) {
      if (verdict.ok()) verdict = (observer->*ask)(work);
    }
  });
  if (!verdict.ok()) engine_.Fail(verdict);
  return !engine_.failed();
}

void Machine::BeginLoading() {
  missing_.reset();
  std::string().swap(uncut_);
  engine_.admission().set_repairing(false);
  engine_.admission().ChangeRole(
      [](Ticket& ticket) { ticket.loading = true; },
      OnEachShard(engine_, [](Work&, Shard& shard) { shard.keyspace().Clear(); }));
  replayer_.Restart();
  for (EngineObserver* observer : engine_.observers()) observer->Unloaded();
  FreeDropped(engine_);
}

void Machine::EndLoading() {
  if (!ObserversAgree(&EngineObserver::Loaded)) return;
  // Those who have waited throughout may find their data in what was loaded.
  engine_.admission().ChangeRole([](Ticket& ticket) { ticket.loading = false; },
                                 MakeJob(Job::Kind::kBorrow, engine_.all_shards(), [](Work& work) {
                                   work.NoteReady();
                                   if (!work.ticket().paused) work.ServeBlocked();
                                 }));
  engine_.admission().set_repairing(false);
}

Status Machine::Apply(std::string effects) {
  if (missing_) {
    TRY(effects, missing_->Filter(effects));
  }
  return replayer_.Apply(std::move(effects));
}

void Machine::BeginSnapshot(std::shared_ptr<SnapshotSink> sink) {
  engine_.scheduler().Submit(nullptr, *CaptureJob(engine_, std::move(sink)));
}

Status Machine::Undo(std::span<const std::string_view> lost) {
  // Past this share of the data, a reload takes less memory and little more time.
  constexpr uint64_t kLeastBytes = uint64_t{48} << 20;
  missing_.emplace(std::max(kLeastBytes, engine_.memory().used() / 10));
  const auto undo = [this](std::string_view effects) -> Status {
    TRY(std::string deletions, missing_->Lose(effects));
    return deletions.empty() ? Ok() : replayer_.Apply(std::move(deletions));
  };
  for (const std::string_view effects : lost) TRY(undo(effects));
  return undo(std::exchange(uncut_, {}));
}

Result<std::string> Machine::MissingKeys() {
  if (missing_ && missing_->empty()) missing_.reset();
  return missing_ ? missing_->Request() : std::string();
}

Status Machine::Restore(std::string chunk) {
  TRY(missing_->NoteCopied(chunk));
  return chunk.empty() ? replayer_.Drain() : replayer_.Apply(std::move(chunk));
}

bool Machine::ServesStale() const { return engine_.settings().Get()->replica_serve_stale_data; }

void Machine::PrepareToLead() {
  for (EngineObserver* observer : engine_.observers()) observer->PrepareToLead();
  // A script may have begun too late to count in the election. The lead can still be passed on.
  engine_.RunAndWait(Job::Kind::kScatter, engine_.all_shards(), [](Work&) {});
}

void Machine::BeginLeading(bool logging) {
  if (!ObserversAgree(&EngineObserver::WillLead)) return;
  const auto lead = [&](Ticket& ticket) {
    engine_.marks().BeginTerm(ticket.epoch);
    ticket.term = engine_.marks().term();
    ticket.leading = true;
    ticket.logging = logging;
  };
  const auto tell_extensions = [](Work& work, Shard& shard) {
    for (ShardExtension* extension : shard.extensions()) extension->BeganLeading(work);
  };
  engine_.admission().ChangeRole(lead, OnEachShard(engine_, tell_extensions));
  for (EngineObserver* observer : engine_.observers()) observer->LeadingChanged(true);
}

Cut Machine::CutEpoch(bool logging, std::shared_ptr<SnapshotSink> sink) {
  const auto advance = [&](Ticket& ticket) {
    ++ticket.epoch;
    ticket.logging = logging;
  };
  Job* capture = CaptureJob(engine_, std::move(sink), std::exchange(copies_, {}));
  return cutter_.Collect(engine_.scheduler().Change(advance, capture).epoch);
}

std::optional<Cut> Machine::CutIfIdle(size_t max_bytes) {
  return copies_.empty() ? cutter_.CutIfIdle(max_bytes) : std::nullopt;
}

Result<std::shared_ptr<KeyCopy>> Machine::CopyAtNextCut(std::string keys) {
  TRY(SurveyEffects(keys).status());
  const auto copy = std::make_shared<ShardKeyCopy>(engine_, std::move(keys));
  copies_.push_back(copy);
  return std::shared_ptr<KeyCopy>(copy);
}

void Machine::Pause(bool paused) { engine_.admission().Pause(Admission::Pauser::kGroup, paused); }

bool Machine::EndLeading() {
  // Nobody may read until it is known whether memory holds writes that the group will never have.
  // Connections wait, and learn nothing of the new role, until they are closed: client libraries
  // retry a command after a close, but fail it on LOADING or READONLY.
  Pause(true);
  const Ticket former = engine_.scheduler().Change([](Ticket& ticket) {
    ++ticket.epoch;
    ticket.leading = false;
    ticket.loading = true;
  });
  // Before the term ends, so that the replies which have committed still go out.
  engine_.VisitSessions(&Session::TermEnds);
  uncut_ = cutter_.Collect(former.epoch).effects;
  copies_.clear();
  engine_.marks().EndTerm();
  for (EngineObserver* observer : engine_.observers()) observer->LeadingChanged(false);

  const bool lost = cutter_.DropUncommitted();
  engine_.admission().set_repairing(lost);
  engine_.admission().ChangeRole([&](Ticket& ticket) { ticket.loading = former.loading || lost; });
  Pause(false);
  return lost;
}

void Machine::Released(uint64_t epoch) {
  engine_.marks().Release(epoch);
  engine_.NoteProgress();
}

void Machine::Committed(uint64_t epoch) {
  cutter_.Committed(epoch);
  engine_.marks().Commit(epoch);
  engine_.NoteProgress();
}

void Machine::Received(uint64_t number, std::optional<std::string_view> effects) {
  engine_.received().Note(number, effects);
}

void Machine::Settled(uint64_t number) {
  engine_.received().Settle(number);
  engine_.NoteProgress();
}

void Machine::HoldWrites(bool held) { engine_.admission().HoldWrites(held); }
void Machine::RefuseWrites(Status why) { engine_.admission().RefuseWrites(std::move(why)); }

void Machine::StatusChanged(const GroupStatus& status) {
  for (EngineObserver* observer : engine_.observers()) observer->StatusChanged(status);
  // Reads that wait for received writes end when the link does.
  if (!status.link_up) engine_.NoteProgress();
}

void Machine::Deliver(std::string message) {
  for (EngineObserver* observer : engine_.observers()) observer->Delivered(message);
}

void Machine::Failed(Status why) { engine_.Fail(why); }

}  // namespace holdfast
