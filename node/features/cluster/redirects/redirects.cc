#include "node/features/cluster/redirects/redirects.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "cluster/topology.h"
#include "node/command/call.h"
#include "node/command/client.h"
#include "node/command/routing.h"
#include "node/command/runner.h"
#include "node/command/transaction.h"
#include "node/config/live_settings.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "node/features/cluster/moves/slot_fence.h"

namespace holdfast {
namespace {

// As in Runner, reading the clock for every quick command would cost too much. A prime, so that the
// commands of a repeating pattern are all sampled.
constexpr uint64_t kTimedOneIn = 31;

Status CrossSlot() { return Error("CROSSSLOT Keys in request don't hash to the same slot"); }
Status NotServed() { return Error("CLUSTERDOWN Hash slot not served"); }
Status OnItsWay() { return Error("TRYAGAIN The slot is on its way to this node"); }

bool ReplicaMayServe(const Client& client, const Command& command) {
  if (command.Has(kShardChannels)) return true;
  const bool queued = command.Has(kRunsQueue) && client.transaction != nullptr;
  return client.reads_from_replica &&
         ((queued ? client.transaction->flags : command.flags) & kWrite) == 0;
}

}  // namespace

Redirects::Redirects(Engine& engine, ClusterState& cluster, const SlotFence& fence)
    : engine_(engine), cluster_(cluster), fence_(fence), load_(engine.shard_count()) {
  cluster.Observe(*this);
}

void Redirects::OwnedChanged(Work& /*work*/, const SlotSet& gained, const SlotSet& /*lost*/) {
  for (const uint16_t slot : gained) load_.Reset(slot);
}

Status Redirects::Moved(const Client& client, uint16_t slot, const NodeInfo& to) const {
  return Error(
      fmt::format("MOVED {} {}:{}", slot,
                  EndpointOf(to, engine_.settings().Get()->cluster_preferred_endpoint_type),
                  PortOf(to, client.endpoints.tls)));
}

Status Redirects::Redirect(const Client& client, const ClusterRecord& view, uint16_t slot,
                           const Claim* claim) const {
  const GroupInfo* owner = claim == nullptr ? nullptr : view.map.Find(claim->owner);
  if (owner == nullptr) return NotServed();
  const std::shared_ptr<const GroupStatus> status = cluster_.group_status();
  if (owner->id != view.self) {
    // The owner was wiped, and this group has its addresses now.
    const bool here = std::ranges::any_of(status->members, [&](const MemberStatus& member) {
      return member.address == owner->primary().address;
    });
    return here ? NotServed() : Moved(client, slot, owner->primary());
  }
  if (engine_.leading()) return OnItsWay();
  if (!status->primary) return Error("CLUSTERDOWN The slot's group has no primary");
  const auto known = std::ranges::find(owner->nodes, *status->primary, &NodeInfo::address);
  return Moved(client, slot,
               known != owner->nodes.end() ? *known : NodeInfo{.address = *status->primary});
}

Status Redirects::Screen(const Client& client, const Command& command, Args args) {
  const int slot = SlotOfRequest(command, args);
  if (slot == kCrossSlot) return CrossSlot();
  if (slot == kNoSlot) return Ok();
  const bool leading = engine_.leading();
  if (leading && command.NeedsShards() && client.transaction == nullptr) return Ok();
  // The source may be sending clients here already. EXEC waits to learn whether it is.
  if (leading && fence_.Expects(slot)) {
    return command.NeedsShards() ? Ok() : OnItsWay();
  }
  const ClusterState::View view = cluster_.view();
  const Claim* claim = view->map.ClaimOn(slot);
  const bool own = claim != nullptr && claim->owner == view->self;
  if (own && (leading || ReplicaMayServe(client, command))) return Ok();
  return Redirect(client, *view, slot, claim);
}

bool Redirects::Hinders(const Work& work) const { return fence_.Hinders(work); }

bool Redirects::Delays(const Client& client, const Command& command, int slot) const {
  return fence_.Delays(client, command, slot);
}

Status Redirects::CheckSlot(Work& work, const Client& client, const Command& command, int slot) {
  if (fence_.Hinders(work)) TRY(fence_.Refusal(command, slot));
  if (slot < 0) return slot == kNoSlot ? Ok() : CrossSlot();
  if (cluster_.Owns(slot) && (work.ticket().leading || ReplicaMayServe(client, command)))
    return Ok();
  if (work.ticket().loading) return LoadingError();
  const ClusterState::View view = cluster_.view();
  const Claim* heard = view->map.ClaimOn(slot);
  const Claim* logged = cluster_.record(work).map.ClaimOn(slot);
  if (logged != nullptr && (heard == nullptr || logged->epoch > heard->epoch)) {
    work.AwaitCommit(cluster_.given_up_in());
    heard = logged;
  }
  return Redirect(client, *view, slot, heard);
}

void Redirects::Run(Runner& runner, Client& client, const SlotRequest& request, Reply& reply) {
  const Command& command = request.command;
  if (const Status refusal = CheckSlot(runner.work(), client, command, request.slot);
      !refusal.ok()) {
    return runner.Refuse(client, command, refusal, reply);
  }
  if (request.slot == kNoSlot) {
    return runner.Execute(client, command, request.args, reply, request.first_key);
  }
  SlotLoad::Totals& load = load_.Of(request.slot);
  const uint64_t weight = !command.quick ? 1 : load.commands % kTimedOneIn == 0 ? kTimedOneIn : 0;
  const size_t reply_start = reply.size();
  const int64_t start = weight != 0 ? MonotonicNs() : 0;
  runner.Execute(client, command, request.args, reply, request.first_key);
  if (weight != 0) load.cpu_ns += (MonotonicNs() - start) * weight;
  load.commands += 1;
  load.bytes_in += request.input_bytes;
  load.bytes_out += reply.size() - reply_start;
}

Status Redirects::CheckAgain(Work& work, const Client& client, const Command& command, Args args) {
  return CheckSlot(work, client, command, SlotOfRequest(command, args));
}

Status Redirects::CheckNested(Call& caller, const Command& command, Args args) {
  if (caller.command().family == Family::kScripting) TRY(CheckScriptCall(caller, command, args));
  // A flush must not reach the keys of a slot move.
  if (!command.Has(kAllShards)) return Ok();
  return CheckSlot(caller.work(), caller.client(), command, kNoSlot);
}

Status Redirects::CheckScriptCall(Call& script, const Command& command, Args args) {
  const int slot = SlotOfRequest(command, args);
  if (slot == kCrossSlot) {
    return Error(fmt::format(
        "ERR Command '{}' in script attempted to access keys that don't hash to the same slot",
        command.name));
  }
  if (slot != kNoSlot && !cluster_.Owns(slot)) {
    script.work().AwaitCommit(cluster_.given_up_in());
    return Error("ERR Script attempted to access a non local key in a cluster node");
  }
  const bool confined = script.Arg(2) != "0";
  if (!confined || (slot == kNoSlot && !command.NeedsShards())) return Ok();
  if (command.Has(kAllShards)) {
    return Error(
        fmt::format("ERR In a cluster, a script with keys cannot call '{}', which spans all slots",
                    command.name));
  }
  if (slot == kNoSlot || slot == SlotOf(script.Arg(3))) return Ok();
  return Error("ERR Script attempted to access keys that do not hash to the same slot");
}

}  // namespace holdfast
