#include "tests/replication/consensus/random_history.h"

#include <algorithm>
#include <array>

namespace holdfast::consensus {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFaultsFor = 20s;
constexpr Duration kRecoverWithin = 10s;
constexpr std::array<Duration, 6> kTimeouts{200ms, 200ms, 400ms, 400ms, 700ms, 1500ms};

// Limits small enough that a few entries reach them.
Options TightOptions(uint64_t seed) {
  Options options;
  options.max_append_entries = 1 + seed % 4;
  options.max_append_bytes = 2 + seed % 11;
  options.max_inflight_entries = 4 + seed % 29;
  options.max_inflight_bytes = 8 + seed % 61;
  return options;
}

size_t CountFounders(uint64_t seed) {
  constexpr std::array<size_t, 7> kSizes{3, 3, 3, 5, 1, 2, 4};
  return kSizes.at(seed % kSizes.size());
}

class Nemesis {
 public:
  Nemesis(uint64_t seed, PlantedBug bug)
      : world_(seed, CountFounders(seed), std::max<size_t>(CountFounders(seed) + 1, 4),
               TightOptions(seed), bug),
        damages_(seed % 2 == 1 && CountFounders(seed) >= 3),
        ranks_count_(seed % 3 != 0),
        mixes_releases_(seed % 11 < 3),
        mixes_timeouts_(seed % 13 < 9) {
    for (NodeId id = 1; id <= world_.size(); ++id) {
      world_.node(id).clock_rate = world_.Chance(50) ? 0.95 : 1.05;
      ChangeRelease(id);
      if (seed % 5 != 0) continue;
      world_.node(id).options.priority = static_cast<uint32_t>(world_.Below(3));
      world_.node(id).core->SetPriority(world_.node(id).options.priority);
    }
  }

  History Run() {
    const int fault_percent = 3 + static_cast<int>(world_.Below(20));
    bool quiet = false;
    ChangeWeather();
    while (world_.now() < kFaultsFor && world_.check().violation().empty()) {
      // Stopping at each new term lets faults strike in the middle of elections.
      const Term term = HighestSyncedTerm();
      const bool electing =
          world_.RunUntil([&] { return HighestSyncedTerm() > term; }, world_.UpTo(80ms));
      if (electing) world_.Run(world_.UpTo(world_.weather().max_sync + world_.weather().max_delay));
      if (world_.Chance(electing ? 50 : fault_percent)) InjectFault();
      Repair();
      // Only while the log stands still can a node that is cut off from its leader win a vote.
      if (world_.Chance(2)) quiet = !quiet;
      if (!quiet) Work();
    }
    const bool recovered = Recover();
    history_.violation = world_.check().violation();
    if (history_.violation.empty() && !recovered) history_.violation = "the group did not recover";
    history_.elections = world_.check().elections();
    history_.entries = world_.check().committed_index();
    history_.acknowledged_early = world_.check().acknowledged_early();
    history_.unready_leaders = world_.check().unready_leaders();
    history_.snapshots = world_.snapshots_installed();
    return history_;
  }

 private:
  NodeId AnyNode() { return 1 + world_.Below(world_.size()); }

  NodeId Victim() {
    const NodeId primary = world_.Primary();
    return primary != kNobody && world_.Chance(40) ? primary : AnyNode();
  }

  Term HighestSyncedTerm() {
    Term term = 0;
    for (NodeId id = 1; id <= world_.size(); ++id) {
      term = std::max(term, world_.node(id).synced.state().ballot.term);
    }
    return term;
  }

  void ChangeWeather() {
    const auto sometimes = [&](uint64_t limit) {
      return world_.Chance(50) ? 0 : static_cast<int>(world_.Below(limit));
    };
    world_.weather() = {.loss_percent = sometimes(30),
                        .duplicate_percent = sometimes(20),
                        .straggler_percent = sometimes(15),
                        .max_delay = 1ms * (1 + sometimes(60)),
                        .max_sync = 1ms * (1 + sometimes(100)),
                        .batch_percent = sometimes(50),
                        .ranks_count = ranks_count_};
  }

  void ChangeDurability(NodeId id) {
    SimulatedNode& node = world_.node(id);
    node.options.counts_written = !node.old_version && world_.Chance(70);
    if (node.core) node.core->SetCountsWritten(node.options.counts_written);
  }

  void ChangeTimeout(NodeId id) {
    world_.SetTimeout(
        id, mixes_timeouts_ ? kTimeouts.at(world_.Below(kTimeouts.size())) : Timing().timeout);
  }

  // Before a start.
  void ChangeRelease(NodeId id) {
    world_.node(id).old_version = mixes_releases_ && world_.Chance(40);
    ChangeDurability(id);
    ChangeTimeout(id);
  }

  void Restart(NodeId id) {
    if (world_.node(id).core) return;
    if (world_.Chance(50)) ChangeRelease(id);
    world_.SetReadiness(id, world_.Chance(50) ? Readiness::kLoading : Readiness::kReady);
    world_.Restart(id);
  }

  void InjectFault() {
    const NodeId id = Victim();
    const NodeId other = AnyNode();
    const auto end = world_.Chance(50) ? &World::Crash : &World::Kill;
    if (world_.Chance(20)) ChangeDurability(id);
    if (world_.Chance(20)) {
      world_.SetReadiness(other, world_.Chance(70) ? Readiness::kBusy : Readiness::kNoRoom);
    }
    switch (world_.Below(14)) {
      case 0:
        return (world_.*end)(id);
      case 1:
      case 2:
        (world_.*end)(other);
        return Restart(other);
      case 3:
        if (!world_.Chance(25)) return;
        for (NodeId each = 1; each <= world_.size(); ++each) (world_.*end)(each);
        return;
      case 4:
        return world_.Isolate(id);
      case 5:
        return world_.Cut(other, id);
      case 6:
      case 10:
        world_.Cut(id, other);
        return world_.Cut(other, id);
      case 7:
        world_.node(id).paused_until = world_.now() + world_.UpTo(1500ms);
        return;
      case 8:
        world_.node(id).disk_stalled_until = world_.now() + world_.UpTo(1500ms);
        return;
      case 9:
        return world_.Drive(id, [](Core& core, Time now) { core.Resign(now); });
      case 11:
      case 12:
        return LoseTail(id);
      default:
        return ChangeWeather();
    }
  }

  void LoseTail(NodeId id) {
    if (!damages_ || !OthersCanElect(id)) return;
    world_.Crash(id);
    const SimulatedDisk& disk = world_.node(id).synced;
    const Index entries = disk.last_index() - disk.base_index();
    world_.LoseTail(id, disk.last_index() - world_.Below(entries + 1));
    ++history_.lost_tails;
    if (world_.Chance(50)) Restart(id);
  }

  // Without this node and the damaged ones, in every configuration that may yet come into force.
  // A voter that is about to lose its vote may have the newest log and not stand, so it is no help.
  bool OthersCanElect(NodeId id) {
    const auto can_elect = [&](const Configuration& members) {
      const auto whole = std::ranges::count_if(members.members, [&](const Member& member) {
        return member.voter && member.id != id && !IsDamaged(member.id);
      });
      return members.members.empty() || static_cast<size_t>(whole) >= members.Majority();
    };
    for (NodeId each = 1; each <= world_.size(); ++each) {
      for (const SimulatedDisk* disk : {&world_.node(each).synced, &world_.node(each).written}) {
        if (!can_elect(disk->state().prefix.configuration)) return false;
        for (Index index = disk->base_index() + 1; index <= disk->last_index(); ++index) {
          const auto& members = disk->EntryAt(index).configuration;
          if (members && (index > world_.check().committed_index() || !can_elect(*members))) {
            return false;
          }
        }
      }
    }
    return true;
  }

  bool IsDamaged(NodeId id) { return world_.node(id).synced.state().damaged; }

  void Repair() {
    if (world_.Chance(2)) world_.Heal();
    if (world_.Chance(30)) Restart(AnyNode());
    if (world_.Chance(15)) world_.SetReadiness(AnyNode(), Readiness::kReady);
    if (world_.Chance(10)) ChangeTimeout(Victim());
  }

  // Every node that believes that it leads gets work, deposed ones too.
  void Work() {
    for (NodeId id = 1; id <= world_.size(); ++id) {
      if (world_.Chance(3)) world_.Compact(id);
      if (!world_.node(id).core || !world_.core(id).leading()) continue;
      for (uint64_t left = world_.Below(3); left > 0; --left) {
        world_.Propose(id, world_.Chance(20) ? EntryKind::kFragment : EntryKind::kData);
      }
      if (world_.Chance(20)) world_.Drive(id, [&](Core& core, Time now) { Administer(core, now); });
    }
  }

  void Administer(Core& core, Time now) {
    const NodeId id = AnyNode();
    const uint64_t choice = world_.Below(10);
    if (choice < 2) {
      if (core.TransferLeadership(choice == 0 ? kNobody : id, now).ok()) ++history_.transfers;
    } else if (choice == 2) {
      core.Unreachable(id);
    } else if (!damages_ || KeepsEnoughWholeVoters(core, id)) {
      const bool voter = choice > 4 && core.configuration().Find(id) != nullptr;
      const Result<Index> change =
          choice == 3 ? core.RemoveMember(id) : core.SetMember({.id = id, .voter = voter});
      if (change.ok()) ++history_.member_changes;
    }
  }

  // Three voters outlast one damage. A leader cannot tell of one that it has not heard of.
  bool KeepsEnoughWholeVoters(const Core& core, NodeId changed) {
    for (NodeId id = 1; id <= world_.size(); ++id) {
      if (IsDamaged(id) && core.configuration().IsVoter(id)) return false;
    }
    return core.configuration().CountVoters() > 3 || !core.configuration().IsVoter(changed);
  }

  bool Recover() {
    world_.Heal();
    world_.weather() = {};
    for (NodeId id = 1; id <= world_.size(); ++id) world_.Restart(id);
    const Index before = world_.check().committed_index();
    const Duration deadline = world_.now() + kRecoverWithin;
    while (world_.now() < deadline && world_.check().violation().empty()) {
      ReadyAllIfNoneCanServe();
      const NodeId primary = world_.Primary();
      const Index index = primary == kNobody ? 0 : world_.Propose(primary);
      world_.Run(100ms);
      if (index > before && world_.HoldsLease(primary) && AllMembersApplied(primary, index)) {
        return true;
      }
    }
    return false;
  }

  // Otherwise nodes that are not ready stay so, and the group must get around them.
  void ReadyAllIfNoneCanServe() {
    const auto can_serve = [&](const Member& member) {
      const SimulatedNode& node = world_.node(member.id);
      return member.voter && node.options.priority != 0 && node.readiness < Readiness::kBusy;
    };
    for (NodeId id = 1; id <= world_.size(); ++id) {
      const Core& core = world_.core(id);
      if (!core.leading() || std::ranges::any_of(core.configuration().members, can_serve)) continue;
      for (const Member& member : core.configuration().members) {
        world_.SetReadiness(member.id, Readiness::kReady);
      }
    }
  }

  bool AllMembersApplied(NodeId primary, Index index) {
    const std::vector<Member>& members = world_.core(primary).configuration().members;
    return std::all_of(members.begin(), members.end(), [&](const Member& member) {
      return world_.node(member.id).applied_index >= index && !world_.core(member.id).damaged();
    });
  }

  World world_;
  const bool damages_;
  const bool ranks_count_;
  const bool mixes_releases_;
  const bool mixes_timeouts_;
  History history_;
};

}  // namespace

History RunRandomHistory(uint64_t seed, PlantedBug bug) { return Nemesis(seed, bug).Run(); }

}  // namespace holdfast::consensus
