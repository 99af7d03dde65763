#include "node/features/cluster/bus/bus.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/address.h"
#include "node/engine/engine.h"
#include "replication/group.h"

namespace holdfast {
namespace {

constexpr std::chrono::seconds kGossipTimeout(2);

// An answer's first byte.
constexpr char kAnswered = '+';
constexpr char kRefused = '-';
constexpr char kNotHere = '?';     // Another node of the group may take it.
constexpr char kNotPrimary = '>';  // The same, with a map that describes the group.
// A refusal of these very words has a meaning.
constexpr std::string_view kUnknownTopic = "it does not know this kind of request";

std::string Envelope(Topic topic, uint64_t cluster, GroupId from, GroupId to,
                     std::string_view request) {
  std::string out;
  for (const uint64_t number : {static_cast<uint64_t>(topic), cluster, from, to}) {
    PutField(out, number);
  }
  out += request;
  return out;
}

std::string Marked(char mark, std::string_view bytes) { return std::string(1, mark).append(bytes); }

Result<std::string> Unmarked(Result<std::string> answer) {
  TRY(std::string bytes, std::move(answer));
  const bool answered = bytes.starts_with(kAnswered);
  bytes.erase(0, 1);
  if (!answered)
    return Error(bytes == kUnknownTopic ? ErrorCode::kUnknownRequest : ErrorCode::kOther, bytes);
  return bytes;
}

std::optional<Address> LearnPrimary(ClusterState& cluster, GroupId group, std::string_view answer) {
  FieldReader in(answer.substr(1));
  const std::optional<SlotMap> news = SlotMap::Decode(in);
  if (!news || news->Find(group) == nullptr) return std::nullopt;
  cluster.Learn(*news);
  return news->Find(group)->primary().address;
}

}  // namespace

void Bus::Serve(Topic topic, Handler handler) {
  handlers_[static_cast<size_t>(topic)] = std::move(handler);
}

Result<std::string> Bus::Ask(GroupId group, Topic topic, std::string_view request,
                             std::chrono::nanoseconds timeout) {
  const ClusterState::View view = cluster_.view();
  const GroupInfo* known = view->map.Find(group);
  if (known == nullptr) return Error(fmt::format("group {} is not known", IdText(group)));
  const std::string envelope = Envelope(topic, view->cluster, view->self, group, request);
  std::vector<Address> addresses;
  for (const NodeInfo& node : known->nodes) addresses.push_back(node.address);
  std::string why;
  for (size_t at = 0; at < addresses.size(); ++at) {
    CallOutcome outcome = group_->Call(addresses[at], envelope, timeout);
    if (cluster_.view()->cluster != view->cluster) return Error("this node has left the cluster");
    if (outcome.answer.ok() && outcome.answer->starts_with(kNotPrimary)) {
      const std::optional<Address> primary = LearnPrimary(cluster_, group, *outcome.answer);
      if (primary && std::ranges::count(addresses, *primary) == 0) addresses.push_back(*primary);
      outcome.answer = Marked(kNotHere, "it is not the primary");
    }
    const bool taken =
        outcome.answer.ok() ? !outcome.answer->starts_with(kNotHere) : outcome.may_have_arrived;
    Result<std::string> answer = Unmarked(std::move(outcome.answer));
    if (taken) return answer;
    if (at == 0) why = answer.status().message();
  }
  return Error(fmt::format("no primary of group {} answers ({}: {})", IdText(group),
                           AddressText(addresses.front()), why));
}

Result<std::string> Bus::AskStranger(const Address& node, std::string_view request,
                                     std::chrono::nanoseconds timeout) {
  return Unmarked(
      group_->Call(node, Envelope(Topic::kIntroduce, 0, 0, 0, request), timeout).answer);
}

Result<GossipMessage> Bus::Tell(GroupId group, const GossipMessage& request) {
  TRY(const std::string bytes, Ask(group, Topic::kGossip, request.Encode(), kGossipTimeout));
  TRY(GossipMessage answer, GossipMessage::Decode(bytes));
  cluster_.Learn(answer.news);
  return answer;
}

Status Bus::CheckMeantForThisNode(Topic topic, uint64_t cluster, GroupId group) {
  if (engine_.loading()) return Error("it is loading its data");
  if (topic == Topic::kIntroduce) return Ok();
  const ClusterState::View view = cluster_.view();
  if (view->cluster == 0) return Error("it is in no cluster");
  if (view->cluster != cluster) return Error("it is in another cluster");
  return view->self == group ? Ok() : Error("it is in another group");
}

std::string Bus::Answer(std::string_view envelope) {
  FieldReader in(envelope);
  const uint64_t topic = in.Unsigned();
  const uint64_t cluster = in.Unsigned();
  const GroupId from = in.Unsigned();
  const GroupId to = in.Unsigned();
  if (!in.ok() || topic >= handlers_.size() || !handlers_[topic]) {
    return Marked(kRefused, kUnknownTopic);
  }
  const Status meant = CheckMeantForThisNode(static_cast<Topic>(topic), cluster, to);
  if (!meant.ok()) return Marked(kNotHere, meant.message());
  const bool for_any_node = topic == static_cast<uint64_t>(Topic::kIntroduce) ||
                            topic == static_cast<uint64_t>(Topic::kPublish) ||
                            topic == static_cast<uint64_t>(Topic::kPackets);
  if (!for_any_node && !engine_.leading()) {
    SlotMap own;
    if (const ClusterState::View view = cluster_.view(); view->self == to)
      own.Describe(*view->map.Find(to));
    std::string hint(1, kNotPrimary);
    own.Encode(hint);
    return hint;
  }
  const Result<std::string> answer = handlers_[topic](from, in.Rest());
  return answer.ok() ? Marked(kAnswered, *answer) : Marked(kRefused, answer.status().message());
}

}  // namespace holdfast
