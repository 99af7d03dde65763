#include "node/features/cluster/moves/mover.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "base/address.h"
#include "node/command/errors.h"
#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "node/features/cluster/bus/bus.h"
#include "node/features/cluster/moves/shard_host.h"
#include "replication/group.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;
using moves::Time;

constexpr auto kIdle = 5s;
constexpr auto kRetry = 20ms;
// Longer than an election at the source.
constexpr auto kLongestWaitForSealedSlots = 2s;

Mover::Answer Failure(const Status& error) {
  return [error](Reply&) { return error; };
}

}  // namespace

struct Mover::Leadership {
  struct Uncommitted {
    Hold hold;
    // Also called, with false, if the term ends first.
    std::function<void(bool committed)> then;
  };

  Leadership(Mover& mover, std::function<bool()> still_leads)
      : host(mover.engine_, mover.cluster_, mover.scripting_, mover.exports_, mover.fence_,
             mover.sender_, std::move(still_leads)) {}

  ShardHost host;
  std::optional<moves::Core> core;  // Once the record that it starts from has committed.
  std::deque<Uncommitted> uncommitted;
  uint64_t writes_awaited = 0;
  std::map<std::pair<GroupId, moves::MoveId>, Time> waits_end_at;  // Of sealed imports.
  std::pair<moves::MoveId, bool> logged{};  // The last move in the node's log, and if it was on.
};

Mover::Mover(Engine& engine, GroupHandle& group, ClusterState& cluster, Bus& bus,
             Scripting& scripting)
    : engine_(engine),
      group_(group),
      cluster_(cluster),
      scripting_(scripting),
      exports_(engine),
      fence_(cluster),
      sender_(bus) {
  cluster.Observe(*this);
  bus.Serve(Topic::kMove, [this](GroupId from, std::string_view bytes) -> Result<std::string> {
    TRY(Receive(from, bytes));
    return std::string();
  });
  worker_.Start("move", 0s, [this] { Round(); });
}

Mover::~Mover() { worker_.Stop(); }

void Mover::Reloaded(Work& work) {
  const Result<moves::Record> record = StoredMoves(work);
  if (!record.ok()) return engine_.Fail(record.status());
  fence_.Show(work, *record);
}

void Mover::OwnedChanged(Work& work, const SlotSet& /*gained*/, const SlotSet& lost) {
  fence_.Update(work);
  if (!lost.empty()) Evacuate(work, lost);
}

void Mover::LeadingChanged(bool leading) {
  leading_ = leading;
  ++role_changes_;
  worker_.Notify();
}

void Mover::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  worker_.AskToStop();
  LeadingChanged(false);
  worker_.Stop();
  Step();
  sender_.Stop();
}

Status Mover::Receive(GroupId from, std::string_view bytes) {
  TRY(moves::Message message, moves::DecodeMessage(bytes));
  const std::pair sender(from, message.kind);
  {
    const std::lock_guard lock(mutex_);
    received_.insert_or_assign(sender, std::move(message));
  }
  worker_.Notify();
  return Ok();
}

void Mover::Ask(Question question, std::function<void(Answer)> done) {
  std::unique_lock lock(mutex_);
  if (stopped_) return done(Failure(Error("ERR the node is shutting down")));
  asked_.push_back({std::move(question), std::move(done)});
  lock.unlock();
  worker_.Notify();
}

void Mover::Round() {
  const uint64_t progress = engine_.progress();
  const Time next = Step();
  sender_.Tidy();
  const Time now = BootTime();
  if (next <= now) return;
  if (leadership_ != nullptr && !leadership_->uncommitted.empty() &&
      !awaits_progress_.exchange(true)) {
    ShardWorker& worker = engine_.worker(0);
    const auto wake = [this] {
      awaits_progress_ = false;
      worker_.Notify();
    };
    worker.loop().Post([&worker, wake, progress] { worker.AwaitProgress(wake, progress); });
  }
  worker_.Sleep(std::min<moves::Duration>(next - now, kIdle));
}

Time Mover::Step() {
  if (leadership_ != nullptr) NoteCommits();
  if (leadership_ != nullptr && leadership_->host.ended()) EndLeadership();
  if (leadership_ == nullptr && !BeginLeadership()) {
    const std::lock_guard lock(mutex_);
    received_.clear();
    for (const Asked& asked : std::exchange(asked_, {})) {
      asked.done(Failure(leading_ ? Error("TRYAGAIN The primary is changing") : ReadOnlyError()));
    }
    return leading_ ? BootTime() + kRetry : Time::max();
  }
  return leadership_->core ? Drive(*leadership_->core) : Time::max();
}

Time Mover::Drive(moves::Core& core) {
  std::unique_lock lock(mutex_);
  const auto received = std::exchange(received_, {});
  const std::vector<Asked> asked = std::exchange(asked_, {});
  lock.unlock();

  for (const auto& [sender, message] : received) core.Receive(sender.first, message, BootTime());
  for (const auto& [question, done] : asked) {
    Answer answer = question(core, BootTime());
    AfterCommit([done = done, answer = std::move(answer)](bool committed) {
      done(committed ? answer
                     : Failure(Error("TRYAGAIN The primary changed, and the outcome is unknown")));
    });
  }
  // Twice, so that the next piece of work does not hold up what waits for the last.
  AwaitWrites(core);
  const Time next = core.Advance(BootTime());
  AwaitWrites(core);
  BoundWaits(core.record());
  LogProgress(core.record().out);
  return leadership_->host.ended() ? BootTime() + kRetry : next;
}

bool Mover::BeginLeadership() {
  const uint64_t changes = role_changes_;
  if (!leading_) return false;
  leadership_ =
      std::make_unique<Leadership>(*this, [this, changes] { return role_changes_ == changes; });
  std::optional<Result<moves::Record>> record;
  leadership_->host.WithAllShards([&](Work& work) { record = StoredMoves(work); });
  if (!record || !record->ok()) {
    leadership_.reset();
    return false;
  }
  AfterCommit([this, start = **record](bool committed) {
    if (!committed) return;
    leadership_->logged = {start.out.id, start.out.under_way()};
    leadership_->core.emplace(leadership_->host, start, moves::Limits());
  });
  return true;
}

void Mover::EndLeadership() {
  for (const Leadership::Uncommitted& waiting : leadership_->uncommitted) waiting.then(false);
  leadership_.reset();
}

void Mover::AfterCommit(std::function<void(bool committed)> then) {
  leadership_->uncommitted.push_back({leadership_->host.hold(), std::move(then)});
  group_->Wake();
  group_->SyncSoon();
  worker_.Notify();
}

void Mover::AwaitWrites(moves::Core& core) {
  const uint64_t writes = core.writes();
  if (std::exchange(leadership_->writes_awaited, writes) == writes) return;
  AfterCommit([&core, writes](bool committed) {
    if (committed) core.Committed(writes);
  });
}

// What is lost stays in line, until EndLeadership tells it so.
void Mover::NoteCommits() {
  auto& waiting = leadership_->uncommitted;
  while (!leadership_->host.ended() && !waiting.empty() &&
         engine_.marks().FateOf(waiting.front().hold) == Fate::kCommitted) {
    const std::function<void(bool)> then = std::move(waiting.front().then);
    waiting.pop_front();
    then(true);
  }
}

void Mover::BoundWaits(const moves::Record& record) {
  const Time now = BootTime();
  const auto before = std::exchange(leadership_->waits_end_at, {});
  for (const auto& [source, import] : record.in) {
    if (!import.sealed) continue;
    const auto known = before.find({source, import.id});
    Time& end = leadership_->waits_end_at[{source, import.id}];
    end = known != before.end() ? known->second : now + kLongestWaitForSealedSlots;
    if (now < end) continue;
    end = Time::max();
    leadership_->host.WithAllShards(
        [this, &slots = import.slots](Work& work) { fence_.GiveUpWaiting(work, slots); });
  }
}

void Mover::LogProgress(const moves::Outgoing& out) {
  const std::pair state(out.id, out.under_way());
  if (std::exchange(leadership_->logged, state) == state || leadership_->host.ended()) return;
  const std::string move =
      fmt::format("Move {} of {} slots to group {}", out.id, out.slots.size(), IdText(out.target));
  if (out.under_way()) {
    spdlog::info("{} begins", move);
  } else if (out.failed()) {
    spdlog::warn("{} is {}: {}", move, NameOf(out.phase), out.reason);
  } else {
    spdlog::info("{} is over: {} keys, {} bytes", move, out.keys, out.bytes);
  }
}

}  // namespace holdfast
