#include "tests/node/engine/simulation/simulated_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "storage/effects/effect.h"
#include "tests/node/engine/simulation/simulated_runtime.h"

namespace holdfast::simulation {
namespace {

size_t StartOfLastEffect(std::string_view effects) {
  size_t start = 0;
  size_t end = 0;
  Effect effect{};
  for (FieldReader in(effects); !in.empty() && ReadEffect(in, effect);) {
    start = std::exchange(end, effect.payload.data() + effect.payload.size() - effects.data());
  }
  return start;
}

}  // namespace

// It is congested at first, so that writes overtake it.
class SimulatedLog::Snapshot final : public SnapshotSink {
 public:
  Snapshot(SimulatedLog& log, int64_t congested_us)
      : log_(log), congested_until_us_(log.runtime_.now_us() + congested_us) {}

  void Add(std::string chunk) override { chunks.push_back(std::move(chunk)); }
  bool Congested() const override { return log_.runtime_.now_us() < congested_until_us_; }
  bool Abandoned() const override { return abandoned; }
  void Finish(bool all_there) override {
    if (finished || (!all_there && !abandoned)) {
      log_.history_.NoteViolation("wrong snapshot: it ended twice, or broke off unasked");
    }
    finished = true;
    whole = all_there;
    RecordIfComplete();
  }

  // It stands for the first so many entries. It may have finished by now.
  void Place(size_t covered) {
    entries = covered;
    at_its_cut_ = log_.history_.log[covered];
    RecordIfComplete();
  }

  std::vector<std::string> chunks;
  size_t entries = 0;
  bool abandoned = false;
  bool finished = false;
  bool whole = false;

 private:
  void RecordIfComplete() {
    if (!whole || !at_its_cut_) return;
    ReplayedKeys keys;
    for (const std::string& chunk : chunks) log_.Expect(keys.Replay(chunk), "wrong snapshot");
    log_.history_.snapshots.push_back({keys.Read(log_.history_.key_names), *at_its_cut_});
  }

  SimulatedLog& log_;
  const int64_t congested_until_us_;
  std::optional<Contents> at_its_cut_;
};

SimulatedLog::SimulatedLog(StateMachine& machine, SimulatedRuntime& runtime, History& history,
                           const Options& options)
    : machine_(machine),
      runtime_(runtime),
      history_(history),
      options_(options),
      dice_(options.seed),
      slowest_commit_us_(dice_.Among({20, 300, 2000})),
      events_left_(dice_.Between(0, 12)) {}

bool SimulatedLog::HoldsLease() const {
  if (options_.fault == LogFault::kKeepsTheLease) return true;
  return !deposed_ && runtime_.now_us() >= lease_from_us_;
}

void SimulatedLog::Run() {
  // So that it serves reads whenever it follows.
  GroupStatus linked;
  linked.role = Role::kReplica;
  linked.link_up = true;
  machine_.StatusChanged(linked);
  for (Follow(); Lead(); Follow()) StepDown();
}

// Clients have LOADING from before this until EndLoading.
void SimulatedLog::Load() {
  if (newest_snapshot_ != nullptr) newest_snapshot_->abandoned = true;
  machine_.BeginLoading();
  size_t loaded = 0;
  const auto stored = std::find_if(snapshots_.rbegin(), snapshots_.rend(), [&](const auto& each) {
    return each->whole && each->entries <= history_.committed;
  });
  if (stored != snapshots_.rend()) {
    for (const std::string& chunk : (*stored)->chunks) {
      Expect(machine_.Apply(chunk), "wrong snapshot");
    }
    loaded = (*stored)->entries;
  }
  for (; loaded < history_.applied; ++loaded) {
    Expect(machine_.Apply(entries_[loaded]), "wrong replica");
  }
}

void SimulatedLog::Follow() {
  // Otherwise it is elected before it has ended its loading, as a single node is.
  if (loading_ && !dice_.OneIn(4)) EndLoading();
  for (int rounds = dice_.Between(0, 6); rounds > 0; --rounds) {
    bool over = false;
    runtime_.After(dice_.Between(0, 400), [&over] { over = true; });
    Rest([&over] { return over; });
    if (!dice_.OneIn(3)) ReceiveAnotherEntry();
    history_.committed += dice_.Below(entries_.size() - history_.committed + 1);
    ApplyCommitted();
    if (!loading_ && !snapshot_running() && dice_.OneIn(6)) {
      const std::shared_ptr<Snapshot> snapshot = NewSnapshot();
      snapshot->Place(history_.applied);
      machine_.BeginSnapshot(snapshot);
    }
  }
  history_.committed = entries_.size();
  ApplyCommitted();
  Expect(machine_.Drain(), "wrong replica");
}

bool SimulatedLog::Repair(const std::vector<std::string>& lost) {
  if (newest_snapshot_ != nullptr) newest_snapshot_->abandoned = true;
  runtime_.Sleep(dice_.Between(0, 300));
  // What is left of the tail commits, and memory has it already.
  history_.committed = history_.applied = entries_.size();
  std::vector<std::string_view> undone(lost.begin(), lost.end());
  if (options_.fault == LogFault::kForgetsLostCuts) undone.clear();
  if (!machine_.Undo(undone).ok()) return false;
  while (true) {
    const Result<std::string> keys = machine_.MissingKeys();
    if (!keys.ok()) return false;
    if (keys->empty()) return true;
    // As when it is elected again, and nobody else can lead.
    if (dice_.OneIn(10)) return false;
    for (int entries = dice_.Between(0, 3); entries > 0; --entries) ReceiveAnotherEntry();
    history_.committed = entries_.size();
    ApplyCommitted();
    RestoreSome(*keys);
  }
}

// The new primary may leave keys out, and may fail before the end of its answer.
void SimulatedLog::RestoreSome(std::string_view keys) {
  Effect effect{};
  for (FieldReader in(keys); !in.empty() && ReadEffect(in, effect);) {
    if (dice_.OneIn(8)) continue;
    const Key key(effect.db, effect.key);
    std::string deletion;
    PutDelete(deletion, key);
    Expect(machine_.Restore(deletion), "wrong replica");
    if (dice_.OneIn(20)) return;
    if (std::string value = replayed_.EffectsOf(key); !value.empty()) {
      Expect(machine_.Restore(std::move(value)), "wrong replica");
    }
    ++history_.keys_restored;
  }
  Expect(machine_.Restore(""), "wrong replica");
}

void SimulatedLog::ReceiveAnotherEntry() {
  Append(AnotherPrimarysEffects());
  Announce(dice_.OneIn(8) ? std::nullopt : std::optional<std::string_view>(entries_.back()));
}

void SimulatedLog::Announce(std::optional<std::string_view> effects) {
  if (options_.fault == LogFault::kHidesArrivals) effects = "";
  machine_.Received(++last_arrival_, effects);
  arrivals_.push_back({last_arrival_, entries_.size()});
  history_.received = entries_.size();
}

void SimulatedLog::ApplyCommitted() {
  for (; history_.applied < history_.committed; ++history_.applied) {
    Expect(machine_.Apply(entries_[history_.applied]), "wrong replica");
  }
  while (!arrivals_.empty() && arrivals_.front().entries <= history_.applied) {
    machine_.Settled(arrivals_.front().number);
    arrivals_.pop_front();
  }
}

void SimulatedLog::EndLoading() {
  Expect(machine_.Drain(), "wrong replica");
  machine_.EndLoading();
  loading_ = false;
}

std::string SimulatedLog::AnotherPrimarysEffects() {
  const KeyNames& names = history_.key_names;
  const std::string value = fmt::format("other{}", history_.Now());
  std::string effects;
  // This one makes the replica borrow every shard.
  const size_t from = kStringKeys + dice_.Below(kKeys - kStringKeys - 1);
  if (!history_.log.back()[from].empty() && dice_.OneIn(2)) {
    PutTransfer(effects, EffectKind::kMove, Key(0, names[from]), Key(0, names[from + 1]));
  }
  for (int writes = dice_.Between(1, 4); writes > 0; --writes) {
    PutSetString(effects, Key(0, names[dice_.Below(kStringKeys)]), value, kNever);
  }
  if (dice_.OneIn(3)) PutDelete(effects, Key(0, names[dice_.Below(kKeys)]));
  return effects;
}

bool SimulatedLog::Lead() {
  history_.terms.push_back({.first = history_.log.back()});
  reporting_ = true;
  deposed_ = false;
  machine_.BeginLeading(/*logging=*/true);
  if (loading_) EndLoading();
  history_.terms.back().serving = history_.Now();

  while (events_left_ > 0 && !finishing_) {
    --events_left_;
    ServeFor(dice_.Between(0, 2000 + 2 * slowest_commit_us_));
    const size_t event = dice_.Below(8);
    if (event < 1) {
      CopyKeys();
    } else if (event < 3) {
      CutEpoch(/*with_snapshot=*/!snapshot_running());
    } else if (event < 4) {
      lease_from_us_ = runtime_.now_us() + dice_.Between(0, 2000);
    } else if (event > 4 || HandOver()) {
      return true;
    }
  }
  ServeUntil([this] { return finishing_ && !snapshot_running(); });
  CutEpoch(/*with_snapshot=*/true);
  ServeUntil([this] { return reported_.committed == last_cut_ && !snapshot_running(); });
  return false;
}

void SimulatedLog::ServeUntil(const std::function<bool()>& done) {
  const auto deaf = [this] {
    return options_.fault == LogFault::kMissesWakes && history_.violation.empty();
  };
  while (true) {
    Rest([&] { return (woken_ && !deaf()) || done(); });
    if (done()) return;
    // The disk may be busy with the entry before.
    if (dice_.OneIn(4)) runtime_.Sleep(dice_.Between(0, slowest_commit_us_));
    CutEpoch(/*with_snapshot=*/false);
  }
}

void SimulatedLog::ServeFor(int64_t us) {
  bool over = false;
  runtime_.After(us, [&over] { over = true; });
  ServeUntil([&over] { return over; });
}

void SimulatedLog::CutEpoch(bool with_snapshot) {
  woken_ = false;
  const std::shared_ptr<Snapshot> snapshot = with_snapshot ? NewSnapshot() : nullptr;
  const size_t before = entries_.size();
  std::optional<Cut> brief;
  if (!with_snapshot && dice_.OneIn(2)) brief = machine_.CutIfIdle(dice_.Below(200));
  Cut cut = brief ? *std::move(brief) : machine_.CutEpoch(/*logging=*/true, snapshot);
  if (options_.fault == LogFault::kSplitsCuts) {
    const size_t last = StartOfLastEffect(cut.effects);
    cut.effects = std::exchange(held_back_, cut.effects.substr(last)) + cut.effects.substr(0, last);
  }
  if (!cut.effects.empty()) Append(std::move(cut.effects));
  history_.terms.back().entries.push_back({cut.epoch, history_.log.back()});
  if (snapshot != nullptr) {
    snapshot->Place(options_.fault == LogFault::kMisplacesSnapshot ? before : entries_.size());
  }
  last_cut_ = cut.epoch;
  ReportLater(cut.epoch);
}

// For another member's repair. Writes go on before the copy is read.
void SimulatedLog::CopyKeys() {
  std::string keys;
  for (const std::string& name : history_.key_names) PutDelete(keys, Key(0, name));
  const Result<std::shared_ptr<KeyCopy>> copy = machine_.CopyAtNextCut(std::move(keys));
  if (!copy.ok()) return Expect(copy.status(), "wrong snapshot");
  CutEpoch(/*with_snapshot=*/!snapshot_running() && dice_.OneIn(2));
  const Contents at_its_cut = history_.log.back();
  ServeFor(dice_.Between(0, 1000));
  ReplayedKeys copied;
  for (bool more = true; more;) {
    const Result<std::string> chunk = (*copy)->Next();
    more = chunk.ok() && !chunk->empty();
    Expect(more ? copied.Replay(*chunk) : chunk.status(), "wrong snapshot");
  }
  history_.snapshots.push_back({copied.Read(history_.key_names), at_its_cut});
}

void SimulatedLog::ReportLater(uint64_t epoch) {
  if (options_.fault == LogFault::kReportsAtTheCut) machine_.Released(epoch);
  int64_t delay_us = 0;
  for (const bool commit : {false, true}) {
    if (!commit && !options_.releases_early) continue;
    delay_us += dice_.Between(0, slowest_commit_us_);
    runtime_.After(delay_us,
                   [this, epoch, commit, entries = entries_.size(), term = history_.terms.size()] {
                     if (reporting_ && term == history_.terms.size())
                       Report(epoch, entries, commit);
                   });
  }
}

// A later cut's report may have overtaken this one, and then stands for both.
void SimulatedLog::Report(uint64_t epoch, size_t entries, bool commit) {
  if (epoch > reported_.released) {
    reported_.released = epoch;
    history_.terms.back().reports.push_back({history_.Now(), epoch});
    if (!commit) machine_.Released(epoch);
  }
  if (commit && epoch > reported_.committed) {
    reported_.committed = epoch;
    history_.committed = history_.applied = entries;
    machine_.Committed(epoch);
  }
}

bool SimulatedLog::HandOver() {
  const bool holds_writes = dice_.OneIn(2);
  if (holds_writes) machine_.HoldWrites(true);
  runtime_.Sleep(dice_.Between(0, 500));
  machine_.Pause(true);
  CutEpoch(/*with_snapshot=*/false);
  runtime_.Await([this] { return reported_.committed == last_cut_; });
  const bool succeeds = dice_.OneIn(2);
  if (!succeeds) {
    machine_.Pause(false);
    runtime_.Sleep(dice_.Between(0, 500));
  }
  if (holds_writes) machine_.HoldWrites(false);
  resumed_us_ = runtime_.now_us();
  return succeeds;
}

void SimulatedLog::StepDown() {
  deposed_ = true;
  history_.terms.back().deposed = history_.Now();
  // It may not notice at once. What it has cut may still commit meanwhile.
  if (dice_.OneIn(2)) runtime_.Sleep(dice_.Between(0, 1000));
  reporting_ = false;
  const bool in_doubt = machine_.EndLeading();
  last_cut_ = 0;
  reported_ = {};

  // The next primary has any part of the tail.
  const size_t kept = history_.committed + dice_.Below(entries_.size() - history_.committed + 1);
  const std::vector lost(entries_.begin() + static_cast<ptrdiff_t>(kept), entries_.end());
  Truncate(kept);
  if (entries_.size() > history_.applied) Announce(std::nullopt);
  if (!in_doubt) return;
  loading_ = true;
  if (options_.fault == LogFault::kDoesNotReload) return;
  TermRecord& term = history_.terms.back();
  term.repaired = !dice_.OneIn(4) && Repair(lost);
  term.reloaded = !term.repaired;
  if (term.reloaded) Load();
  ApplyCommitted();
}

void SimulatedLog::Append(std::string effects) {
  Expect(replayed_.Replay(effects), "wrong entry");
  entries_.push_back(std::move(effects));
  history_.log.push_back(replayed_.Read(history_.key_names));
}

void SimulatedLog::Truncate(size_t entries) {
  if (entries == entries_.size()) return;
  entries_.resize(entries);
  history_.log.resize(entries + 1);
  std::erase_if(snapshots_, [&](const auto& snapshot) { return snapshot->entries > entries; });
  replayed_.Clear();
  for (const std::string& effects : entries_) Expect(replayed_.Replay(effects), "wrong entry");
}

std::shared_ptr<SimulatedLog::Snapshot> SimulatedLog::NewSnapshot() {
  newest_snapshot_ = std::make_shared<Snapshot>(*this, dice_.Among({0, 500, 3000}));
  return snapshots_.emplace_back(newest_snapshot_);
}

bool SimulatedLog::snapshot_running() const {
  return newest_snapshot_ != nullptr && !newest_snapshot_->finished;
}

void SimulatedLog::Rest(const std::function<bool()>& until) {
  resting_ = true;
  runtime_.Await(std::cref(until));
  resting_ = false;
}

void SimulatedLog::Expect(const Status& status, const char* kind) {
  if (!status.ok()) history_.NoteViolation(fmt::format("{}: {}", kind, status.message()));
}

}  // namespace holdfast::simulation
