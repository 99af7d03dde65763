#include "replication/followers/upstream.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "base/address.h"
#include "replication/followers/packet_feed.h"
#include "replication/transport/broadcasts.h"
#include "replication/transport/snapshot_transfer.h"
#include "replication/transport/wire.h"

namespace holdfast {
namespace {

using consensus::Core;
using namespace std::chrono_literals;

constexpr auto kTimeout = 3s;
// How long a source may be out of touch with its primary before another member is tried.
constexpr auto kPatience = 2s;
// A source sends a frame every 200 ms.
constexpr auto kFarewellWithin = 500ms;
// The core takes entries from a leader. Its answers go nowhere, as there is no route to this one.
constexpr consensus::NodeId kStandIn = UINT64_MAX;

}  // namespace

Upstream::Upstream(Store& store, Driver& driver, Persister& persister, LocalMember& local_member,
                   PacketInbox& inbox, std::optional<Address> source,
                   std::function<void(std::string)> deliver)
    : store_(store),
      driver_(driver),
      persister_(persister),
      local_(local_member),
      inbox_(inbox),
      deliver_(std::move(deliver)),
      state_{.source = std::move(source)} {}

void Upstream::Start() {
  worker_.Start("upstream", 0s, [this] {
    Round();
    worker_.Sleep(state().source ? consensus::Duration(200ms) : 1h);
  });
}

void Upstream::SetSource(std::optional<Address> source) {
  std::unique_lock lock(mutex_);
  changing_ = true;
  const auto between_rounds = [this] { return !in_round_; };
  // A source that answers gets a farewell.
  if (state_.link_up) round_ended_.wait_for(lock, kFarewellWithin, between_rounds);
  if (link_) link_->Cancel();
  round_ended_.wait(lock, between_rounds);
  changing_ = false;
  state_ = {.source = std::move(source)};
  ordered_ = true;
  attempts_ = 0;
  last_complaint_.clear();
  worker_.Notify();
}

Upstream::State Upstream::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Upstream::Round() {
  std::unique_lock lock(mutex_);
  const std::optional<Address> source = state_.source;
  if (!source || changing_) return;
  in_round_ = true;
  lock.unlock();
  const std::vector<Address> candidates = Candidates(*source);
  const Address& node = candidates[attempts_++ % candidates.size()];
  const Status ended = Session(*source, node, candidates.size() > 1);

  lock.lock();
  state_ = {.source = source};
  const std::shared_ptr<Link> link = std::move(link_);
  const bool expected = changing_ || worker_.stopping() || (node != *source && !link);
  const bool is_news =
      !expected && std::exchange(last_complaint_, ended.message()) != ended.message();
  in_round_ = false;
  round_ended_.notify_all();
  lock.unlock();
  if (is_news) spdlog::warn("Cannot follow {}: {}", AddressText(node), ended.message());
}

std::vector<Address> Upstream::Candidates(const Address& source) const {
  std::vector<Address> candidates = {source};
  if (store_.contents().identity.followed != AddressText(source)) return candidates;
  for (const consensus::Member& member : driver_.configuration().members) {
    const std::optional<Address> address = AddressFromText(member.address);
    if (address && *address != source) candidates.push_back(*address);
  }
  return candidates;
}

Status Upstream::Session(const Address& source, const Address& node, bool has_alternatives) {
  TRY(driver_.failure());
  TRY(Greeted greeted, local_.DialSource(node));
  TRY(const bool full, NeedsFullSync(source, node, greeted.card));
  const std::shared_ptr<Link> link = std::move(greeted.link);
  {
    const std::lock_guard lock(mutex_);
    if (changing_) return Error("the source is changing");
    link_ = link;
  }
  const Identity stored = store_.contents().identity;
  const Identity identity{stored.node_id, greeted.card.group_id, AddressText(source),
                          node == source ? greeted.card.disk_id : stored.followed_disk};
  if (!full && identity != stored) {
    TRY(persister_.Replace(
        [&](const Store::Contents&) { return Store::Change{.identity = identity}; }));
  }
  ordered_ = ordered_ && full;
  spdlog::info("Following {}", AddressText(node));
  return Copy(*link, identity, full, has_alternatives);
}

Result<bool> Upstream::NeedsFullSync(const Address& source, const Address& node,
                                     const Card& card) const {
  const Identity stored = store_.contents().identity;
  if (card.disk_id == store_.disk_id() && card.address == local_.card().address) {
    return Error("it is this node itself");
  }
  if (!stored.followed.empty() && card.group_id == stored.group_id) return false;
  if (node != source) return Error("it is in another group");
  const bool wiped = stored.followed == AddressText(source) && card.disk_id != stored.followed_disk;
  if (wiped && !ordered_) {
    return Error(
        "it has lost the data that this replica copied. The copy is kept: REPLICAOF NO ONE serves "
        "it, and naming the source again with REPLICAOF discards it");
  }
  return true;
}

Status Upstream::Copy(Link& link, const Identity& identity, bool full, bool has_alternatives) {
  BroadcastJoiner joiner;
  consensus::Time in_touch_at = BootTime();
  std::pair<consensus::NodeId, Readiness> told;
  while (true) {
    peer::Frame frame;
    // A full sync gives this node another ID than it greeted with.
    const LogView view = driver_.view();
    const std::pair own(view.node_id, view.readiness);
    if (std::exchange(told, own) != own) *frame.mutable_card() = ToWire(local_.card());
    const bool unled = has_alternatives && BootTime() - in_touch_at > kPatience;
    const bool leaves = changing_ || unled;
    frame.set_farewell(leaves);
    const auto last = [](const LogView&, const Core& core) { return core.log().last(); };
    if (!full) *frame.mutable_has() = ToWire(driver_.Inspect(last));
    frame.set_takes_packets(true);
    TRY(link.Send(frame, kTimeout));
    // After a farewell this only waits for the source to have read it.
    Result<std::string> received = ReceiveWithPackets(link, frame, kTimeout);
    if (leaves) return Error(unled ? "it has no primary" : "the source is changing");
    TRY(const std::string packets, std::move(received));
    if (frame.has_snapshot()) {
      TRY(FullSync(link, frame, identity));
      full = false;
      in_touch_at = BootTime();
      continue;
    }
    TRY(Append(frame));
    if (!frame.more() && !frame.primary().empty() && driver_.view().damaged) {
      TRY(persister_.Replace(
          [](const Store::Contents&) { return Store::Change{.damaged = false}; }));
    }
    TRY(inbox_.TakeFromSource(packets));
    TRY(joiner.Take(frame, deliver_));
    last_complaint_.clear();
    const std::lock_guard lock(mutex_);
    state_.primary = AddressFromText(frame.primary());
    state_.full_sync = state_.full_sync && frame.more();
    state_.link_up = !state_.full_sync;
    state_.heard_at = BootTime();
    if (state_.primary) in_touch_at = BootTime();
  }
}

Status Upstream::FullSync(Link& link, const peer::Frame& head, Identity identity) {
  {
    const std::lock_guard lock(mutex_);
    state_.link_up = false;
    state_.full_sync = true;
  }
  spdlog::info("Receiving a snapshot of {} bytes", head.snapshot().stored_bytes());
  // The copied log may name this node, as a member in some former life.
  identity.node_id = RandomId();
  TRY(ReceiveSnapshot(link, head, store_, [&](const SnapshotInfo& snapshot) {
    return persister_.Replace([&](const Store::Contents&) {
      return Store::Change{identity, StoredVote{snapshot.term}, snapshot, true};
    });
  }));
  ordered_ = false;
  return Ok();
}

Status Upstream::Append(peer::Frame& frame) {
  if (frame.entries().empty()) return Ok();
  const consensus::Index first = frame.entries(0).index();
  TRY(std::vector<consensus::Entry> entries, TakeEntries(*frame.mutable_entries()));
  const consensus::Index last = first + entries.size() - 1;
  driver_.Step([&](Core& core, const LogView& view) {
    if (first != view.last + 1) return;
    const consensus::Term term = std::max(core.term(), entries.back().term);
    core.Receive({kStandIn, view.node_id, term,
                  consensus::Append{core.log().last(), std::move(entries), last}},
                 BootTime());
  });
  persister_.Flush();
  TRY(driver_.failure());
  return driver_.view().synced >= last ? Ok() : Error("its entries do not continue this log");
}

}  // namespace holdfast
