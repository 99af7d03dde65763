#include "replication/membership/mesh.h"

#include <spdlog/spdlog.h>

#include "replication/transport/snapshot_transfer.h"
#include "replication/transport/wire.h"

namespace holdfast {
namespace {

using consensus::NodeId;
using namespace std::chrono_literals;

constexpr auto kSilenceTimeout = 12s;
constexpr auto kDeafAfterStall = 5s;

}  // namespace

Mesh::Mesh(Store& store, Driver& driver, Persister& persister, LocalMember& local_member,
           Hooks hooks)
    : store_(store),
      driver_(driver),
      persister_(persister),
      local_(local_member),
      hooks_(std::move(hooks)) {}

void Mesh::AskToStop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  for (const auto& [id, known] : routes_) known.route->AskToStop();
}

void Mesh::Stop() {
  // The routes' threads may be waiting for the lock.
  std::unique_lock lock(mutex_);
  const auto routes = std::exchange(routes_, {});
  lock.unlock();
}

Mesh::Known* Mesh::RouteTo(NodeId id, const std::string& address) {
  if (stopped_) return nullptr;
  Known& known = routes_[id];
  if (!known.route) known.route = std::make_unique<Route>(id, address, store_, driver_, local_);
  return &known;
}

void Mesh::Observe(const LogView& view, const consensus::Core& core) {
  reachable_for_.store(view.timing.patience(), std::memory_order_relaxed);
  const consensus::Configuration nobody;
  const consensus::Configuration& members = view.following ? nobody : core.configuration();
  // Only this function writes it, always under the driver's lock.
  if (members == members_) return;
  const std::lock_guard lock(mutex_);
  members_ = members;
  for (const consensus::Member& member : members_.members) {
    if (member.id == view.node_id) continue;
    if (Known* known = RouteTo(member.id, member.address)) known->route->SetAddress(member.address);
  }
}

void Mesh::Send(consensus::Message message, const LogTail& tail) {
  const std::lock_guard lock(mutex_);
  const auto found = routes_.find(message.to);
  if (found != routes_.end()) found->second.route->Send(std::move(message), tail);
}

void Mesh::SendSnapshot(consensus::SnapshotOrder order) {
  const std::lock_guard lock(mutex_);
  const auto found = routes_.find(order.to);
  if (found != routes_.end()) found->second.route->SendSnapshot(order);
}

void Mesh::Broadcast(const SharedMessage& message) {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, known] : routes_) {
    if (members_.Find(id) != nullptr) known.route->Broadcast(message);
  }
}

void Mesh::BroadcastTo(NodeId id, const SharedMessage& message) {
  const std::lock_guard lock(mutex_);
  const auto found = routes_.find(id);
  if (found != routes_.end()) found->second.route->Broadcast(message);
}

void Mesh::Announce() {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, known] : routes_) known.route->Announce();
}

Route::Contact Mesh::ContactOf(NodeId id) const {
  const std::lock_guard lock(mutex_);
  const auto found = routes_.find(id);
  return found == routes_.end() ? Route::Contact() : found->second.route->contact();
}

bool Mesh::Reachable(NodeId id) const {
  const Route::Contact contact = ContactOf(id);
  return contact.card && BootTime() - contact.heard_at < reachable_for_.load();
}

void Mesh::Prune() {
  std::vector<std::unique_ptr<Route>> needless;
  const std::lock_guard lock(mutex_);
  for (auto at = routes_.begin(); at != routes_.end();) {
    if (members_.Find(at->first) != nullptr || BootTime() < at->second.needed_until) {
      ++at;
      continue;
    }
    needless.push_back(std::move(at->second.route));
    at = routes_.erase(at);
  }
}

void Mesh::NoteSender(const Card& card, bool fresh, bool needs_answers) {
  const std::lock_guard lock(mutex_);
  const bool is_new = !routes_.contains(card.node_id);
  if (is_new && !needs_answers) return;
  Known* known = RouteTo(card.node_id, card.address);
  if (known == nullptr) return;
  if (needs_answers) known->needed_until = BootTime() + 5s;
  if (fresh || is_new) known->route->Heard(card);
}

Status Mesh::ServeMessages(Link& link, const Hello& hello) {
  Card card = hello.card;
  NoteSender(card, true, false);
  BroadcastJoiner joiner;
  while (true) {
    peer::Frame frame;
    TRY(link.Receive(frame, kSilenceTimeout));
    if (frame.has_card()) card = FromWire(frame.card());
    if (card.group_id != hello.card.group_id || card.node_id != hello.card.node_id) {
      return Error("it has left the group");
    }
    NoteSender(card, frame.has_card(), frame.messages_size() > 0);
    TRY(Receive(frame, hello));
    if (frame.has_card()) {
      peer::Frame answer;
      *answer.mutable_card() = ToWire(local_.card());
      if (answer.card().group_id() != card.group_id) return Error("this node has left the group");
      TRY(link.Send(answer, kSilenceTimeout));
      hooks_.card_heard();
    }
    if (frame.broadcasts_size() > 0 && driver_.configuration().Find(card.node_id) != nullptr) {
      TRY(joiner.Take(frame, hooks_.deliver));
    }
  }
}

Status Mesh::Receive(peer::Frame& frame, const Hello& hello) {
  std::vector<consensus::Message> messages;
  for (peer::Message& wire : *frame.mutable_messages()) {
    TRY(consensus::Message::Body body, TakeBody(wire));
    messages.push_back({hello.card.node_id, hello.to, wire.term(), std::move(body)});
  }
  // Answering heartbeats would keep a primary in office that can commit nothing, and its clients
  // waiting for ever.
  if (messages.empty() || persister_.stalled_for() > kDeafAfterStall) return Ok();
  driver_.Step([&](consensus::Core& core, const LogView& view) {
    if (view.group_id != hello.card.group_id) return;
    for (consensus::Message& message : messages) core.Receive(std::move(message), BootTime());
  });
  return Ok();
}

Status Mesh::ServeSnapshot(Link& link, const Hello& hello) {
  peer::Frame opening;
  peer::Frame head;
  TRY(link.Receive(opening, kSilenceTimeout));
  TRY(link.Receive(head, kSilenceTimeout));
  const auto receive = [&] {
    spdlog::info("Receiving a snapshot of {} bytes from {}", head.snapshot().stored_bytes(),
                 hello.card.address);
    return ReceiveSnapshot(link, head, store_, [&](const SnapshotInfo& snapshot) {
      return persister_.Install(snapshot, hello.card.group_id, hello.card.node_id, opening.term());
    });
  };
  TRY(incoming_snapshot_.Run(link, opening.term(), receive));
  return link.Send({}, kSilenceTimeout);
}

}  // namespace holdfast
