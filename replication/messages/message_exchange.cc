#include "replication/messages/message_exchange.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "base/address.h"

namespace holdfast {
namespace {

using consensus::NodeId;
using namespace std::chrono_literals;

constexpr auto kReviewPeriod = 100ms;
constexpr auto kHeartbeat = 1s;
constexpr auto kAnswerTimeout = 3s;
constexpr auto kFinishTimeout = 1s;
// Well within the silence after which the others close their subscribers for the last time.
constexpr auto kCutOffAfter = kMessagePatience / 2;

}  // namespace

MessageExchange::MessageExchange(const Parts& parts)
    : parts_(parts),
      order_(parts.driver, parts.persister, parts.primary, parts.applier),
      outbox_(parts.store.path() + "/UNSENT", [this](Audience audience) { Pushed(audience); }),
      inbox_(outbox_, order_,
             {.deliver = [this](std::string packet) { parts_.machine.Deliver(std::move(packet)); },
              .missed =
                  [this](const MissedMessages& missed) {
                    if (hooks_.missed) hooks_.missed(missed);
                  }}),
      calls_(Purpose::kPackets, std::bind_front(&MessageExchange::AnswerMember, this), parts.local),
      to_members_(outbox_, kToMembers, kReviewPeriod,
                  std::bind_front(&MessageExchange::SendToMember, this)),
      to_groups_(outbox_, kToGroups, std::nullopt,
                 [this](uint64_t group, PacketSenders::Told&) { return SendToGroup(group); }) {}

void MessageExchange::SetHooks(Hooks hooks) {
  hooks_ = std::move(hooks);
  outbox_.SetPresent(kToGroups, hooks_.other_groups != nullptr);
}

bool MessageExchange::cut_off() const {
  return outbox_.present(kToMembers) && BootTime() - led_at_.load() > kCutOffAfter;
}

bool MessageExchange::MustWait() {
  if (taking_over_ == 0) return false;
  messages_wait_ = true;
  reviews_.Notify();
  return true;
}

void MessageExchange::Send(std::string packet, size_t count, MessageReach reach) {
  Packet stamped{.reach = reach, .data = std::make_shared<const std::string>(std::move(packet))};
  order_.Stamp(stamped, outbox_.present(kToReaders));
  outbox_.Send(std::move(stamped), count);
}

void MessageExchange::Start() {
  started_ = true;
  deliveries_.Start("deliver", 1h, [this] { inbox_.DeliverDue(); });
  reviews_.Start("messages", kReviewPeriod, [this] { Review(); });
}

void MessageExchange::Finish() {
  outbox_.Close();
  const consensus::Time deadline = BootTime() + kFinishTimeout;
  while (started_ && BootTime() < deadline &&
         (outbox_.has_promises() || !to_members_.Finished() || !to_groups_.Finished() ||
          outbox_.WaitsForReaders())) {
    to_members_.Notify();
    to_groups_.Notify();
    std::this_thread::sleep_for(2ms);
  }
  inbox_.Interrupt();
}

void MessageExchange::Stop() {
  reviews_.Stop();
  deliveries_.Stop();
  to_members_.Stop();
  to_groups_.Stop();
  if (started_) outbox_.Review();
}

void MessageExchange::Observe(const LogView& view) {
  // Only this function writes it, always under the driver's lock.
  const auto roles = [](const LogView& of) {
    return std::tie(of.node_id, of.group_id, of.term, of.leader, of.leading, of.alone,
                    of.following);
  };
  if (roles(view) == roles(view_)) return;
  if (view.leader != consensus::kNobody) led_at_ = BootTime();
  outbox_.SetPresent(kToMembers, view.group_id != 0 && !view.alone && !view.following);
  const std::lock_guard lock(mutex_);
  view_ = view;
  if (view.leading && !view.alone && led_term_ != view.term) taking_over_ = view.term;
  if (view.leading) led_term_ = view.term;
  reviews_.Notify();
}

void MessageExchange::Applied() {
  if (inbox_.has_waiting()) deliveries_.Notify();
}

void MessageExchange::Pushed(Audience audience) {
  switch (audience) {
    case kToMembers:
      return to_members_.Notify();
    case kToReaders:
      return parts_.driver.Poke();
    case kToGroups:
      return to_groups_.Notify();
  }
}

std::string MessageExchange::AnswerMember(std::string_view batch) {
  const Status taken = inbox_.TakeFromMember(batch);
  if (messages_wait_) reviews_.Notify();
  return std::string(taken.message());
}

void MessageExchange::Review() {
  consensus::Term taking_over = taking_over_;  // The view is no older than this.
  std::vector<uint64_t> members;
  const LogView view = parts_.driver.Inspect([&](const LogView& now, const consensus::Core& core) {
    for (const consensus::Member& member : core.configuration().members) {
      if (!now.following && member.id != now.node_id) members.push_back(member.id);
    }
    if (now.alone || (now.leading && BootTime() < core.lease_until())) led_at_ = BootTime();
    return now;
  });
  to_members_.SetReceivers(members);

  PacketInbox::Surroundings around{.following = view.following,
                                   .in_cluster = hooks_.other_groups != nullptr};
  if (!view.following) {
    const Route::Contact contact = parts_.mesh.ContactOf(view.leader);
    const std::optional<Card>& leader = contact.card;
    if (leader && !view.leading) led_at_ = std::max(led_at_.load(), contact.heard_at);
    around.term = view.term;
    around.leader = view.leader;
    around.leads = view.leading;
    around.leader_sends = leader && IsPastFirstRelease(leader->revision);
    around.in_touch =
        view.group_id == 0 || view.alone || view.leading || parts_.mesh.Reachable(view.leader);
  }
  if (hooks_.other_groups != nullptr) {
    around.groups = hooks_.other_groups->List();
    std::vector<uint64_t> groups;
    for (const OtherGroups::Entry& group : around.groups) groups.push_back(group.id);
    to_groups_.SetReceivers(groups);
  }
  inbox_.Review(around);
  inbox_.DeliverDue();
  if (taking_over != 0 && (!view.leading || inbox_.SettlePredecessors(view.term, messages_wait_)) &&
      taking_over_.compare_exchange_strong(taking_over, 0)) {
    messages_wait_ = false;
    if (hooks_.resume) hooks_.resume();
  }
  outbox_.Review();
  calls_.CloseOutdated();
}

SenderState MessageExchange::OwnState() const {
  const std::lock_guard lock(mutex_);
  const bool led_by_other = view_.leader != consensus::kNobody && !view_.leading;
  return {.node_id = view_.node_id,
          .boot_id = boot_id_,
          .term = view_.term,
          .led_term = led_term_,
          .may_publish = hooks_.other_groups != nullptr || !led_by_other};
}

Status MessageExchange::SendToMember(NodeId member, PacketSenders::Told& told) {
  const Route::Contact contact = parts_.mesh.ContactOf(member);
  // Looked at before the slice is read, so that nothing can come between.
  const bool leads = parts_.primary.active() || parts_.driver.view().leading;
  const bool closed = outbox_.closed();
  const bool promised = outbox_.has_promises();
  PacketBacklog::Slice slice = outbox_.Read(kToMembers, member);

  if (contact.card && !IsPastFirstRelease(contact.card->revision)) {
    for (const Packet& packet : slice.packets) {
      if (packet.kind == Packet::Kind::kMessages) parts_.mesh.BroadcastTo(member, packet.data);
    }
    outbox_.Acknowledge(kToMembers, member, slice.end);
    return Ok();
  }
  const std::optional<Address> address = AddressFromText(contact.address);
  if (!address || !parts_.mesh.Reachable(member)) return Error("it does not answer");

  SenderState state = OwnState();
  const consensus::Term led_term = state.led_term;
  const bool all_sent = slice.complete && !promised;
  state.last = closed && all_sent;
  state.busy = !all_sent || outbox_.Busy(kToMembers);
  if (led_term == told.finished_term || state.last || (all_sent && !leads)) state.led_term = 0;
  state.may_publish = state.may_publish || state.led_term != 0;
  const consensus::Time now = BootTime();
  if (slice.packets.empty() && told.state == state && now - told.at < kHeartbeat) return Ok();

  const std::string batch = EncodeBatch({std::move(slice.packets), state}, now);
  TRY(const std::string refusal, calls_.Call(*address, batch, kAnswerTimeout).answer);
  if (!refusal.empty()) return Error(refusal);
  outbox_.Acknowledge(kToMembers, member, slice.end);
  told = {state, now, state.led_term == 0 ? led_term : told.finished_term};
  return Ok();
}

Status MessageExchange::SendToGroup(uint64_t group) {
  PacketBacklog::Slice slice = outbox_.Read(kToGroups, group);
  if (slice.packets.empty()) return Ok();
  const PacketBatch batch{std::move(slice.packets)};
  Status sent = hooks_.other_groups->Send(group, EncodeBatch(batch, BootTime()));
  if (sent.code() == ErrorCode::kUnknownRequest) {
    std::string joined;
    for (const Packet& packet : batch.packets) {
      if (packet.kind == Packet::Kind::kMessages) joined += packet.bytes();
    }
    // Not tried again, since such a node would deliver them twice.
    if (!joined.empty()) static_cast<void>(hooks_.other_groups->SendPlain(group, joined));
    sent = Ok();
  }
  if (sent.ok()) outbox_.Acknowledge(kToGroups, group, slice.end);
  return sent;
}

}  // namespace holdfast
