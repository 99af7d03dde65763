// SENTINEL, on the Sentinel port. The group elects its own primary, so these only report on it.
#include <fmt/core.h>

#include <optional>
#include <utility>

#include "cluster/sentinel_view.h"
#include "node/command/call.h"
#include "node/command/client.h"
#include "node/config/settings.h"
#include "node/engine/event_loop.h"
#include "node/engine/shard_worker.h"
#include "node/features/group_requests.h"
#include "node/features/sentinel/sentinel.h"

namespace holdfast {
namespace {

Status CheckName(const Call& call) {
  return call.Arg(2) == call.settings().group_name ? Ok()
                                                   : Error("ERR No such master with that name");
}

// Never a null, which stands for an unknown name: go-redis would report it as "no such key". Nor
// IDONTKNOW, on which Predis strikes this Sentinel off its list for good.
Result<Address> PrimaryToName(const SentinelView& view) {
  if (std::optional<Address> primary = view.PrimaryToName()) return *std::move(primary);
  return Error("MASTERDOWN This node knows of no primary. Ask another member of its group.");
}

void AddRecord(const SentinelRecord& record, Reply& reply) {
  reply.Map(record.size());
  for (const auto& [name, value] : record) {
    reply.Bulk(name);
    reply.Bulk(value);
  }
}

Status AddRecords(const std::vector<SentinelRecord>& records, Reply& reply) {
  reply.Array(records.size());
  for (const SentinelRecord& record : records) AddRecord(record, reply);
  return Ok();
}

// During an election the reply waits for the winner. Told that there is no primary, a client would
// fail its request, or sleep for longer than the election takes.
Status AnswerAfterElection(Call& call,
                           Status (*answer)(const SentinelView&, std::string_view, Reply&)) {
  auto& sentinel = call.state<Sentinel>();
  const std::string& name = call.settings().group_name;
  if (const SentinelView view = sentinel.View(); !view.ExpectsPrimary()) {
    return answer(view, name, call.reply());
  }
  sentinel.AwaitElection([resume = call.Suspend(), name, answer](const SentinelView& view) {
    resume([view, name, answer](Reply& reply) { return answer(view, name, reply); });
  });
  return Ok();
}

Status AddPrimaryAddress(const SentinelView& view, std::string_view /*name*/, Reply& reply) {
  TRY(const Address primary, PrimaryToName(view));
  reply.Array(2);
  reply.Bulk(primary.host);
  reply.Bulk(std::to_string(primary.port));
  return Ok();
}

// go-redis asks all Sentinels at once, keeps the first that answers, and dials it for 4 s if it
// dies. The primary's would die just when it is needed, so it lets the others answer first.
struct LateAnswer final : ClientExtension {
  static constexpr int64_t kDelayMs = 30;

  static bool IsDue(Call& call) {
    const Client& client = call.client();
    if (client.extensions.Find<LateAnswer>() != nullptr) return false;
    return client.labels().library.starts_with("go-redis") &&
           call.state<Sentinel>().group().status().role == Role::kPrimary;
  }
  void End(Client& /*client*/) override { timer = {}; }

  EventLoop::Timer timer;
};

// SENTINEL GET-MASTER-ADDR-BY-NAME name
Status GetPrimaryAddress(Call& call) {
  if (!CheckName(call).ok()) return call.ReplyNullArray();
  if (!LateAnswer::IsDue(call)) return AnswerAfterElection(call, AddPrimaryAddress);
  Client& client = call.client();
  client.extensions.FindOrAdd<LateAnswer>().timer = client.worker.loop().After(
      LateAnswer::kDelayMs, [&sentinel = call.state<Sentinel>(), resume = call.Suspend()] {
        resume(
            [view = sentinel.View()](Reply& reply) { return AddPrimaryAddress(view, {}, reply); });
      });
  return Ok();
}

// SENTINEL MASTER name
Status Primary(Call& call) {
  TRY(CheckName(call));
  return AnswerAfterElection(
      call, [](const SentinelView& view, std::string_view name, Reply& reply) -> Status {
        // node-redis goes on to another Sentinel after an error, but not after a record.
        TRY(PrimaryToName(view).status());
        AddRecord(view.DescribePrimary(name), reply);
        return Ok();
      });
}

// SENTINEL MASTERS
Status Primaries(Call& call) {
  return AnswerAfterElection(call,
                             [](const SentinelView& view, std::string_view name, Reply& reply) {
                               return AddRecords({view.DescribePrimary(name)}, reply);
                             });
}

// SENTINEL REPLICAS name
Status Replicas(Call& call) {
  TRY(CheckName(call));
  return AddRecords(call.state<Sentinel>().View().DescribeReplicas(), call.reply());
}

// SENTINEL SENTINELS name
Status Sentinels(Call& call) {
  TRY(CheckName(call));
  return AddRecords(call.state<Sentinel>().View().DescribeOtherSentinels(), call.reply());
}

// SENTINEL MYID
Status MyId(Call& call) { return call.ReplyBulk(call.state<Sentinel>().group().status().node_id); }

// SENTINEL CKQUORUM name
Status CheckQuorum(Call& call) {
  TRY(CheckName(call));
  const Quorum quorum = CountQuorum(call.state<Sentinel>().group().status());
  if (!quorum.met()) {
    return Error(
        fmt::format("NOQUORUM {} usable Sentinels. Not enough available Sentinels to reach the "
                    "majority and authorize a failover",
                    quorum.reachable));
  }
  call.reply().Simple(
      fmt::format("OK {} usable Sentinels. Quorum and failover authorization can be reached",
                  quorum.reachable));
  return Ok();
}

// SENTINEL FAILOVER name
Status Failover(Call& call) {
  TRY(CheckName(call));
  call.state<Sentinel>().group().Failover({}, AnswerLater(call));
  return Ok();
}

constexpr Command Row(std::string_view name, Status (*run)(Call&), int arity,
                      std::string_view summary, uint32_t flags = 0) {
  return {.name = name,
          .run = run,
          .arity = arity,
          .flags = flags | kNoScript | kNoMulti | kSentinel | kSentinelOnly | kWhileLoading |
                   kWhileStale | kWhileBusy,
          .family = Family::kSentinel,
          .syntax = arity == 3 ? "name" : "",
          .summary = summary};
}

constexpr Command kCommands[] = {
    Row("sentinel|get-master-addr-by-name", GetPrimaryAddress, 3,
        "Gives the primary's address. During an election it waits for the winner."),
    Row("sentinel|master", Primary, 3, "Describes the primary."),
    Row("sentinel|masters", Primaries, 2, "Lists the one primary that this node knows."),
    Row("sentinel|replicas", Replicas, 3, "Lists the other nodes than the primary."),
    Row("sentinel|slaves", Replicas, 3, "The older name of SENTINEL REPLICAS."),
    Row("sentinel|sentinels", Sentinels, 3, "Lists the other members' Sentinel ports."),
    Row("sentinel|myid", MyId, 2, "Gives this node's ID."),
    Row("sentinel|ckquorum", CheckQuorum, 3, "Checks that a majority of the voters answers."),
    Row("sentinel|failover", Failover, 3, "Makes the primary hand over.", kOperatorFlags),
};

}  // namespace

std::span<const Command> SentinelCommands() { return kCommands; }

}  // namespace holdfast
