#include "replication/transport/wire.h"

#include <algorithm>
#include <chrono>

#include "replication/log/stored_form.h"
#include "storage/durable/rows.h"

namespace holdfast {
namespace {

using namespace consensus;  // NOLINT(google-build-using-namespace): every type here is from it.

uint32_t PromiseToWire(Duration promise) {
  return static_cast<uint32_t>(promise / std::chrono::milliseconds(1));
}

Duration PromiseFromWire(uint32_t ms) {
  return ms == 0 ? kBasePromise : std::chrono::milliseconds(ms);
}

// One that only a later release knows is taken for the worst.
Readiness ReadinessFromWire(uint32_t number) {
  return static_cast<Readiness>(std::min(number, static_cast<uint32_t>(Readiness::kDiskFailed)));
}

void Put(const VoteRequest& body, peer::Message& wire) {
  auto& out = *wire.mutable_vote_request();
  *out.mutable_last() = ToWire(body.last);
  out.set_pre_vote(body.pre_vote);
  out.set_handover(body.handover);
}

void Put(const VoteReply& body, peer::Message& wire) {
  auto& out = *wire.mutable_vote_reply();
  out.set_pre_vote(body.pre_vote);
  out.set_granted(body.granted);
  out.set_readiness(static_cast<uint32_t>(body.readiness));
  out.set_priority(body.priority);
}

void Put(const Append& body, peer::Message& wire) {
  auto& out = *wire.mutable_append();
  *out.mutable_previous() = ToWire(body.previous);
  out.set_report_written(body.report_written);
  out.set_notice(body.notice);
  out.set_commit_index(body.commit_index);
}

void Put(const AppendAccepted& body, peer::Message& wire) {
  auto& out = *wire.mutable_append_accepted();
  out.set_synced_index(body.synced_index);
  out.set_written_index(body.written_index);
}

void Put(const AppendRejected& body, peer::Message& wire) {
  auto& out = *wire.mutable_append_rejected();
  out.set_previous_index(body.previous_index);
  *out.mutable_hint() = ToWire(body.hint);
}

void Put(const Heartbeat& body, peer::Message& wire) {
  auto& out = *wire.mutable_heartbeat();
  out.set_sent_at(body.sent_at.count());
  out.set_commit_index(body.commit_index);
  out.set_rank(body.rank);
  *out.mutable_counted() = ToWire(body.counted);
  out.set_term_start(body.term_start);
  out.set_repair_id(body.repair.id);
  out.set_repair_index(body.repair.index);
  out.set_timeout_ms(PromiseToWire(body.timeout));
}

void Put(const HeartbeatReply& body, peer::Message& wire) {
  auto& out = *wire.mutable_heartbeat_reply();
  out.set_sent_at(body.sent_at.count());
  out.set_priority(body.priority);
  out.set_repair_id(body.repair_id);
  out.set_promise_ms(PromiseToWire(body.promise));
  out.set_readiness(static_cast<uint32_t>(body.readiness));
}

void Put(const TimeoutNow& /*body*/, peer::Message& wire) { wire.mutable_timeout_now(); }

// It is made where a snapshot has arrived, and never sent.
void Put(const InstallSnapshot& /*body*/, peer::Message& /*wire*/) { INVARIANT(false); }

}  // namespace

peer::Card ToWire(const Card& card) {
  peer::Card wire;
  wire.set_node_id(card.node_id);
  wire.set_group_id(card.group_id);
  wire.set_disk_id(card.disk_id);
  wire.set_address(card.address);
  wire.set_sentinel_port(card.sentinel_port);
  wire.set_priority(card.priority);
  wire.set_term(card.term);
  wire.set_commit_index(card.commit_index);
  wire.set_label(card.label);
  wire.set_revision(card.revision);
  wire.set_readiness(static_cast<uint32_t>(card.readiness));
  wire.set_serving(card.serving);
  wire.set_following(card.following);
  wire.mutable_peers()->Add(card.peers.begin(), card.peers.end());
  return wire;
}

Card FromWire(const peer::Card& card) {
  return {.node_id = card.node_id(),
          .group_id = card.group_id(),
          .disk_id = card.disk_id(),
          .address = card.address(),
          .sentinel_port = static_cast<uint16_t>(card.sentinel_port()),
          .priority = card.priority(),
          .term = card.term(),
          .serving = card.serving(),
          .following = card.following(),
          .peers = {card.peers().begin(), card.peers().end()},
          .commit_index = card.commit_index(),
          .label = card.label(),
          .revision = card.revision(),
          .readiness = ReadinessFromWire(card.readiness())};
}

peer::Position ToWire(Position position) {
  peer::Position wire;
  wire.set_index(position.index);
  wire.set_term(position.term);
  return wire;
}

Position FromWire(const peer::Position& position) { return {position.index(), position.term()}; }

void AddEntries(const std::vector<StoredEntry>& entries, WireEntries& wire) {
  for (const StoredEntry& entry : entries) *wire.Add() = ToRow(entry);
}

Result<std::vector<Entry>> TakeEntries(WireEntries& wire) {
  std::vector<Entry> entries;
  for (stored::Entry& row : wire) {
    TRY(Entry entry, FromStored(TakeRow(row)));
    entries.push_back(std::move(entry));
  }
  return entries;
}

peer::Message ToWire(const Message& message) {
  peer::Message wire;
  wire.set_term(message.term);
  std::visit([&](const auto& body) { Put(body, wire); }, message.body);
  return wire;
}

Result<Message::Body> TakeBody(peer::Message& wire) {
  switch (wire.body_case()) {
    case peer::Message::kVoteRequest: {
      const auto& in = wire.vote_request();
      return VoteRequest{FromWire(in.last()), in.pre_vote(), in.handover()};
    }
    case peer::Message::kVoteReply: {
      const auto& in = wire.vote_reply();
      return VoteReply{in.pre_vote(), in.granted(), in.priority(),
                       ReadinessFromWire(in.readiness())};
    }
    case peer::Message::kAppend: {
      auto& in = *wire.mutable_append();
      TRY(std::vector<Entry> entries, TakeEntries(*in.mutable_entries()));
      return Append{FromWire(in.previous()), std::move(entries), in.commit_index(),
                    in.report_written(), in.notice()};
    }
    case peer::Message::kAppendAccepted:
      return AppendAccepted{wire.append_accepted().synced_index(),
                            wire.append_accepted().written_index()};
    case peer::Message::kAppendRejected: {
      const auto& in = wire.append_rejected();
      return AppendRejected{in.previous_index(), FromWire(in.hint())};
    }
    case peer::Message::kHeartbeat: {
      const auto& in = wire.heartbeat();
      return Heartbeat{Time(in.sent_at()),
                       in.commit_index(),
                       in.rank(),
                       FromWire(in.counted()),
                       in.term_start(),
                       {in.repair_id(), in.repair_index()},
                       PromiseFromWire(in.timeout_ms())};
    }
    case peer::Message::kHeartbeatReply: {
      const auto& in = wire.heartbeat_reply();
      return HeartbeatReply{Time(in.sent_at()), in.priority(), in.repair_id(),
                            PromiseFromWire(in.promise_ms()), ReadinessFromWire(in.readiness())};
    }
    case peer::Message::kTimeoutNow:
      return TimeoutNow{};
    case peer::Message::BODY_NOT_SET:
      break;
  }
  return Error("a message is of an unknown kind");
}

}  // namespace holdfast
