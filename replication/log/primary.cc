#include "replication/log/primary.h"

#include <fmt/core.h>

#include <future>

namespace holdfast {
namespace {

using consensus::Core;
using consensus::EntryKind;
using consensus::Index;
using consensus::Position;
using consensus::Time;
using namespace std::chrono_literals;

constexpr size_t kFragmentBytes = 1 << 20;
constexpr size_t kFragmentsPerFlush = 8;
// Of the cuts that other threads write, between two calls of `logged`.
constexpr size_t kReportBytes = 1 << 20;
constexpr auto kIdle = 250ms;

}  // namespace

Primary::Primary(Driver& driver, Persister& persister, Snapshotter& snapshotter,
                 StateMachine& machine, bool logging)
    : driver_(driver),
      persister_(persister),
      snapshotter_(snapshotter),
      machine_(machine),
      wants_logging_(logging) {}

void Primary::Start(std::function<void()> logged) {
  logged_ = std::move(logged);
  worker_.Start("log", kIdle, [this] { Round(); });
}

void Primary::Stop() {
  worker_.Stop();
  BetweenCuts([] {});  // Waits for a CutAtOnce.
  std::unique_lock lock(mutex_);
  const std::vector<AfterCut> unserved = std::exchange(after_cut_, {});
  lock.unlock();
  for (const AfterCut& then : unserved) then(std::nullopt);
}

void Primary::Begin(const LogView& view) {
  const std::lock_guard turn(turn_);
  const bool logging = !view.failed && (wants_logging_ || !view.alone);
  log_ = logging ? Log::kOn : Log::kOff;
  if (view.failed) {
    const Status why =
        Error(ErrorCode::kMisconfigured,
              fmt::format("MISCONF Errors writing to the log, so writes are refused: {}",
                          driver_.failure().message()));
    const std::lock_guard lock(mutex_);
    read_only_ = why;
  }
  UpdateRefusal();
  driver_.Inspect([&](const LogView& now, const Core& core) {
    ++leadership_;
    reporting_ = true;
    history_ = view.history;
    term_ = view.term;
    newest_ = committed_ = {view.commit, view.term};
    released_ = weakly_released_ = 0;
    Observe(now, core);
  });
  // In this order, so that a client that is told of the new role can write.
  machine_.BeginLeading(logging);
  active_ = true;
  worker_.Notify();
}

bool Primary::Deposed(const LogView& view) const {
  if (view.history != history_) return true;
  // Memory is the only copy, and no other node can lead: neither a failed store nor the new term
  // that follows it is a reason to stop.
  if (log_ == Log::kOff && view.alone) return false;
  return !view.leading || view.term != term_;
}

std::optional<Primary::Ending> Primary::End() {
  Repair::Tail tail;
  const Position committed = driver_.Inspect([&](const LogView&, const Core&) {
    ++leadership_;
    reporting_ = false;
    lease_until_ = Time();
    unreleased_.clear();
    for (const PendingCut& cut : std::exchange(uncommitted_, {})) {
      if (cut.effects) tail.push_back(cut.effects);
    }
    return committed_;
  });
  const std::lock_guard turn(turn_);
  active_ = false;
  for (const auto& effects : std::exchange(unproposed_, {})) tail.push_back(effects);
  const bool unreported = machine_.EndLeading();
  const bool unlogged = log_.exchange(Log::kOn) != Log::kOn;
  {
    const std::lock_guard lock(mutex_);
    read_only_ = Ok();
  }
  worker_.Notify();
  if (unlogged) return std::nullopt;
  return Ending{committed, unreported ? std::optional(std::move(tail)) : std::nullopt};
}

void Primary::Observe(const LogView& view, const Core& core) {
  if (!reporting_) return;
  if (Deposed(view)) {
    lease_until_ = Time();
    return;
  }
  const bool unlogged = log_ == Log::kOff && view.alone;
  if (unlogged) term_ = view.term;
  // Without a lease, a reply waits for a commit, and so shows nothing that a failover could undo.
  lease_until_ = unlogged                         ? Time::max()
                 : view.commit < weakly_released_ ? Time()
                                                  : core.lease_until();

  const auto take = [&](std::deque<PendingCut>& cuts, Index reached) {
    std::optional<PendingCut> last;
    while (!cuts.empty() && (cuts.front().position.index <= reached || view.failed)) {
      last = std::move(cuts.front());
      cuts.pop_front();
    }
    return last;
  };
  const Index durable = durability_ == Durability::kMajoritySynced    ? view.commit
                        : durability_ == Durability::kMajorityWritten ? core.majority_written()
                                                                      : view.written;
  const auto released = take(unreleased_, std::max(durable, view.commit));
  if (released && released->position.index > view.commit) {
    released_ = released->position.index;
    machine_.Released(released->epoch);
  }
  if (const auto cut = take(uncommitted_, view.commit)) {
    committed_ = cut->position;
    machine_.Committed(cut->epoch);
  }
}

void Primary::Wake() {
  // Read first, so that the shards write its cache line only once for each cut.
  if (cut_wanted_ || (replies_skip_sync_ && CutAtOnce())) return;
  if (!cut_wanted_.exchange(true)) worker_.Notify();
}

bool Primary::CutAtOnce() {
  std::unique_lock turn(turn_, std::try_to_lock);
  if (!turn || !active_ || !fully_logged() || worker_.stopping()) return false;
  const Office office = CurrentOffice();
  // A member must be able to step down while its disk hangs, and that takes every worker.
  if (!office.may_cut || !office.view.alone) return false;
  std::optional<Cut> cut = machine_.CutIfIdle(Driver::kBriefWriteBytes);
  if (!cut) return false;
  const size_t bytes = cut->effects.size();
  cutting_thread_ = std::this_thread::get_id();
  Propose(*std::move(cut), /*force_entry=*/false, office.leadership, turn);
  cutting_thread_ = std::thread::id();
  const bool written = bytes != 0 && persister_.TryFlush();
  if (written) last_work_ = BootTime();
  unreported_bytes_ += bytes;
  if (written && unreported_bytes_ < kReportBytes) return true;
  unreported_bytes_ = 0;
  worker_.Notify();
  return true;
}

void Primary::Notify() {
  const std::thread::id caller = std::this_thread::get_id();
  if (log_thread_ != caller && cutting_thread_ != caller) worker_.Notify();
}

bool Primary::HoldsLease() const {
  const Time until = lease_until_;
  return until == Time::max() || BootTime() < until;
}

void Primary::AfterNextCut(AfterCut then) {
  std::unique_lock lock(mutex_);
  if (worker_.stopping()) {
    lock.unlock();
    return then(std::nullopt);
  }
  after_cut_.push_back(std::move(then));
  lock.unlock();
  cut_wanted_ = true;
  worker_.Notify();
}

Result<std::shared_ptr<KeyCopy>> Primary::CopyAtNextCut(std::string keys, AfterCut then) {
  const std::lock_guard turn(turn_);
  if (!active_ || !fully_logged()) return Error("this node is not the primary");
  TRY(std::shared_ptr<KeyCopy> copy, machine_.CopyAtNextCut(std::move(keys)));
  AfterNextCut([this, told = std::move(then)](std::optional<Index> index) {
    persister_.SyncSoon();
    told(index);
  });
  return copy;
}

bool Primary::Drain(consensus::Duration timeout) {
  {
    const std::lock_guard turn(turn_);
    if (!active_) return false;
    machine_.Pause(true);
  }
  const auto promise = std::make_shared<std::promise<std::optional<Index>>>();
  auto cut = promise->get_future();
  AfterNextCut([promise](std::optional<Index> index) { promise->set_value(index); });
  if (cut.wait_for(timeout) != std::future_status::ready) return false;
  const std::optional<Index> index = cut.get();
  if (!index) return false;
  persister_.SyncSoon();
  driver_.Await([&](const LogView& view) { return !view.leading || view.commit >= *index; },
                timeout);
  const LogView view = driver_.view();
  return view.leading && view.commit >= *index;
}

void Primary::Unpause() {
  const std::lock_guard turn(turn_);
  if (active_) machine_.Pause(false);
  worker_.Notify();
}

void Primary::BetweenCuts(const std::function<void()>& action) {
  const std::lock_guard turn(turn_);
  action();
}

void Primary::Round() {
  log_thread_ = std::this_thread::get_id();
  if (cut_wanted_ || snapshotter_.offered()) CutOnce();
  const bool wrote = persister_.Flush();
  const Time now = BootTime();
  if (wrote) last_work_ = now;
  now - last_work_.load() < kIdle ? logged_() : persister_.Seal();
}

Primary::Office Primary::CurrentOffice() const {
  return driver_.Inspect([this](const LogView& view, const Core&) {
    return Office{view, leadership_,
                  reporting_ && !Deposed(view) && (view.serving || log_ == Log::kOff)};
  });
}

void Primary::CutOnce() {
  std::unique_lock turn(turn_);
  const auto [view, term, able] = CurrentOffice();
  // Whatever ends the wait notifies the worker, and `cut_wanted_` still stands.
  if (active_ && (!able || log_ == Log::kTurningOn)) return;
  cut_wanted_ = false;
  std::unique_lock lock(mutex_);
  const std::vector<AfterCut> waiting = std::exchange(after_cut_, {});
  lock.unlock();

  const std::optional<Position> position = active_ ? CutEpoch(view, term, turn) : std::nullopt;
  turn.unlock();
  if (!waiting.empty()) persister_.Flush();
  for (const AfterCut& then : waiting)
    then(position ? std::optional(position->index) : std::nullopt);
}

std::optional<Position> Primary::CutEpoch(const LogView& view, uint64_t term,
                                          std::unique_lock<std::mutex>& turn) {
  const auto job = view.serving || view.failed ? snapshotter_.Claim() : nullptr;
  const bool was_on = log_ == Log::kOn;
  const bool on = (wants_logging_ || !view.alone) && (was_on || (job && view.serving));
  Cut cut = machine_.CutEpoch(on, job);
  if (!was_on) cut.effects.clear();
  if (on != was_on) log_ = on ? Log::kTurningOn : Log::kOff;
  // A snapshot that is ahead of the log gets an index of its own.
  const bool force_entry = job && !was_on && view.serving;
  const std::optional<Position> position = Propose(std::move(cut), force_entry, term, turn);
  if (job) {
    if (!position || !view.serving) job->Abandon();
    SnapshotJob::Place place{view.history, position.value_or(Position()), !was_on};
    if (on && !was_on) place.ended = [this](const Status& stored) { TurnedOn(stored); };
    job->SetPlace(std::move(place));
  }
  return position;
}

// Gives nothing if the term ended first.
std::optional<Position> Primary::Propose(Cut cut, bool force_entry, uint64_t term,
                                         std::unique_lock<std::mutex>& turn) {
  const auto append = [&](EntryKind kind, const std::shared_ptr<const std::string>& payload) {
    bool appended = false;
    driver_.Step([&](Core& core, const LogView& view) {
      if (term != leadership_ || !view.serving || view.term != term_) return;
      newest_ = {core.Propose(kind, payload), term_};
      appended = true;
    });
    return appended;
  };

  const auto effects = std::make_shared<const std::string>(std::move(cut.effects));
  if (!effects->empty()) unproposed_.push_back(effects);
  size_t offset = 0;
  const auto next_part = [&] {
    return std::make_shared<const std::string>(*effects, offset, kFragmentBytes);
  };
  for (size_t count = 1; effects->size() - offset > kFragmentBytes; ++count) {
    if (!append(EntryKind::kFragment, next_part())) return {};
    offset += kFragmentBytes;
    if (count % kFragmentsPerFlush != 0) continue;
    // The disk may stall, and End must not wait for it.
    turn.unlock();
    if (persister_.Flush()) logged_();
    turn.lock();
  }
  // Without a lease, only a commit proves that what was read in this epoch was current.
  if (!effects->empty() || force_entry || !HoldsLease()) {
    if (!append(EntryKind::kData, offset == 0 ? effects : next_part())) return {};
  }
  return driver_.Inspect([&](const LogView& view, const Core& core) -> std::optional<Position> {
    if (term != leadership_) return {};
    unreleased_.push_back({cut.epoch, newest_});
    uncommitted_.push_back({cut.epoch, newest_, effects->empty() ? nullptr : effects});
    if (!effects->empty()) unproposed_.pop_back();
    Observe(view, core);
    return newest_;
  });
}

void Primary::SetDurability(Durability durability) {
  driver_.Inspect([&](const LogView&, const Core&) {
    if (durability < durability_) weakly_released_ = released_;
    durability_ = durability;
  });
  persister_.SetDurability(durability);
  replies_skip_sync_ = durability != Durability::kMajoritySynced;
}

void Primary::SetLogging(bool logging, const Done& done) {
  wants_logging_ = logging;
  if (!logging)
    return AfterNextCut([this, done](std::optional<Index>) {
      UpdateRefusal();
      done(Ok());
    });
  // A cut may be turning the log off at this very moment.
  AfterNextCut([this, done](std::optional<Index>) {
    if (fully_logged()) return done(Ok());
    snapshotter_.Request([this, done](Status stored) {
      if (!stored.ok() && !fully_logged()) wants_logging_ = false;
      UpdateRefusal();
      done(std::move(stored));
    });
  });
}

void Primary::TurnedOn(const Status& stored) {
  Log expected = Log::kTurningOn;
  if (log_.compare_exchange_strong(expected, stored.ok() ? Log::kOn : Log::kOff) && stored.ok()) {
    const std::lock_guard lock(mutex_);
    read_only_ = Ok();
  }
  UpdateRefusal();
  cut_wanted_ = true;
  worker_.Notify();
}

void Primary::RefuseWrites(Status why) {
  {
    const std::lock_guard lock(mutex_);
    short_of_space_ = std::move(why);
  }
  UpdateRefusal();
}

void Primary::SetRival(Status why) {
  {
    const std::lock_guard lock(mutex_);
    rival_ = std::move(why);
  }
  UpdateRefusal();
}

void Primary::UpdateRefusal() {
  const std::lock_guard lock(mutex_);
  if (!rival_.ok()) return machine_.RefuseWrites(rival_);
  if (!wants_logging_ && log_ == Log::kOff) {
    read_only_ = Ok();
    return machine_.RefuseWrites(Ok());
  }
  machine_.RefuseWrites(read_only_.ok() ? short_of_space_ : read_only_);
}

}  // namespace holdfast
