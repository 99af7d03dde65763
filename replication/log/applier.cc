#include "replication/log/applier.h"

#include <spdlog/spdlog.h>

#include <filesystem>

namespace holdfast {
namespace {

using consensus::EntryKind;
using consensus::Index;
using namespace std::chrono_literals;

constexpr uint64_t kSliceBytes = 4 << 20;

Status Contradicted(const std::filesystem::path& data) {
  return Error(fmt::format(
      "the group has gone on without writes that this node had committed, so other members have "
      "lost data. {0} is kept, and may be the only copy. To save it, move that directory aside, "
      "run "
      "`holdfast recover --dir ASIDE`, start `holdfast-server --dir ASIDE` on another port, and "
      "read it or take a `holdfast backup`. To rejoin the group, start this node with an empty "
      "--dir",
      data.parent_path().string()));
}

}  // namespace

Applier::Applier(Store& store, Driver& driver, Snapshotter& snapshotter, Primary& primary,
                 Arrivals& arrivals, KeySource& keys, StateMachine& machine)
    : store_(store),
      driver_(driver),
      snapshotter_(snapshotter),
      primary_(primary),
      arrivals_(arrivals),
      machine_(machine),
      repair_(driver, machine, keys) {}

void Applier::Start(std::function<Status()> opened, std::function<void()> role_changed) {
  opened_ = std::move(opened);
  role_changed_ = std::move(role_changed);
  worker_.Start("apply", 0s, [this] {
    const bool running = started_;
    Status status = started_ ? Round() : FirstLoad();
    moved_();
    const bool may_pass = running && IsShortage(status);
    if (!std::exchange(starved_, may_pass) && may_pass)
      spdlog::warn("Waiting: {}", status.message());
    if (may_pass) worker_.Sleep(100ms);
    if (status.ok() || may_pass) return;
    worker_.AskToStop();
    machine_.Failed(std::move(status));
  });
}

Applier::Progress Applier::progress(const LogView& view) const {
  const bool current = history_ == view.history && applied_index_ >= view.base && !loading_;
  return {applied_index_, loaded_bytes_, bytes_to_load_, current};
}

Status Applier::FirstLoad() {
  TRY(Load());
  started_ = true;
  return winding_down_ ? Ok() : opened_();
}

Applier::Task Applier::NextTask(const LogView& view) const {
  if (primary_.active()) return primary_.Deposed(view) ? Task::kStepDown : Task::kNone;
  if (winding_down_) return Task::kNone;
  if (!sound_ || history_ != view.history || applied_.index < view.base) {
    // A snapshot from the leader is the log's base a moment before the store has it.
    return view.snapshot >= view.base ? Task::kLoad : Task::kNone;
  }
  if (repair_.active()) {
    if (repair_.Due(view, applied_.index)) return Task::kRepair;
    return applied_.index < repair_.Limit(view) ? Task::kApply : Task::kNone;
  }
  if (applied_.index < view.commit) return Task::kApply;
  if (view.serving ? applied_.index == view.last : view.alone && view.failed) return Task::kLead;
  // A single node is about to lead, and until then would call itself a replica.
  if (loading_ && !view.alone) return Task::kEndLoading;
  if (snapshotter_.offered() && !loading_ && !fragments_) return Task::kSnapshot;
  return Task::kNone;
}

Status Applier::Round() {
  LogView view;
  Task task = Task::kNone;
  const auto ready = [&](const LogView& now) {
    view = now;
    task = NextTask(now);
    return task != Task::kNone || now.rolled_back || now.contradicted;
  };
  if (!driver_.Await(ready)) {
    worker_.AskToStop();
    return Ok();
  }
  if (view.rolled_back) {
    return Error(
        "this directory is older than what the node has acknowledged, as after a restore from a "
        "copy; start the node with an empty --dir to rejoin");
  }
  if (view.contradicted) return Contradicted(store_.path());
  switch (task) {
    case Task::kLoad:
      return Load();
    case Task::kRepair:
      return AfterRepairing(repair_.Step(view, applied_.index));
    case Task::kApply:
      if (repair_.active()) return AfterRepairing(ApplyUpTo(repair_.Limit(view)));
      // Entries may keep coming faster than they are applied.
      if (snapshotter_.offered() && !loading_ && !fragments_) StartSnapshot();
      return ApplyUpTo(view.commit);
    case Task::kLead:
      return Lead(view);
    case Task::kEndLoading:
      return EndLoading();
    case Task::kStepDown:
      return StepDown();
    case Task::kSnapshot:
      StartSnapshot();
      break;
    case Task::kNone:
      break;
  }
  return Ok();
}

Status Applier::Load() {
  repair_.Abandon();
  snapshotter_.AbandonClaimed();
  if (started_) machine_.BeginLoading();
  loading_ = true;
  sound_ = false;
  fragments_.reset();
  uint64_t log_bytes = 0;
  const LogView view = driver_.Inspect([&](const LogView& now, const consensus::Core& core) {
    log_bytes = core.log().Bytes(std::clamp(now.snapshot, now.base, now.commit), now.commit);
    return now;
  });
  history_ = view.history;
  TRY(auto reader, store_.ReadSnapshot());
  load_began_ = BootTime();
  report_at_ = load_began_ + 1s;
  loaded_bytes_ = 0;
  bytes_to_load_ = reader->info().stored_bytes + log_bytes;
  TRY(LoadSnapshot(*reader));
  MoveTo({reader->info().index, reader->info().term});
  reader.reset();
  sound_ = true;
  for (Index before = UINT64_MAX; applied_.index < view.commit && applied_.index != before;) {
    if (winding_down_) return Ok();
    before = applied_.index;
    TRY(ApplyUpTo(view.commit));
  }
  TRY(Unreadable(machine_.Drain()));
  // Under load, a replica that waited for the newest commit might never answer.
  const LogView after = driver_.view();
  const bool whole = after.history == history_ && applied_.index >= after.base;
  return started_ && whole && !after.alone ? EndLoading() : Ok();
}

Status Applier::LoadSnapshot(PieceReader& reader) {
  while (!winding_down_) {
    const uint64_t before = reader.bytes_read();
    auto chunk = reader.NextChunk();
    TRY(Unreadable(chunk.status()));
    if (!*chunk) break;
    TRY(Unreadable(machine_.Apply(**std::move(chunk))));
    CountLoaded(reader.bytes_read() - before);
  }
  return Ok();
}

Status Applier::ApplyUpTo(Index last) {
  TRY(const auto entries, driver_.Read(history_, applied_.index + 1, last, kSliceBytes));
  for (const StoredEntry& entry : entries) {
    TRY(Apply(entry));
    MoveTo({entry.index, entry.term});
  }
  return Ok();
}

Status Applier::Apply(const StoredEntry& entry) {
  const auto kind = static_cast<EntryKind>(entry.kind);
  if (kind == EntryKind::kNoOp) {
    fragments_.reset();
    return repair_.TermBegins();
  }
  if (kind != EntryKind::kFragment && kind != EntryKind::kData) return Ok();
  if (!fragments_) fragments_.emplace();
  *fragments_ += *entry.payload;
  if (loading_ && bytes_to_load_ != 0) CountLoaded(entry.payload->size());
  if (kind == EntryKind::kFragment) return Ok();

  std::string effects = *std::exchange(fragments_, std::nullopt);
  if (effects.empty()) return Ok();
  TRY(const bool executed, repair_.Confirms(effects));
  if (executed) return Ok();
  Status applied = machine_.Apply(std::move(effects));
  return repair_.active() ? applied : Unreadable(applied);
}

Status Applier::Lead(const LogView& view) {
  fragments_.reset();
  TRY(Unreadable(machine_.Drain()));
  machine_.PrepareToLead();
  // That may have taken so long that the node has handed over.
  const LogView now = driver_.view();
  if (!view.alone && (!now.serving || now.term != view.term)) return Ok();
  primary_.Begin(view);
  if (!view.alone) spdlog::info("This node is the primary, in term {}", view.term);
  role_changed_();
  return loading_ ? EndLoading() : Ok();
}

Status Applier::StepDown() {
  std::optional<Primary::Ending> ending = primary_.End();
  sound_ = ending.has_value();
  const bool repairs = ending && ending->tail;
  if (repairs) {
    loading_ = true;
    loaded_bytes_ = bytes_to_load_ = 0;
    // It may hold some of those writes.
    snapshotter_.AbandonClaimed();
  }
  if (ending) MoveTo(ending->committed);
  spdlog::info("This node is no longer the primary{}",
               repairs  ? ", and waits to learn which of its last writes have committed"
               : sound_ ? ""
                        : ", and reloads to undo what did not commit");
  role_changed_();
  return repairs ? AfterRepairing(repair_.Begin(*std::move(ending->tail))) : Ok();
}

Status Applier::AfterRepairing(Status outcome) {
  if (outcome.ok() && !repair_.active()) outcome = machine_.Drain();
  if (!outcome.ok()) {
    spdlog::info("Reloading to undo what did not commit: {}", outcome.message());
    repair_.Abandon();
    sound_ = false;
    return Ok();
  }
  if (repair_.active()) return Ok();
  spdlog::info("Its data agrees with the group's again, without a reload");
  // Having been elected again, it would call itself a replica.
  if (driver_.view().leading) return Ok();
  TRY(EndLoading());
  role_changed_();
  return Ok();
}

Status Applier::EndLoading() {
  TRY(Unreadable(machine_.Drain()));
  loading_ = false;
  if (loaded_bytes_ > 0) {
    spdlog::info("Loaded {} bytes in {:.3f} s", loaded_bytes_.load(),
                 std::chrono::duration<double>(BootTime() - load_began_).count());
  }
  machine_.EndLoading();
  return Ok();
}

void Applier::StartSnapshot() {
  const auto job = snapshotter_.Claim();
  if (!job) return;
  job->SetPlace({.history = history_, .position = applied_});
  machine_.BeginSnapshot(job);
}

void Applier::MoveTo(consensus::Position position) {
  applied_ = position;
  applied_index_ = position.index;
  arrivals_.Applied(history_, position.index);
}

void Applier::CountLoaded(uint64_t bytes) {
  loaded_bytes_ = std::min<uint64_t>(loaded_bytes_ + bytes, bytes_to_load_);
  if (BootTime() < report_at_) return;
  report_at_ = BootTime() + 1s;
  spdlog::info("Loading: {} of {} bytes", loaded_bytes_.load(), bytes_to_load_.load());
}

Status Applier::Unreadable(const Status& why) const {
  if (why.ok()) return Ok();
  return Damaged(store_.path(), why);
}

}  // namespace holdfast
