// SENTINEL, on the Sentinel port. The group elects its own primary, so these only report on it.
#include <fmt/core.h>

#include "cluster/sentinel_view.h"
#include "node/command/call.h"
#include "node/config/settings.h"
#include "node/features/group_requests.h"
#include "node/features/sentinel/sentinel.h"

namespace holdfast {
namespace {

Result<GroupStatus> NamedGroup(Call& call) {
  if (call.Arg(2) != call.settings().group_name) return Error("ERR No such master with that name");
  return call.state<Sentinel>().group().status();
}

Status ReplyRecord(Call& call, const SentinelRecord& record) {
  call.reply().Map(record.size());
  for (const auto& [name, value] : record) {
    call.reply().Bulk(name);
    call.reply().Bulk(value);
  }
  return Ok();
}

Status ReplyRecords(Call& call, const std::vector<SentinelRecord>& records) {
  call.reply().Array(records.size());
  for (const SentinelRecord& record : records) TRY(ReplyRecord(call, record));
  return Ok();
}

// SENTINEL GET-MASTER-ADDR-BY-NAME name
Status GetPrimaryAddress(Call& call) {
  const Result<GroupStatus> status = NamedGroup(call);
  if (!status.ok() || !status->primary) return call.ReplyNullArray();
  call.reply().Array(2);
  call.reply().Bulk(status->primary->host);
  return call.ReplyBulk(std::to_string(status->primary->port));
}

// SENTINEL MASTER name
Status Primary(Call& call) {
  TRY(const GroupStatus status, NamedGroup(call));
  return ReplyRecord(call, DescribePrimary(status, call.Arg(2)));
}

// SENTINEL MASTERS
Status Primaries(Call& call) {
  return ReplyRecords(
      call, {DescribePrimary(call.state<Sentinel>().group().status(), call.settings().group_name)});
}

// SENTINEL REPLICAS name
Status Replicas(Call& call) {
  TRY(const GroupStatus status, NamedGroup(call));
  return ReplyRecords(call, DescribeReplicas(status));
}

// SENTINEL SENTINELS name
Status Sentinels(Call& call) {
  TRY(const GroupStatus status, NamedGroup(call));
  return ReplyRecords(call, DescribeOtherSentinels(status));
}

// SENTINEL MYID
Status MyId(Call& call) { return call.ReplyBulk(call.state<Sentinel>().group().status().node_id); }

// SENTINEL CKQUORUM name
Status CheckQuorum(Call& call) {
  TRY(const GroupStatus status, NamedGroup(call));
  const Quorum quorum = CountQuorum(status);
  if (quorum.reachable < quorum.needed) {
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
  TRY(NamedGroup(call));
  call.state<Sentinel>().group().Failover({}, AnswerLater(call));
  return Ok();
}

constexpr Command Row(std::string_view name, Status (*run)(Call&), int arity,
                      std::string_view summary) {
  return {.name = name,
          .run = run,
          .arity = arity,
          .flags = kOperatorFlags | kSentinel | kSentinelOnly | kWhileLoading | kWhileBusy,
          .family = Family::kSentinel,
          .syntax = arity == 3 ? "name" : "",
          .summary = summary};
}

constexpr Command kCommands[] = {
    Row("sentinel|get-master-addr-by-name", GetPrimaryAddress, 3,
        "Gives the primary's address, or null while this node knows of none."),
    Row("sentinel|master", Primary, 3, "Describes the primary."),
    Row("sentinel|masters", Primaries, 2, "Lists the one primary that this node knows."),
    Row("sentinel|replicas", Replicas, 3, "Lists the other nodes than the primary."),
    Row("sentinel|slaves", Replicas, 3, "The older name of SENTINEL REPLICAS."),
    Row("sentinel|sentinels", Sentinels, 3, "Lists the other members' Sentinel ports."),
    Row("sentinel|myid", MyId, 2, "Gives this node's ID."),
    Row("sentinel|ckquorum", CheckQuorum, 3, "Checks that a majority of the voters answers."),
    Row("sentinel|failover", Failover, 3, "Makes the primary hand over."),
};

}  // namespace

std::span<const Command> SentinelCommands() { return kCommands; }

}  // namespace holdfast
