#include "node/features/sharing/sharing.h"

#include <algorithm>
#include <thread>

#include "base/address.h"
#include "base/clock.h"
#include "node/command/call.h"
#include "node/command/client.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/command/request.h"
#include "node/config/live_settings.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "node/features/acl/acl.h"
#include "node/features/acl/login.h"
#include "node/features/cluster/cluster.h"
#include "node/features/group_handle.h"
#include "node/features/scripting/script_engine.h"
#include "node/features/scripting/scripting.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

// Long enough for an election.
constexpr auto kPatience = 3s;
constexpr auto kPeriod = 1s;
// A member notices sooner than this that it is cut off.
constexpr int64_t kNoticeWithinMs = 3000;

enum class Reach : uint8_t {
  kNode,       // A read replica.
  kFollowers,  // A single node, or a member whose primary is of a release that shares nothing.
  kGroup,
};

bool IsOtherMember(const MemberStatus& member) { return !member.self && !member.read_replica; }

bool HasOldPrimary(const GroupStatus& status) {
  return std::ranges::any_of(status.members, [&](const MemberStatus& member) {
    return IsOtherMember(member) && member.reachable && member.address == status.primary &&
           !IsPastFirstRelease(member.revision);
  });
}

bool BelongsToGroup(const GroupStatus& status, const Settings& settings) {
  return !status.source && (settings.cluster_enabled || !settings.peers.empty() ||
                            std::ranges::any_of(status.members, IsOtherMember));
}

Reach ReachOf(const GroupStatus& status, const Settings& settings) {
  if (status.source) return Reach::kNode;
  return BelongsToGroup(status, settings) && !HasOldPrimary(status) ? Reach::kGroup
                                                                    : Reach::kFollowers;
}

// Whether there is a primary that logs shared state, and anyone to log it for.
bool CanShare(const GroupStatus& status, const Settings& settings) {
  if (!IsInTouch(status) || !status.primary) return false;
  return ReachOf(status, settings) == Reach::kGroup ||
         (status.role == Role::kPrimary && status.members.size() > 1);
}

Status NoMajority() {
  return Error(
      "MASTERDOWN This change is for the whole group, and this node is not in touch with a "
      "majority of it. Nothing was changed.");
}

SharedItems Stamped(const SharedValues& values, const SharedRecord& record) {
  const int64_t now_ms = UnixMs();
  return ItemsOf(values, record.NextVersion(now_ms, static_cast<uint16_t>(RandomId())), now_ms);
}

bool AllStand(const SharedItems& items, const SharedRecord& record) {
  return std::ranges::all_of(items, [&](const auto& named) {
    return record.Find(named.first).version == named.second.version;
  });
}

}  // namespace

std::span<const Command> SharedScriptCommands();
std::span<const Command> SharedUserCommands();

Sharing::Sharing(Dispatcher& dispatcher, GroupHandle& group, Acl& acl, Scripting& scripting,
                 Cluster& cluster)
    : engine_(dispatcher.engine()),
      group_(group),
      acl_(acl),
      scripting_(scripting),
      state_(engine_, dispatcher.commands(), group, acl, scripting, [this] { upkeep_.Notify(); }),
      log_(engine_, group, state_) {
  if (cluster.enabled()) exchange_ = std::make_unique<GroupExchange>(cluster, state_, log_);
  engine_.Observe(*this);
  acl.DoubtLogins([this, &availability = dispatcher.availability()](int64_t since_ms) {
    return availability.stale() && since_ms >= last_contact_ms_ && IsMember();
  });
  dispatcher.commands().Bind(SharedScriptCommands(), *this);
  dispatcher.commands().Bind(SharedUserCommands(), *this);
}

Status Sharing::Loaded(Work& work) {
  state_.Notice(work, /*reloaded=*/true);
  return Ok();
}

Status Sharing::Replayed(Work& work, bool whole) {
  if (whole && !work.ticket().loading) state_.Notice(work);
  return Ok();
}

void Sharing::Start() {
  commands_.Start("shared changes", kPeriod, [this] { RunTasks(); });
  upkeep_.Start("shared upkeep", kPeriod, [this] { Upkeep(); });
}

void Sharing::AskToStop() {
  commands_.AskToStop();
  upkeep_.AskToStop();
  log_.Stop();
}

void Sharing::Stop() {
  commands_.Stop();
  upkeep_.Stop();
  if (!engine_.loading()) static_cast<void>(state_.Save());
  // Clients' commands still run.
  const std::lock_guard lock(mutex_);
  tasks_.clear();
}

bool Sharing::IsMember() const {
  return BelongsToGroup(group_->status(), *engine_.settings().Get());
}

void Sharing::StatusChanged(const GroupStatus& status) {
  if (in_touch_.exchange(IsInTouch(status)) && !IsInTouch(status)) {
    last_contact_ms_ = UnixMs() - kNoticeWithinMs;
  }
  upkeep_.Notify();
}

Status Sharing::Change(Call& call, Plan plan, Answer answer) {
  const bool in_group = ReachOf(group_->status(), call.settings()) == Reach::kGroup;
  const auto change_here = [&]() -> Result<SharedValues> {
    TRY(SharedValues values, plan({call.ArgsFrom(0), acl_.users(), in_group}));
    state_.Override(values, &call.client());
    commands_.Notify();
    TRY(answer(call.reply()));
    return values;
  };
  if (!in_group) return change_here().status();
  if (!call.CanWait()) return ChangeInTransaction(call, change_here);

  Post([this, request = std::make_shared<Request>(call.command(), call.ArgsFrom(0)),
        client = call.client().shared_from_this(), login = LoginOf(call.client()),
        plan = std::move(plan), answer = std::move(answer),
        resume = call.Suspend()](Deadline deadline) {
    state_.Spare(client.get());
    const Status stored = StoreChange(deadline, [&]() -> Result<SharedValues> {
      // This node may have been behind the group when it let the command in.
      TRY(acl_.Recheck(login, request->command(), request->args()));
      return plan({request->args(), acl_.users(), true});
    });
    state_.Spare(nullptr);
    resume([stored, answer](Reply& reply) { return stored.ok() ? answer(reply) : stored; });
  });
  return Ok();
}

// The commands that follow must see the change, so the node makes it first, and holds EXEC's reply
// until the group has it too. Another member's change to the same item may come first and undo it.
Status Sharing::ChangeInTransaction(Call& call,
                                    const std::function<Result<SharedValues>()>& change) {
  if (!IsInTouch(group_->status())) return NoMajority();
  const auto overruled = [](const Precedence& now) { return now.overruled(); };
  const uint64_t before = state_.With(overruled);
  TRY(const SharedValues values, change());
  Post([=, this, release = call.client().WithholdReplies()](Deadline deadline) {
    release(ShareOverrides(deadline).ok() && ShareScripts(deadline).ok() && ClusterHas(values) &&
            state_.With(overruled) == before);
  });
  return Ok();
}

// An earlier task may have stored these values, so it goes by the record, and asks every group.
bool Sharing::ClusterHas(const SharedValues& values) {
  if (exchange_ == nullptr || values.empty()) return true;
  SharedItems items;
  state_.With([&](const Precedence& now) {
    for (const auto& [name, value] : values) {
      const auto stored = now.record().items.find(name);
      if (stored != now.record().items.end()) items.insert(*stored);
    }
  });
  return exchange_->Spread(items).ok() && AllStand(items, state_.record());
}

Status Sharing::LoadScript(Call& call, std::string_view source) {
  ScriptEngine::Use engine(call, scripting_);
  TRY(const ScriptCache::Cached* cached, engine.cache().Add(source, /*pin=*/true));
  const std::string& sha = cached->script.name;
  const GroupStatus status = group_->status();
  if (status.source || !state_.scripts().Loaded(sha, source) || !call.CanWait() ||
      !CanShare(status, call.settings())) {
    if (!call.CanWait()) commands_.Notify();
    return call.ReplyBulk(sha);
  }
  Post([this, sha, resume = call.Suspend()](Deadline) {
    static_cast<void>(ShareScripts(BootTime()));
    resume([sha](Reply& reply) { return reply.Bulk(sha), Ok(); });
  });
  return Ok();
}

Status Sharing::FlushScripts(Call& call) {
  const GroupStatus status = group_->status();
  if (ReachOf(status, call.settings()) == Reach::kGroup && !IsInTouch(status)) return NoMajority();
  scripting_.FlushCaches();
  if (status.source) return call.ReplyOk();
  const bool shared = CanShare(status, call.settings());
  state_.scripts().Flushed(shared);
  if (!shared) return call.ReplyOk();
  if (!call.CanWait()) {
    return ChangeInTransaction(call, [&]() -> Result<SharedValues> {
      TRY(call.ReplyOk());
      return SharedValues();
    });
  }
  Post([this, resume = call.Suspend()](Deadline deadline) {
    resume([flushed = ShareScripts(deadline)](Reply& reply) {
      if (flushed.ok()) reply.Simple("OK");
      return flushed;
    });
  });
  return Ok();
}

void Sharing::Post(Task task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.emplace_back(std::move(task), BootTime() + kPatience);
  }
  commands_.Notify();
}

void Sharing::RunTasks() {
  std::unique_lock lock(mutex_);
  const auto tasks = std::exchange(tasks_, {});
  lock.unlock();
  for (const auto& [task, deadline] : tasks) task(deadline);
  if (!CanShare(group_->status(), *engine_.settings().Get())) return;
  static_cast<void>(ShareOverrides(BootTime()));
  static_cast<void>(ShareScripts(BootTime()));
}

Status Sharing::Persist(Deadline deadline, const std::function<Result<bool>()>& attempt) {
  Status failure;
  do {
    if (!CanShare(group_->status(), *engine_.settings().Get()) || state_.has_leftovers()) {
      std::this_thread::sleep_for(10ms);
      continue;
    }
    const Result<bool> done = attempt();
    if (done.ok() && *done) return Ok();
    if (done.ok()) {
      failure = failure.ok() ? Error("TRYAGAIN Other changes kept coming between") : failure;
      continue;
    }
    // Whatever may have taken effect must not be reported as something that did not.
    if (failure.code() != ErrorCode::kUnconfirmed) failure = done.status();
    std::this_thread::sleep_for(20ms);
  } while (BootTime() < deadline && !commands_.stopping());
  if (failure.ok() && engine_.loading()) return LoadingError();
  return failure.ok() || failure.code() == ErrorCode::kNoPrimary ? NoMajority() : failure;
}

Status Sharing::StoreChange(Deadline deadline, const std::function<Result<SharedValues>()>& plan) {
  SharedItems items;
  Status outcome;
  TRY(Persist(deadline, [&]() -> Result<bool> {
    const SharedRecord before = state_.record();
    // An attempt that got no answer may have been stored all the same.
    if (items.empty() || !AllStand(items, before)) {
      const Result<SharedValues> values = plan();
      outcome = values.status();
      if (!values.ok() || values->empty()) return true;
      items = Stamped(*values, before);
      TRY(const bool stored, log_.Store(items, before.serial));
      if (!stored) return false;
    }
    if (exchange_ == nullptr) return true;
    outcome = exchange_->Spread(items);
    // Another group may have changed the same item meanwhile, without knowing of this change.
    return !outcome.ok() || AllStand(items, state_.record());
  }));
  return outcome;
}

Status Sharing::ShareOverrides(Deadline deadline) {
  if (!state_.With([](const Precedence& now) { return now.has_unshared(); })) return Ok();
  return Persist(deadline, [&]() -> Result<bool> {
    SharedItems items;
    const uint64_t serial = state_.With([&](Precedence& now) {
      items = Stamped(now.Unshared(), now.record());
      if (!items.empty()) now.Offered(items.begin()->second.version);
      return now.record().serial;
    });
    return items.empty() ? true : log_.Store(items, serial);
  });
}

Status Sharing::ShareScripts(Deadline deadline) {
  const ScriptChanges changes = state_.scripts().unshared();
  if (changes.empty()) return Ok();
  return Persist(deadline, [&]() -> Result<bool> {
    TRY(log_.Store(changes));
    state_.scripts().Shared(changes);
    return true;
  });
}

void Sharing::Upkeep() {
  const GroupStatus status = group_->status();
  if (status.source) state_.ForgetLeftovers();
  // Until it has joined a group a node is new, and a change to its files is no edit.
  if (!status.group_id.empty()) {
    const Status saved = state_.Save();
    if (!std::exchange(save_failed_, !saved.ok()) && !saved.ok()) LogWarning(saved.message());
  }
  if (!IsInTouch(status)) {
    if (exchange_ != nullptr) exchange_->Compare(false);
    return;
  }
  if (!state_.With([](const Precedence& now) { return now.settled(); })) return SettleAfterReplay();
  if (state_.has_leftovers()) {
    static_cast<void>(
        engine_.commits().Run([this](Work& work) { return state_.DropLeftovers(work); }));
  }
  if (CanShare(status, *engine_.settings().Get())) commands_.Notify();
  if (ReachOf(status, *engine_.settings().Get()) != Reach::kGroup) return;
  if (exchange_ != nullptr) exchange_->Compare(status.role == Role::kPrimary);
  MakePeerKey(status);
  ShareAgreedEdits(status);
}

// A node counts as caught up while the entries that it missed are still in the shards' inboxes.
void Sharing::SettleAfterReplay() {
  engine_.scheduler().Submit(nullptr, Job::Kind::kScatter, ShardSet(0), [this](Work& work) {
    if (!work.ticket().loading) state_.Settle();
  });
}

// Once a rolling restart has changed a value everywhere, a member that joins later must not get the
// one before. The version stays, so other groups are left to their own files.
void Sharing::ShareAgreedEdits(const GroupStatus& status) {
  const auto [edits, serial] = state_.With(
      [](const Precedence& now) { return std::pair(now.DisputedEdits(), now.record().serial); });
  if (edits.empty()) return;
  const SharedItems agreed = log_.AgreedEdits(status, edits);
  if (!agreed.empty()) static_cast<void>(log_.Store(agreed, serial));
}

// The key ends the trust in `requirepass` alone, which is all that an earlier release knows.
void Sharing::MakePeerKey(const GroupStatus& status) {
  const std::shared_ptr<const Settings> settings = engine_.settings().Get();
  const auto knows_keys = [](const MemberStatus& member) {
    return !IsOtherMember(member) || IsPastFirstRelease(member.revision);
  };
  if (status.role != Role::kPrimary || !settings->peer_secret.empty() ||
      !settings->peer_secret_file.empty() || !std::ranges::all_of(status.members, knows_keys) ||
      (exchange_ != nullptr && !exchange_->all_take_part())) {
    return;
  }
  if (state_.With([](const Precedence& now) { return now.record().Find(kPeerKeyItem).value; }))
    return;
  const SharedRecord record = state_.record();
  if (record.items.contains(kPeerKeyItem)) return;
  const SharedValues key{{std::string(kPeerKeyItem), RandomSecret()}};
  static_cast<void>(log_.Store(Stamped(key, record), record.serial));
}

}  // namespace holdfast
