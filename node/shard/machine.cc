#include "node/shard/machine.h"

#include <algorithm>
#include <future>
#include <latch>

#include "node/client/client.h"
#include "node/cluster/cluster.h"
#include "node/introspection/primary_changes.h"
#include "node/locks/lock_table.h"
#include "node/min_replicas.h"
#include "node/node.h"
#include "node/pubsub/broker.h"
#include "node/pubsub/relay.h"
#include "node/shard/shard.h"
#include "node/shard/shard_worker.h"
#include "node/shard/work.h"
#include "node/shared/sharing.h"
#include "node/shutdown.h"
#include "storage/keyspace/replay.h"

namespace holdfast {
namespace {

constexpr size_t kMaxQueuedBytes = size_t{8} << 20;
// Counted for each queued job, which bounds their number too.
constexpr size_t kJobBytes = 4096;
constexpr size_t kMaxReservedBytes = size_t{1} << 20;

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

}  // namespace

void CloseClients(Node& node, const std::function<bool(const Client&)>& which) {
  const auto closed = std::make_shared<std::latch>(node.shard_count());
  for (const int index : node.all_shards()) {
    ShardWorker& worker = node.worker(index);
    worker.loop().Post([&worker, &which, closed] {
      worker.ForEachClient([&](Client& client) {
        if (which(client)) client.Close();
      });
      closed->count_down();
    });
  }
  closed->wait();
}

Ticket Machine::ChangeRole(const std::function<void(Ticket&)>& change, Job* first) {
  const Ticket former = node_.scheduler().Change(
      [&](Ticket& ticket) {
        change(ticket);
        node_.SetRole(ticket.loading, ticket.leading);
      },
      first);
  node_.NoteProgress();
  return former;
}

void Machine::BeginLoading() {
  ChangeRole([](Ticket& ticket) { ticket.loading = true; },
             MakeJob(Job::Kind::kScatter, node_.all_shards(),
                     [](Work& work) { work.Keyspaces().front()->Clear(); }));
  (void)Drain();
  node_.trackers().InvalidateAll();
  const std::lock_guard lock(apply_mutex_);
  apply_error_ = Ok();
}

bool Machine::Passes(Status (*check)(Work&)) {
  const auto checked = std::make_shared<std::promise<Status>>();
  std::future<Status> outcome = checked->get_future();
  node_.scheduler().Submit(nullptr, Job::Kind::kBorrow, node_.all_shards(),
                           [checked, check](Work& work) { checked->set_value(check(work)); });
  if (Status status = outcome.get(); !status.ok()) Failed(std::move(status));
  return !failed_;
}

void Machine::EndLoading() {
  const auto notice = [](Work& work) {
    work.node().sharing().state().Notice(work, /*reloaded=*/true);
    return NoticeClusterRecord(work);
  };
  if (!Passes(notice)) return;
  // Clients that were blocked throughout may find their data in what was loaded.
  ChangeRole([](Ticket& ticket) { ticket.loading = false; },
             MakeJob(Job::Kind::kBorrow, node_.all_shards(), [](Work& work) {
               work.NoteReady();
               if (!work.ticket().paused) work.ServeBlocked();
             }));
}

Status Machine::Apply(std::string effects) {
  // A chunk of a snapshot comes from one shard, and the others need not read it.
  ShardSet shards;
  const auto note_shards = [&](const Effect& effect) {
    effect.OnEveryShard() ? shards.Add(node_.all_shards())
                          : shards.Add(node_.ShardOfSlot(effect.slot));
  };
  TRY(const ReplayOrder order, SurveyEffects(effects, note_shards));
  const bool all_at_once = order == ReplayOrder::kAllShardsAtOnce;
  if (all_at_once || shards.empty()) shards = node_.all_shards();
  const size_t bytes = effects.size() + kJobBytes;
  {
    std::unique_lock lock(apply_mutex_);
    applied_.wait(lock, [&] { return queued_bytes_ < kMaxQueuedBytes; });
    TRY(apply_error_);
    queued_bytes_ += bytes;
  }
  node_.scheduler().Submit(
      nullptr, all_at_once ? Job::Kind::kBorrow : Job::Kind::kScatter, shards,
      [this, all_at_once, effects = std::move(effects)](Work& work) {
        Replay(work, effects, all_at_once);
      },
      [this, bytes] {
        const std::lock_guard lock(apply_mutex_);
        queued_bytes_ -= bytes;
        applied_.notify_all();
      });
  return Ok();
}

void Machine::Replay(Work& work, std::string_view effects, bool all_at_once) {
  work.SetReplaying(true);
  Status status = ReplayEffects(effects, work.Keyspaces(), [&](uint16_t slot) {
    const int shard = node_.ShardOfSlot(slot);
    return work.held().Has(shard) ? &node_.shard(shard).keyspace() : nullptr;
  });
  work.SetReplaying(false);
  expiry_hold_.Refresh(work);
  if (all_at_once && !work.ticket().loading) {
    node_.sharing().state().Notice(work);
    Status fit = NoticeClusterRecord(work);
    if (fit.ok() && caught_up_) fit = CheckClusterMode(work);
    if (!fit.ok()) Failed(std::move(fit));
  }
  if (!work.ticket().loading) work.ServeBlocked();
  if (status.ok()) return;
  const std::lock_guard lock(apply_mutex_);
  if (apply_error_.ok()) apply_error_ = std::move(status);
}

Status Machine::Drain() {
  std::unique_lock lock(apply_mutex_);
  applied_.wait(lock, [&] { return queued_bytes_ == 0; });
  return apply_error_;
}

Job* Machine::SnapshotJob(std::shared_ptr<SnapshotSink> sink) {
  if (sink == nullptr) return nullptr;
  auto shared = std::make_shared<SharedSink>(std::move(sink), node_.shard_count());
  return MakeJob(Job::Kind::kScatter, node_.all_shards(), [this, shared](Work& work) {
    node_.shard(*work.held().begin()).BeginSnapshot(shared);
  });
}

void Machine::BeginSnapshot(std::shared_ptr<SnapshotSink> sink) {
  node_.scheduler().Submit(nullptr, *SnapshotJob(std::move(sink)));
}

void Machine::BeginLeading(bool logging) {
  if (!Passes(CheckClusterMode)) return;
  const auto lead = [&](Ticket& ticket) {
    // Keys may still be marked with an epoch of an earlier term, which nobody will report. Its
    // clients are gone, and what it wrote has either committed or been undone.
    node_.marks().Commit(ticket.epoch - 1);
    ticket.leading = true;
    ticket.logging = logging;
  };
  // Another primary may have deleted a missing key meanwhile, which leaves nothing in the log.
  ChangeRole(lead, MakeJob(Job::Kind::kScatter, node_.all_shards(), [](Work& work) {
               VoidFillLeases(work, [](const Key&) { return true; });
               work.node().shard(*work.held().begin()).locks().Restart();
             }));
  if (node_.cluster() != nullptr) node_.cluster()->SetLeading(true);
}

Cut Machine::CutEpoch(bool logging, std::shared_ptr<SnapshotSink> sink) {
  const auto advance = [&](Ticket& ticket) {
    ++ticket.epoch;
    ticket.logging = logging;
  };
  return Collect(node_.scheduler().Change(advance, SnapshotJob(std::move(sink))).epoch);
}

Cut Machine::Collect(uint64_t epoch) {
  node_.scheduler().AwaitEpoch(epoch);
  std::vector<EffectBuffer> buffers;
  size_t uncounted = 0;
  for (const int shard : node_.all_shards()) {
    EffectBuffer& buffer = node_.shard(shard).effects(epoch);
    const size_t size = buffers.emplace_back(std::exchange(buffer, {})).bytes.size();
    uncounted += size - CommitMarks::InWholeSteps(size);
    // The next epoch in this buffer is likely to be of the same size.
    buffer.bytes.reserve(std::min(size + size / 4, kMaxReservedBytes));
  }
  node_.marks().AddUncommitted(static_cast<int64_t>(uncounted));
  Cut cut{epoch, JoinEffects(buffers)};
  if (!cut.effects.empty()) {
    const std::lock_guard lock(cuts_mutex_);
    uncommitted_cuts_.emplace_back(epoch, cut.effects.size());
  }
  return cut;
}

void Machine::SetPause(unsigned who, bool paused) {
  ChangeRole([&](Ticket& ticket) {
    pauses_ = paused ? pauses_ | who : pauses_ & ~who;
    ticket.paused = pauses_ != 0;
  });
}

bool Machine::EndLeading() {
  // Nobody may read until it is known whether memory holds writes that the group will never have.
  // Connections wait, and learn nothing of the new role, until they are closed: client libraries
  // retry a command after a close, but fail it on LOADING or READONLY.
  Pause(true);
  const Ticket former = node_.scheduler().Change([](Ticket& ticket) {
    ++ticket.epoch;
    ticket.leading = false;
    ticket.loading = true;
  });
  const auto on_data_port = [this](const Client& client) {
    // A reply that still waits for a commit must never be sent.
    const bool spared = client.id == spared_client_ && node_.marks().Allow(client.hold);
    return !client.is_sentinel && !spared;
  };
  CloseClients(node_, on_data_port);
  // Work that was still running may have published, under its hold, to clients that came meanwhile.
  if (!Collect(former.epoch).effects.empty()) CloseClients(node_, on_data_port);
  node_.relay().Clear();
  commits_.EndTerm();
  if (node_.cluster() != nullptr) node_.cluster()->SetLeading(false);

  size_t lost = 0;
  {
    const std::lock_guard lock(cuts_mutex_);
    for (const auto& [epoch, bytes] : std::exchange(uncommitted_cuts_, {})) lost += bytes;
  }
  node_.marks().AddUncommitted(-static_cast<int64_t>(lost));
  ChangeRole([&](Ticket& ticket) { ticket.loading = former.loading || lost != 0; });
  Pause(false);
  return lost != 0;
}

void Machine::Released(uint64_t epoch) {
  node_.marks().Release(epoch);
  node_.NoteProgress();
}

void Machine::Committed(uint64_t epoch) {
  size_t bytes = 0;
  {
    const std::lock_guard lock(cuts_mutex_);
    for (; !uncommitted_cuts_.empty() && uncommitted_cuts_.front().first <= epoch;
         uncommitted_cuts_.pop_front()) {
      bytes += uncommitted_cuts_.front().second;
    }
  }
  node_.marks().AddUncommitted(-static_cast<int64_t>(bytes));
  node_.marks().Commit(epoch);
  node_.NoteProgress();
}

void Machine::HoldWrites(bool held) {
  node_.pause().HoldWrites(held);
  AnnouncePause(node_);
}

void Machine::RefuseWrites(Status why) {
  const bool refusing = !why.ok();
  // Work with an earlier ticket may still ask for the reason, so that is never taken away.
  if (refusing) node_.SetRefusal(std::move(why));
  node_.scheduler().Change([&](Ticket& ticket) { ticket.refusing = refusing; });
}

void Machine::StatusChanged(const GroupStatus& status) {
  node_.primary_changes().Note(status);
  voters_ = VotersIn(status);
  node_.sharing().StatusChanged(status);
  node_.SetMisplaced(!status.misplaced.empty());
  const bool link_up = status.role != Role::kPrimary && status.link_up;
  if (!caught_up_.exchange(link_up) && link_up) {
    node_.scheduler().Submit(nullptr, Job::Kind::kBorrow, node_.all_shards(), [this](Work& work) {
      if (work.ticket().loading) return;
      if (Status unfit = CheckClusterMode(work); !unfit.ok()) Failed(std::move(unfit));
    });
  }
  node_.SetLinkUp(link_up);
  node_.relay().SetWanted(status.role == Role::kPrimary && status.members.size() > 1);
  if (node_.cluster() != nullptr) node_.cluster()->StatusChanged(status);
  const auto other_member = [](const MemberStatus& member) {
    return !member.self && !member.read_replica;
  };
  if (when_grouped_ && !status.source && std::ranges::any_of(status.members, other_member)) {
    std::call_once(grouped_, when_grouped_);
  }
  for (const SentinelEvent& event : sentinel_events_.Update(status, node_.settings()->group_name)) {
    node_.sentinel_broker().Publish(Space::kChannels, event.channel, event.message, {});
  }
}

void Machine::Deliver(std::string message) { node_.relay().Receive(message); }

void Machine::Failed(Status why) {
  failed_ = true;
  node_.shutdown().Fail(std::move(why));
}

}  // namespace holdfast
