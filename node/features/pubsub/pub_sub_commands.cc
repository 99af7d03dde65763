#include <optional>

#include "base/text/glob.h"
#include "node/command/call.h"
#include "node/command/client.h"
#include "node/command/command_table.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "node/features/pubsub/pubsub.h"

namespace holdfast {
namespace {

void Confirm(Call& call, Space space, const std::string_view* name) {
  const Subscriptions& subscriptions = call.client().subscriptions;
  Reply& reply = call.reply();
  reply.Push(3);
  reply.Bulk(call.command().name);
  name != nullptr ? reply.Bulk(*name) : reply.Null();
  reply.Integer(static_cast<int64_t>(space == Space::kShardChannels
                                         ? subscriptions.count(Space::kShardChannels)
                                         : subscriptions.count(Space::kChannels) +
                                               subscriptions.count(Space::kPatterns)));
}

template <Space kSpace>
Status Subscribe(Call& call) {
  for (const std::string_view& name : call.ArgsFrom(1)) {
    call.state<PubSub>().BrokerFor(call.client()).Subscribe(call.client(), kSpace, name);
    Confirm(call, kSpace, &name);
  }
  return Ok();
}

template <Space kSpace>
Status Unsubscribe(Call& call) {
  const Subscriptions::Names& subscribed = call.client().subscriptions.names(kSpace);
  const Args given = call.ArgsFrom(1);
  const std::vector<std::string> names = given.empty()
                                             ? std::vector(subscribed.begin(), subscribed.end())
                                             : std::vector<std::string>(given.begin(), given.end());
  if (names.empty()) Confirm(call, kSpace, nullptr);
  for (const std::string_view name : names) {
    call.state<PubSub>().BrokerFor(call.client()).Unsubscribe(call.client(), kSpace, name);
    Confirm(call, kSpace, &name);
  }
  return Ok();
}

template <Space kSpace>
Status Publish(Call& call) {
  PubSub& pubsub = call.state<PubSub>();
  Work& work = call.work();
  const Ticket& ticket = work.ticket();
  if (!pubsub.MayReachAnyone(ticket.leading)) return call.ReplyInteger(0);
  if (pubsub.cut_off()) return Error("CLUSTERDOWN This node is cut off from its group's primary");
  // The message may speak of anything that its publisher has written or read.
  Hold hold = work.HoldSoFar();
  hold.Add(call.client().hold);
  // A transaction or a script may write after it, and nobody may see a part of one.
  if (!call.CanWait() && ticket.leading && ticket.logging) {
    hold.Add({.term = ticket.term, .released = ticket.epoch});
    work.worker().WakeLogSoon();
  }
  const std::optional<size_t> heard =
      pubsub.PublishForClient(kSpace, call.Arg(1), call.Arg(2), hold, work);
  if (!heard) call.client().WithholdReplies()(false);
  return call.ReplyInteger(heard.value_or(0));
}

template <Space kSpace>
Status ListChannels(Call& call) {
  if (call.ArgCount() > 3) return SubcommandSyntaxError(call.command().name, call.Arg(1));
  std::vector<std::string> names = call.state<PubSub>().broker().Names(kSpace);
  if (call.ArgCount() == 3) {
    std::erase_if(names, [&](const std::string& name) { return !GlobMatch(call.Arg(2), name); });
  }
  call.reply().Array(names.size());
  for (const std::string& name : names) call.reply().Bulk(name);
  return Ok();
}

template <Space kSpace>
Status CountSubscribers(Call& call) {
  call.reply().Array(2 * (call.ArgCount() - 2));
  for (const std::string_view name : call.ArgsFrom(2)) {
    call.reply().Bulk(name);
    call.reply().Integer(
        static_cast<int64_t>(call.state<PubSub>().broker().CountSubscribers(kSpace, name)));
  }
  return Ok();
}

Status CountPatterns(Call& call) {
  return call.ReplyInteger(call.state<PubSub>().broker().CountNames(Space::kPatterns));
}

constexpr uint32_t kAlways = kWhileLoading | kWhileStale;
constexpr uint32_t kListens = kAlways | kNoScript | kWhileSubscribed;
constexpr Family kFamily = Family::kPubSub;

constexpr Command kCommands[] = {
    {.name = "subscribe",
     .run = Subscribe<Space::kChannels>,
     .arity = -2,
     .flags = kListens | kSentinel,
     .family = kFamily,
     .channels = Channels::kSubscribes,
     .syntax = "channel [channel ...]",
     .summary = "Listens to channels."},
    {.name = "psubscribe",
     .run = Subscribe<Space::kPatterns>,
     .arity = -2,
     .flags = kListens | kSentinel,
     .family = kFamily,
     .channels = Channels::kSubscribesToPatterns,
     .syntax = "pattern [pattern ...]",
     .summary = "Listens to the channels that match patterns."},
    {.name = "ssubscribe",
     .run = Subscribe<Space::kShardChannels>,
     .arity = -2,
     .flags = kListens | kShardChannels,
     .family = kFamily,
     .channels = Channels::kSubscribes,
     .syntax = "channel [channel ...]",
     .summary = "Listens to sharded channels."},
    {.name = "unsubscribe",
     .run = Unsubscribe<Space::kChannels>,
     .arity = -1,
     .flags = kListens | kSentinel,
     .family = kFamily,
     .channels = Channels::kUnsubscribes,
     .syntax = "[channel ...]",
     .summary = "Stops listening to some channels, or to all."},
    {.name = "punsubscribe",
     .run = Unsubscribe<Space::kPatterns>,
     .arity = -1,
     .flags = kListens | kSentinel,
     .family = kFamily,
     .channels = Channels::kUnsubscribes,
     .syntax = "[pattern ...]",
     .summary = "Stops listening to some patterns, or to all."},
    {.name = "sunsubscribe",
     .run = Unsubscribe<Space::kShardChannels>,
     .arity = -1,
     .flags = kListens | kShardChannels,
     .family = kFamily,
     .channels = Channels::kUnsubscribes,
     .syntax = "[channel ...]",
     .summary = "Stops listening to some sharded channels, or to all."},
    {.name = "publish",
     .run = Publish<Space::kChannels>,
     .arity = 3,
     .flags = kAlways | kFast | kMayReplicate,
     .family = kFamily,
     .channels = Channels::kPublishes,
     .syntax = "channel message",
     .summary =
         "Sends a message to a channel's subscribers, on every node of the group or cluster.",
     .differs = "Subscribers get it once the publisher's earlier writes are acknowledged."},
    {.name = "spublish",
     .run = Publish<Space::kShardChannels>,
     .arity = 3,
     .flags = kAlways | kFast | kMayReplicate | kShardChannels,
     .family = kFamily,
     .channels = Channels::kPublishes,
     .syntax = "channel message",
     .summary = "Sends a message to a sharded channel's subscribers."},
    {.name = "pubsub|channels",
     .run = ListChannels<Space::kChannels>,
     .arity = -2,
     .flags = kAlways,
     .family = kFamily,
     .syntax = "[pattern]",
     .summary = "Lists the channels that have subscribers."},
    {.name = "pubsub|shardchannels",
     .run = ListChannels<Space::kShardChannels>,
     .arity = -2,
     .flags = kAlways,
     .family = kFamily,
     .syntax = "[pattern]",
     .summary = "Lists the sharded channels that have subscribers."},
    {.name = "pubsub|numsub",
     .run = CountSubscribers<Space::kChannels>,
     .arity = -2,
     .flags = kAlways,
     .family = kFamily,
     .syntax = "[channel ...]",
     .summary = "Counts the subscribers of channels."},
    {.name = "pubsub|shardnumsub",
     .run = CountSubscribers<Space::kShardChannels>,
     .arity = -2,
     .flags = kAlways,
     .family = kFamily,
     .syntax = "[channel ...]",
     .summary = "Counts the subscribers of sharded channels."},
    {.name = "pubsub|numpat",
     .run = CountPatterns,
     .arity = 2,
     .flags = kAlways,
     .family = kFamily,
     .summary = "Counts the patterns that have subscribers."},
    // As in Redis, it is not in @pubsub.
    {.name = "pubsub|help",
     .run = ListSubcommands,
     .arity = 2,
     .flags = kAlways,
     .family = kFamily,
     .categories = "",
     .summary = "Lists the subcommands."},
};

}  // namespace

std::span<const Command> PubSubCommands() { return kCommands; }

}  // namespace holdfast
