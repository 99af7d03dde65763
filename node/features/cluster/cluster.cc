#include "node/features/cluster/cluster.h"

#include <fmt/core.h>

#include "base/address.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/config/live_settings.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/work.h"
#include "node/features/cluster/fanout/fanout.h"
#include "node/features/cluster/membership/enrolment.h"
#include "node/features/cluster/membership/forming.h"
#include "node/features/cluster/membership/map_upkeep.h"
#include "node/features/cluster/moves/mover.h"
#include "node/features/cluster/record/own_group.h"
#include "node/features/cluster/redirects/redirects.h"
#include "node/features/scripting/scripting.h"

namespace holdfast {

std::span<const Command> EnrolmentCommands();
std::span<const Command> MoveCommands();
std::span<const Command> SlotCommands();
std::span<const Command> TopologyCommands();

namespace {

Status CheckOnlyDatabaseZero(Work& work) {
  for (const Keyspace* keyspace : work.Keyspaces()) {
    for (const int db : keyspace->databases_in_use()) {
      if (db <= 0 || keyspace->DatabaseIfAny(db)->table.size() == 0) continue;
      return Error(
          fmt::format("database {} has keys, and a cluster has only database 0: start with "
                      "cluster-enabled no, and move or delete them",
                      db));
    }
  }
  return Ok();
}

}  // namespace

struct Cluster::Parts {
  Parts(Engine& engine, GroupHandle& group, PubSub& pubsub, Scripting& scripting)
      : state(engine),
        bus(engine, group, state),
        enrolment(engine, group, state, bus),
        forming(engine.settings(), group, state, enrolment),
        upkeep(engine, state, bus, forming),
        fanout(engine, group, state, bus, pubsub),
        mover(engine, group, state, bus, scripting),
        redirects(engine, state, mover.fence()) {}

  ClusterState state;
  Bus bus;
  Enrolment enrolment;
  Forming forming;
  MapUpkeep upkeep;
  Fanout fanout;
  Mover mover;
  Redirects redirects;
};

Cluster::Cluster(Dispatcher& dispatcher, GroupHandle& group, PubSub& pubsub, Scripting& scripting)
    : engine_(dispatcher.engine()), group_(group), scripting_(scripting) {
  for (const auto rows :
       {EnrolmentCommands(), MoveCommands(), SlotCommands(), TopologyCommands()}) {
    dispatcher.commands().Bind(rows, *this);
  }
  engine_.Observe(*this);
  if (!engine_.settings().Get()->cluster_enabled) return;
  parts_ = std::make_unique<Parts>(engine_, group, pubsub, scripting);
  dispatcher.set_slot_filter(parts_->redirects);
  for (const int shard : engine_.all_shards()) {
    engine_.shard(shard).keyspace().CountSlots(engine_.shard_count());
  }
}

Cluster::~Cluster() = default;

ClusterState& Cluster::state() { return parts_->state; }
Bus& Cluster::bus() { return parts_->bus; }
Enrolment& Cluster::enrolment() { return parts_->enrolment; }
Mover& Cluster::mover() { return parts_->mover; }
SlotLoad& Cluster::load() { return parts_->redirects.load(); }

Status Cluster::Configure(GroupOptions& options) {
  if (!enabled()) return Ok();
  options.answer_call = [this](std::string_view request) { return bus().Answer(request); };
  return ConfigureOwnGroup(*engine_.settings().Get(), options);
}

void Cluster::Start() {
  if (!enabled()) return;
  parts_->enrolment.Start();
  parts_->upkeep.Start();
}

void Cluster::Stop() {
  if (!enabled()) return;
  parts_->mover.Stop();
  // This breaks the calls that the threads below may be waiting for.
  group_->Stop();
  parts_->enrolment.Stop();
  parts_->upkeep.Stop();
}

Status Cluster::Loaded(Work& work) { return NoticeRecord(work); }

Status Cluster::WillLead(Work& work) { return CheckMode(work); }

Status Cluster::Replayed(Work& work, bool whole) {
  if (!whole || work.ticket().loading) return Ok();
  TRY(NoticeRecord(work));
  return caught_up_ ? CheckMode(work) : Ok();
}

void Cluster::LeadingChanged(bool leading) {
  if (!enabled()) return;
  if (!leading) state().EndTerm();
  mover().LeadingChanged(leading);
}

void Cluster::StatusChanged(const GroupStatus& status) {
  const bool link_up = status.role != Role::kPrimary && status.link_up;
  if (!caught_up_.exchange(link_up) && link_up) {
    engine_.scheduler().Submit(nullptr, Job::Kind::kBorrow, engine_.all_shards(),
                               [this](Work& work) {
                                 if (work.ticket().loading) return;
                                 if (const Status fit = CheckMode(work); !fit.ok())
                                   engine_.Fail(fit);
                               });
  }
  if (enabled()) state().StatusChanged(status);
}

Status Cluster::NoticeRecord(Work& work) {
  TRY(ClusterRecord stored, StoredClusterRecord(work));
  if (!enabled()) return Ok();
  scripting_.ShareLibraries(work);
  state().Reload(work, std::move(stored));
  return Ok();
}

Status Cluster::CheckMode(Work& work) const {
  if (enabled()) return CheckOnlyDatabaseZero(work);
  TRY(const ClusterRecord stored, StoredClusterRecord(work));
  if (stored.cluster == 0) return Ok();
  return Error(
      fmt::format("this node's group is in the cluster {}, so it needs cluster-enabled yes; for "
                  "a standalone node, use another --dir",
                  IdText(stored.cluster)));
}

}  // namespace holdfast
