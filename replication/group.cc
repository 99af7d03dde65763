#include "replication/group.h"

#include "replication/address.h"
#include "replication/applier.h"
#include "replication/copy_waits.h"
#include "replication/disk_watch.h"
#include "replication/driver.h"
#include "replication/primary.h"
#include "replication/snapshotter.h"
#include "replication/stored_form.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

class ReplicaGroup final : public Group {
 public:
  ReplicaGroup(GroupOptions options, std::unique_ptr<Disk> disk, std::unique_ptr<Store> store,
               consensus::StoredState stored, StateMachine& machine)
      : options_(std::move(options)),
        machine_(machine),
        disk_(std::move(disk)),
        store_(std::move(store)),
        driver_(*store_, std::move(stored), {.seed = RandomId()}, false),
        snapshotter_(*store_, driver_),
        primary_(driver_, snapshotter_, machine, options_.logging),
        applier_(*store_, driver_, snapshotter_, primary_, machine),
        disk_watch_(*store_, driver_, snapshotter_, primary_, options_.snapshot_floor_bytes) {}
  ~ReplicaGroup() override { Stop(); }

  void Start() override {
    started_ = true;
    driver_.SetSyncAtOnce(options_.sync_at_once);
    driver_.Start({.changed = [this](const LogView& view,
                                     const consensus::Core& core) { primary_.Observe(view, core); },
                   .send = [](const consensus::Message&) {},
                   .send_snapshot = [](consensus::SnapshotOrder) {},
                   .needs_flush = [this] { primary_.Notify(); }});
    snapshotter_.Start({.offered =
                            [this] {
                              primary_.Notify();
                              driver_.Poke();
                            },
                        .oldest_needed = [] { return std::nullopt; }});
    primary_.Start();
    applier_.Start([this] { return disk_watch_.Start(); },
                   [this] { machine_.StatusChanged(status()); });
    ticker_.Start("tick", 10ms, [this] {
      const LogView view = driver_.view();
      waits_.Check({primary_.active(), view.synced}, BootTime());
    });
  }
  void Stop() override {
    if (!std::exchange(started_, false)) return;
    applier_.WindDown();
    primary_.Drain(5s);
    driver_.Interrupt();
    applier_.Stop();
    disk_watch_.Stop();
    snapshotter_.Stop();
    primary_.Stop();
    ticker_.Stop();
    driver_.Stop();
    waits_.Check({}, BootTime());
  }
  void Wake() override { primary_.Wake(); }
  bool HoldsLease() const override { return primary_.HoldsLease(); }
  GroupStatus status() const override {
    GroupStatus status;
    const SnapshotInfo snapshot = store_->contents().snapshot;
    const LogView view = driver_.Inspect([&](const LogView& now, const consensus::Core& core) {
      status.log_bytes = LogBytesAfter(core.log(), now.snapshot);
      return now;
    });
    const Applier::Progress progress = applier_.progress();
    const Snapshotter::Stats stats = snapshotter_.stats();
    status.role = primary_.active() ? Role::kPrimary : Role::kCandidate;
    status.group_id = IdText(view.group_id);
    status.node_id = IdText(view.node_id);
    status.term = view.term;
    status.last_index = view.last;
    status.commit_index = view.commit;
    status.applied_index = primary_.active() ? view.commit : progress.applied;
    status.logging = primary_.wants_logging();
    status.disk_ok = !view.failed && !disk_watch_.short_of_space();
    status.snapshot_bytes = snapshot.stored_bytes;
    status.snapshots_taken = stats.taken;
    status.last_snapshot_unix_s = snapshot.unix_s;
    status.snapshot_running = stats.running;
    status.last_snapshot_ok = stats.last_ok;
    status.loaded_bytes = progress.loaded_bytes;
    status.bytes_to_load = progress.bytes_to_load;
    return status;
  }
  void TakeSnapshot(Done done) override { snapshotter_.Request(std::move(done)); }
  void SetLogging(bool logging, Done done) override {
    primary_.SetLogging(logging, std::move(done));
  }
  void SetSyncAtOnce(bool sync_at_once) override { driver_.SetSyncAtOnce(sync_at_once); }
  void Broadcast(std::string) override {}
  void SyncSoon() override {
    primary_.AfterNextCut([this](auto) { driver_.SyncSoon(); });
  }
  void SetPriority(int priority) override { driver_.SetPriority(priority); }
  void SetPasswords(GroupPasswords) override {}
  uint64_t AwaitCopies(CopiesWanted wanted, std::function<void(Copies)> done) override {
    const uint64_t ticket = waits_.Add(wanted, BootTime(), std::move(done));
    primary_.AfterNextCut([this, ticket](std::optional<consensus::Index> index) {
      driver_.SyncSoon();
      waits_.Place(ticket, index);
    });
    return ticket;
  }
  void EndWait(uint64_t ticket) override { waits_.Expire(ticket); }
  void Failover(std::optional<Address>, Done done) override { done(NoPeers()); }
  void AddMember(Address, Done done) override { done(NoPeers()); }
  void RemoveMember(std::string, Done done) override { done(NoPeers()); }
  void Follow(std::optional<Address>, Done done) override { done(NoPeers()); }
  void Recover(Done done) override { done(NoPeers()); }
  void OpenPeerPort(std::function<void(Result<uint16_t>)> done) override { done(NoPeers()); }
  static Status NoPeers() { return Error("ERR this build has no peer transport"); }

 private:
  const GroupOptions options_;
  StateMachine& machine_;
  const std::unique_ptr<Disk> disk_;
  const std::unique_ptr<Store> store_;
  Driver driver_;
  Snapshotter snapshotter_;
  Primary primary_;
  Applier applier_;
  DiskWatch disk_watch_;
  CopyWaits waits_;
  bool started_ = false;
  Worker ticker_;
};

}  // namespace

Result<std::unique_ptr<Group>> Group::Open(GroupOptions options, StateMachine& machine) {
  if (!options.peers.empty() || options.replica_of) return ReplicaGroup::NoPeers();
  auto disk = std::make_unique<Disk>();
  TRY(auto store,
      Store::Open(options.disk != nullptr ? *options.disk : *disk, options.dir, RandomId()));
  const Store::Contents contents = store->contents();
  if (contents.identity.group_id == 0) {
    TRY(store->OpenForWriting());
    TRY(store->Write(Founding(contents, RandomId(), {{{contents.identity.node_id, "", true}}})));
    TRY(store->Sync());
  }
  TRY(auto stored, LoadStoredState(*store));
  return std::make_unique<ReplicaGroup>(std::move(options), std::move(disk), std::move(store),
                                        std::move(stored), machine);
}

}  // namespace holdfast
