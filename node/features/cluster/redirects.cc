#include "node/features/cluster/redirects.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "cluster/topology.h"
#include "node/command/client.h"
#include "node/features/cluster/cluster.h"
#include "node/features/cluster/slot_load.h"
#include "node/command/call.h"
#include "node/features/cluster/moves/mover.h"
#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

namespace holdfast {
namespace {

// As in Work, reading the clock for every quick command would cost too much. A prime, so that the
// commands of a repeating pattern are all sampled.
constexpr uint64_t kTimedOneIn = 31;

Status CrossSlot() { return Error("CROSSSLOT Keys in request don't hash to the same slot"); }
Status NotServed() { return Error("CLUSTERDOWN Hash slot not served"); }
Status OnItsWay() { return Error("TRYAGAIN The slot is on its way to this node"); }

int Joined(int a, int b) { return a == kNoSlot || a == b ? b : b == kNoSlot ? a : kCrossSlot; }

bool ReplicaMayServe(const Client& client, const Command& command) {
  if (NamesShardChannels(command)) return true;
  const bool queued = command.Has(kRunsQueue) && client.transaction != nullptr;
  return client.reads_from_replica &&
         ((queued ? client.transaction->flags : command.flags) & kWrite) == 0;
}

Status Moved(Node& node, const Client& client, uint16_t slot, const NodeInfo& to) {
  return Error(fmt::format("MOVED {} {}:{}", slot,
                           EndpointOf(to, node.settings()->cluster_preferred_endpoint_type),
                           PortOf(to, client.endpoints.tls)));
}

// `claim` may be null.
Status Redirect(Node& node, const Client& client, const ClusterRecord& view, uint16_t slot,
                const Claim* claim) {
  const GroupInfo* owner = claim == nullptr ? nullptr : view.map.Find(claim->owner);
  if (owner == nullptr) return NotServed();
  const std::shared_ptr<const GroupStatus> status = node.cluster()->group_status();
  if (owner->id != view.self) {
    // The owner was wiped, and this group has its addresses now.
    const bool here = std::ranges::any_of(status->members, [&](const MemberStatus& member) {
      return member.address == owner->primary().address;
    });
    return here ? NotServed() : Moved(node, client, slot, owner->primary());
  }
  if (node.leading()) return OnItsWay();
  if (!status->primary) return Error("CLUSTERDOWN The slot's group has no primary");
  const auto known = std::ranges::find(owner->nodes, *status->primary, &NodeInfo::address);
  return Moved(node, client, slot,
               known != owner->nodes.end() ? *known : NodeInfo{.address = *status->primary});
}

}  // namespace

bool NamesShardChannels(const Command& command) {
  return command.family == Family::kPubSub &&
         (command.name == "spublish" || command.name == "ssubscribe" ||
          command.name == "sunsubscribe");
}

int SlotOfRequest(const Command& command, Args args) {
  if (command.one_key || command.name == "spublish") return SlotOf(args[1]);
  if (command.name == "sunsubscribe") return kNoSlot;
  int slot = kNoSlot;
  if (NamesShardChannels(command)) {
    for (const std::string_view channel : args.subspan(1)) slot = Joined(slot, SlotOf(channel));
  } else if (command.HasKeys()) {
    KeyList keys;
    command.FindKeys(args, keys);
    for (const uint32_t at : keys.positions) slot = Joined(slot, SlotOf(args[at]));
  }
  return slot;
}

int SlotOfRequest(const Client& client, const Command& command, Args args) {
  if (!command.Has(kRunsQueue)) return SlotOfRequest(command, args);
  int slot = kNoSlot;
  if (client.transaction == nullptr || client.transaction->failed) return slot;
  for (const Request& request : client.transaction->requests) {
    slot = Joined(slot, SlotOfRequest(request.command(), request.args()));
  }
  return slot;
}

Status ScreenRequest(Node& node, const Client& client, const Command& command, Args args) {
  const int slot = SlotOfRequest(command, args);
  if (slot == kCrossSlot) return CrossSlot();
  if (slot == kNoSlot) return Ok();
  const bool leading = node.leading();
  if (leading && command.NeedsShards() && client.transaction == nullptr) return Ok();
  // The source may be sending clients here already. EXEC waits to learn whether it is.
  if (leading && node.cluster()->mover().fence().Expects(slot)) {
    return command.NeedsShards() ? Ok() : OnItsWay();
  }
  const Cluster::View view = node.cluster()->view();
  const Claim* claim = view->map.ClaimOn(slot);
  const bool own = claim != nullptr && claim->owner == view->self;
  if (own && (leading || ReplicaMayServe(client, command))) return Ok();
  return Redirect(node, client, *view, slot, claim);
}

Status CheckSlot(Work& work, const Client& client, const Command& command, int slot) {
  Cluster& cluster = *work.node().cluster();
  const SlotFence& fence = cluster.mover().fence();
  if (fence.Hinders(work)) TRY(fence.Refusal(command, slot));
  if (slot < 0) return slot == kNoSlot ? Ok() : CrossSlot();
  if (cluster.Owns(slot) && (work.ticket().leading || ReplicaMayServe(client, command)))
    return Ok();
  if (work.ticket().loading) return LoadingError();
  const Cluster::View view = cluster.view();
  const Claim* heard = view->map.ClaimOn(slot);
  const Claim* logged = cluster.record(work).map.ClaimOn(slot);
  if (logged != nullptr && (heard == nullptr || logged->epoch > heard->epoch)) {
    work.AwaitCommit(cluster.given_up_in());
    heard = logged;
  }
  return Redirect(work.node(), client, *view, slot, heard);
}

void ExecuteInCluster(Work& work, Client& client, const SlotRequest& request, Reply& reply) {
  const Command& command = request.command;
  if (Status refusal = CheckSlot(work, client, command, request.slot); !refusal.ok()) {
    if (command.Has(kRunsQueue)) client.EndTransaction();
    Stats& stats = work.worker().stats();
    stats.command(command.id).rejected += 1;
    stats.AddError(refusal.message());
    return reply.Error(refusal.message());
  }
  if (request.slot == kNoSlot) {
    return work.Execute(client, command, request.args, reply, request.first_key);
  }
  SlotLoad::Totals& load = work.node().cluster()->load().Of(request.slot);
  const uint64_t weight = !command.quick ? 1 : load.commands % kTimedOneIn == 0 ? kTimedOneIn : 0;
  const size_t reply_start = reply.size();
  const int64_t start = weight != 0 ? MonotonicNs() : 0;
  work.Execute(client, command, request.args, reply, request.first_key);
  if (weight != 0) load.cpu_ns += (MonotonicNs() - start) * weight;
  load.commands += 1;
  load.bytes_in += request.input_bytes;
  load.bytes_out += reply.size() - reply_start;
}

Status CheckScriptCall(Call& script, const Command& command, Args args) {
  const int slot = SlotOfRequest(command, args);
  if (slot == kCrossSlot) {
    return Error(fmt::format(
        "ERR Command '{}' in script attempted to access keys that don't hash to the same slot",
        command.name));
  }
  if (slot != kNoSlot && !script.node().cluster()->Owns(slot)) {
    script.work().AwaitCommit(script.node().cluster()->given_up_in());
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
