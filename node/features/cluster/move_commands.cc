// CLUSTER: the subcommands that move slots between groups.
#include <fmt/core.h>

#include <vector>

#include "base/address.h"
#include "node/command/call.h"
#include "node/features/cluster/cluster.h"
#include "node/features/cluster/in_cluster.h"
#include "node/features/cluster/moves/mover.h"
#include "node/features/group_requests.h"

namespace holdfast {
namespace {

using moves::Core;
using moves::Phase;
using moves::Time;

constexpr int64_t kMaxLingerMs = 60'000;
// Slower than this, the first keys alone could take hours.
constexpr int64_t kMinRate = 1000;

Status AskMover(Call& call, Cluster& cluster, Mover::Question question) {
  cluster.mover().Ask(std::move(question), call.Suspend());
  return Ok();
}

Result<GroupId> ReadTarget(Cluster& cluster, std::string_view name) {
  const std::optional<GroupId> id = ParseId(name);
  const Cluster::View view = cluster.view();
  for (const GroupInfo* group : view->map.Members()) {
    if (group->id == id) return *id;
  }
  return Error("ERR unknown group: the target is named as CLUSTER MYSHARDID names it");
}

Status ReadRange(Call& call, size_t at, SlotSet& slots) {
  constexpr std::string_view kInvalid = "ERR Invalid or out of range slot";
  TRY(const int64_t first, call.IntegerIn(at, 0, kSlotCount - 1, kInvalid));
  TRY(const int64_t last, call.IntegerIn(at + 1, 0, kSlotCount - 1, kInvalid));
  if (first > last) {
    return Error(
        fmt::format("ERR start slot number {} is greater than end slot number {}", first, last));
  }
  for (auto slot = static_cast<uint16_t>(first); slot <= last; ++slot) {
    if (slots.Has(slot)) return Error(fmt::format("ERR Slot {} specified multiple times", slot));
    slots.Add(slot);
  }
  return Ok();
}

Status ReadRate(Call& call, size_t at, moves::Request& request) {
  const std::string error =
      fmt::format("ERR RATE is in bytes per second: 0 for no limit, or at least {}", kMinRate);
  TRY(const int64_t rate, call.IntegerIn(at, 0, INT64_MAX, error));
  request.rate = rate;
  return rate == 0 || rate >= kMinRate ? Ok() : Error(error);
}

Status ReadLinger(Call& call, size_t at, moves::Request& request) {
  TRY(const int64_t ms, call.IntegerIn(at + 1, 0, kMaxLingerMs));
  request.linger = std::chrono::milliseconds(ms);
  for (int number = 0; number < static_cast<int>(Phase::kDone); ++number) {
    request.linger_in = static_cast<Phase>(number);
    if (call.ArgIs(at, NameOf(request.linger_in))) return Ok();
  }
  return Error("ERR LINGER needs a phase from offering to cleaning");
}

// CLUSTER MOVESLOTS group first last [first last ...] [RATE bytes] [LINGER phase milliseconds]
Status MoveSlots(Call& call, Cluster& cluster) {
  moves::Request request;
  TRY(request.target, ReadTarget(cluster, call.Arg(2)));
  for (size_t at = 3; at < call.ArgCount();) {
    const bool lingers = call.ArgIs(at, "linger");
    const size_t next = at + (lingers ? 3 : 2);
    if (next > call.ArgCount()) return SyntaxError();
    TRY(lingers                  ? ReadLinger(call, at + 1, request)
        : call.ArgIs(at, "rate") ? ReadRate(call, at + 1, request)
                                 : ReadRange(call, at, request.slots));
    at = next;
  }
  if (request.slots.empty()) return SyntaxError();
  return AskMover(call, cluster, [request](Core& core, Time now) {
    return [id = core.Start(request, now)](Reply& reply) {
      if (id.ok()) reply.Integer(static_cast<int64_t>(*id));
      return id.status();
    };
  });
}

// CLUSTER CANCELMOVE [id]
Status CancelMove(Call& call, Cluster& cluster) {
  if (call.ArgCount() > 3) return SyntaxError();
  std::optional<moves::MoveId> id;
  if (call.ArgCount() == 3) {
    TRY(id, call.IntegerIn(2, 1, INT64_MAX));
  }
  return AskMover(call, cluster, [id](Core& core, Time) {
    return [outcome = core.Cancel(id)](Reply& reply) {
      if (outcome.ok()) reply.Simple("OK");
      return outcome;
    };
  });
}

// An import is shown in the same form, with its source as the peer.
void AddMove(Reply& reply, const moves::Outgoing& move, bool incoming) {
  const std::string_view import_phase = move.phase == Phase::kSealed ? "sealed" : "importing";
  reply.Map(11);
  AddField(reply, "id", move.id);
  AddField(reply, "direction", incoming ? "in" : "out");
  AddField(reply, "peer", IdText(move.target));
  AddField(reply, "slots", move.slots.Text());
  AddField(reply, "phase", incoming ? import_phase : NameOf(move.phase));
  AddField(reply, "keys", move.keys);
  AddField(reply, "total-keys", move.total_keys);
  AddField(reply, "bytes", move.bytes);
  AddField(reply, "rate", move.rate);
  AddField(reply, "pause-us", move.pause_us);
  AddField(reply, "reason", move.reason);
}

// CLUSTER MOVES
Status ListMoves(Call& call, Cluster& cluster) {
  return AskMover(call, cluster, [](Core& core, Time) {
    std::vector<moves::Outgoing> imports;
    for (const auto& [source, in] : core.record().in) {
      imports.push_back({.id = in.id,
                         .target = source,
                         .slots = in.slots,
                         .phase = in.sealed ? Phase::kSealed : Phase::kCopying,
                         .bytes = core.BytesFrom(source)});
    }
    return [out = core.Progress(), imports](Reply& reply) {
      reply.Array(imports.size() + (out.id != 0 ? 1 : 0));
      if (out.id != 0) AddMove(reply, out, false);
      for (const moves::Outgoing& import : imports) AddMove(reply, import, true);
      return Ok();
    };
  });
}

constexpr Command kRows[] = {
    {.name = "cluster|moveslots",
     .run = InCluster<MoveSlots>,
     .arity = -5,
     .flags = kOperatorFlags,
     .family = Family::kCluster,
     .syntax = "group first last [first last ...] [RATE bytes] [LINGER phase milliseconds]",
     .summary = "Starts moving slots of this group to another, and returns the move's ID.",
     .differs = "Holdfast's own."},
    {.name = "cluster|moves",
     .run = InCluster<ListMoves>,
     .arity = 2,
     .flags = kOperatorFlags,
     .family = Family::kCluster,
     .summary = "Shows this group's latest outgoing move, and its unfinished incoming ones.",
     .differs = "Holdfast's own."},
    {.name = "cluster|cancelmove",
     .run = InCluster<CancelMove>,
     .arity = -2,
     .flags = kOperatorFlags,
     .family = Family::kCluster,
     .syntax = "[id]",
     .summary = "Ends this group's outgoing move, unless it has given the slots up.",
     .differs = "Holdfast's own."},
};

}  // namespace

std::span<const Command> MoveCommands() { return kRows; }

}  // namespace holdfast
