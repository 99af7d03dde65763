#include "replication/messages/inbox.h"

#include <algorithm>
#include <utility>

#include "base/worker.h"

namespace holdfast {
namespace {

using consensus::Duration;
using consensus::Time;
using Kind = Packet::Kind;
using namespace std::chrono_literals;

// A longer time between two reviews was a stall of this process.
constexpr Duration kLongestStep = 300ms;
constexpr std::string_view kMemberIsGone = "a node that may have had messages unsent is gone";

// Makes `gap` stand for `other` too.
void Widen(Packet& gap, const Packet& other) {
  gap.at = std::max(gap.at, other.at);
  if (other.reach == MessageReach::kGroup) gap.reach = MessageReach::kGroup;
}

}  // namespace

PacketInbox::PacketInbox(PacketOutbox& outbox, const LogOrder& order, Hooks hooks)
    : outbox_(outbox),
      order_(order),
      hooks_(std::move(hooks)),
      started_(BootTime()),
      reviewed_at_(started_) {}

Result<PacketBatch> PacketInbox::Open(std::string_view bytes) const {
  if (outbox_.closed()) return Error("the node is stopping");
  return DecodeBatch(bytes, BootTime());
}

Status PacketInbox::TakeFromMember(std::string_view bytes) {
  TRY(const PacketBatch batch, Open(bytes));
  {
    std::unique_lock lock(mutex_);
    if (watch_.Heard(batch.sender, term_, clocks())) MissMember(BootTime(), false);
    watch_changed_.notify_all();
    watch_changed_.wait(lock, [&] {
      return interrupted_ || batch.packets.empty() ||
             !watch_.AwaitsPrimaryBefore(batch.sender.led_term);
    });
    if (batch.sender.led_term != 0 && !batch.packets.empty()) {
      if (const auto until = watch_.GiveUpOnSilentPrimaries()) MissMember(*until, false);
    }
    Accept(batch, {kToReaders});
  }
  DeliverDue();
  return Ok();
}

Status PacketInbox::TakeFromGroup(std::string_view bytes) {
  TRY(PacketBatch batch, Open(bytes));
  for (Packet& packet : batch.packets) order_.Stamp(packet, outbox_.present(kToReaders));
  {
    const std::lock_guard lock(mutex_);
    Accept(batch, {kToMembers, kToReaders});
  }
  DeliverDue();
  return Ok();
}

Status PacketInbox::TakeFromSource(std::string_view bytes) {
  TRY(const PacketBatch batch, Open(bytes));
  {
    const std::lock_guard lock(mutex_);
    const Time now = BootTime();
    // The source has forgotten this node by now, and may not even have numbered its messages.
    if (now - source_heard_at_.value_or(now) > kReaderKeptFor * 9 / 10) {
      Miss(MessageReach::kGroup, "this node was away from its source for too long", now);
    }
    source_heard_at_ = now;
    in_touch_at_ = awake_;
    Accept(batch, {kToReaders});
  }
  DeliverDue();
  return Ok();
}

void PacketInbox::Accept(const PacketBatch& batch, std::initializer_list<Audience> pass_to) {
  for (const Packet& packet : batch.packets) {
    if (outbox_.IsOwn(packet)) continue;
    const StreamHeads::Verdict verdict = heads_.Advance(packet);
    if (!verdict.fresh) continue;
    // A hole is not passed on as a gap: the others may have had those packets by another way.
    outbox_.Forward(packet, pass_to);
    if (verdict.missed_until) {
      Enqueue(GapUntil(*verdict.missed_until, packet.reach, "their sender has them no longer"));
    }
    if (packet.kind != Kind::kOmitted) Enqueue(packet);
  }
}

void PacketInbox::Enqueue(Packet packet) {
  if (packet.at < started_) return;
  if (budget_.exceeded()) {
    // So long a queue has a last packet that is not the one being delivered.
    if (waiting_.back().packet.kind == Kind::kGap) return Widen(waiting_.back().packet, packet);
    packet = GapUntil(packet.at, packet.reach, "too many were waiting for this node's log");
  }
  budget_.Add(packet);
  waiting_.push_back({std::move(packet), awake_});
  has_waiting_ = true;
}

std::optional<PacketInbox::Waiting> PacketInbox::First() {
  const std::lock_guard lock(mutex_);
  has_waiting_ = !waiting_.empty();
  return waiting_.empty() ? std::nullopt : std::optional(waiting_.front());
}

void PacketInbox::DeliverDue() {
  if (!has_waiting_) return;
  const std::lock_guard delivering(delivery_mutex_);
  DeliverWaiting();
}

bool PacketInbox::DeliverWaiting() {
  std::optional<Packet> gap;  // Those that come in a row are reported as one.
  const auto report = [&] {
    if (!gap) return;
    hooks_.missed({gap->reach, BootTime() - gap->at, gap->bytes()});
    gap.reset();
  };
  std::optional<Waiting> first;
  while ((first = First())) {
    Packet& packet = first->packet;
    const LogOrder::Turn turn =
        packet.kind == Kind::kGap ? LogOrder::Turn::kCome : order_.TurnOf(packet);
    {
      const std::lock_guard lock(mutex_);
      if (turn == LogOrder::Turn::kLater && awake_ - first->since <= kMessagePatience) break;
      budget_.Remove(packet);
      waiting_.pop_front();
    }
    if (turn != LogOrder::Turn::kCome) {
      packet = GapUntil(packet.at, packet.reach, "this node lacks the writes that they follow");
    }
    if (packet.kind != Kind::kGap) {
      report();
      hooks_.deliver(std::string(packet.bytes()));
    } else if (gap) {
      Widen(*gap, packet);
    } else {
      gap = packet;
    }
  }
  report();
  return !first;
}

void PacketInbox::Review(const Surroundings& around) {
  const std::lock_guard lock(mutex_);
  const Time now = BootTime();
  awake_ += std::min(now - std::exchange(reviewed_at_, now), kLongestStep);
  term_ = around.term;
  watch_.set_in_cluster(around.in_cluster);
  if (around.leader_sends) watch_.Expect(around.leader, around.term, clocks());
  if (watch_.Review(around.term, around.leader, around.leads, clocks())) {
    // A node that has no primary is more likely the one that is cut off.
    MissMember(now, around.in_touch);
    // A member whose link to that one broke earlier has given it up, while it went on publishing.
    if (around.in_cluster && around.leads) {
      outbox_.Forward(GapUntil(now, MessageReach::kGroup, kMemberIsGone), {kToMembers});
    }
  }
  watch_changed_.notify_all();

  if (!around.following) source_heard_at_.reset();
  if (around.in_touch) in_touch_at_ = awake_;
  if (awake_ - in_touch_at_ > kMessagePatience) {
    in_touch_at_ = awake_;
    Miss(MessageReach::kGroup, "this node is cut off from its primary", now);
  }
  if (groups_.Review(around.groups, awake_)) {
    Miss(MessageReach::kCluster, "another group is down", now);
  }
}

bool PacketInbox::SettlePredecessors(consensus::Term term, bool has_messages) {
  const std::lock_guard delivering(delivery_mutex_);
  std::unique_lock lock(mutex_);
  if (watch_.AwaitsPrimaryBefore(term) || (!has_messages && watch_.HasSilentPrimary()))
    return false;
  if (const auto until = watch_.GiveUpOnSilentPrimaries()) MissMember(*until, true);
  lock.unlock();
  return DeliverWaiting();
}

void PacketInbox::Miss(MessageReach reach, std::string_view cause, Time until) {
  const Packet gap = GapUntil(until, reach, cause);
  outbox_.Forward(gap, {kToReaders});
  Enqueue(gap);
}

void PacketInbox::MissMember(Time until, bool tell_other_groups) {
  Miss(MessageReach::kGroup, kMemberIsGone, until);
  if (!tell_other_groups) return;
  outbox_.Forward(GapUntil(until, MessageReach::kCluster, kMemberIsGone), {kToGroups});
}

SenderWatch::Clocks PacketInbox::clocks() const { return {BootTime(), awake_}; }

void PacketInbox::Interrupt() {
  const std::lock_guard lock(mutex_);
  interrupted_ = true;
  watch_changed_.notify_all();
}

}  // namespace holdfast
