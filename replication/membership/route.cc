#include "replication/membership/route.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "replication/transport/snapshot_transfer.h"
#include "replication/transport/wire.h"

namespace holdfast {
namespace {

using consensus::Append;
using consensus::Core;
using consensus::Message;
using namespace std::chrono_literals;

constexpr size_t kMaxQueuedMessages = 1 << 16;
constexpr size_t kFrameBytes = 2 << 20;
// To copy and send more would keep the driver's lock, and the disk, waiting for longer than it
// takes to wake a thread.
constexpr uint64_t kShortMessageBytes = 16 << 10;
constexpr auto kRedialAfter = 50ms;
constexpr auto kPingInterval = 400ms;
// A peer that is silent for this long has missed two pings.
constexpr auto kAwayAfter = 1s;
constexpr auto kReadAnswerAfter = kPingInterval * 9 / 10;

// Gives nothing if the log has changed since the core made the message.
std::optional<std::vector<StoredEntry>> EntriesOf(const Append& append, const Driver& driver) {
  std::vector<StoredEntry> entries;
  const uint64_t history = append.entries.empty() ? 0 : driver.view().history;
  const consensus::Index last = append.previous.index + append.entries.size();
  while (entries.size() < append.entries.size()) {
    auto slice = driver.Read(history, append.previous.index + entries.size() + 1, last, UINT64_MAX);
    if (!slice.ok()) spdlog::error("Cannot read the log for a peer: {}", slice.status().message());
    if (!slice.ok() || slice->empty()) return std::nullopt;
    for (StoredEntry& entry : *slice) {
      if (entry.term != append.entries[entries.size()].term) return std::nullopt;
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

}  // namespace

Route::Route(consensus::NodeId id, std::string address, Store& store, Driver& driver,
             LocalMember& local_member)
    : id_(id),
      store_(store),
      driver_(driver),
      local_(local_member),
      contact_{.address = std::move(address), .heard_at = BootTime()},
      control_{.timeout = 1s, .ping_interval = kPingInterval},
      bulk_{.timeout = 10s, .ping_interval = 4s} {
  control_.worker.Start("peer-control", kPingInterval, [this] { Round(control_); });
  bulk_.worker.Start("peer-entries", 1s, [this] { Round(bulk_); });
  snapshots_.Start("peer-snapshot", 1h, [this] { SnapshotRound(); });
}

Route::~Route() {
  AskToStop();
  for (Worker* worker : {&control_.worker, &bulk_.worker, &snapshots_}) worker->Stop();
}

void Route::AskToStop() {
  for (Worker* worker : {&control_.worker, &bulk_.worker, &snapshots_}) worker->AskToStop();
  const std::lock_guard lock(mutex_);
  for (const auto& link : {control_.link, bulk_.link, snapshot_link_}) {
    if (link) link->Cancel();
  }
}

void Route::Send(Message message, const LogTail& tail) {
  Lane& lane = std::holds_alternative<Append>(message.body) ? bulk_ : control_;
  std::unique_lock lock(mutex_);
  bool wake = false;
  if (&lane == &bulk_) {
    const consensus::Time now = BootTime();
    const bool was_timed = notice_.due(now).has_value();
    if (notice_.Holds(message, now)) return;
    wake = !was_timed && notice_.due(now);
  }
  if (!SendAtOnce(lane, message, tail)) {
    if (lane.queue.size() < kMaxQueuedMessages) lane.queue.push_back(std::move(message));
    wake = true;
  }
  lock.unlock();
  if (wake) lane.worker.Notify();
}

bool Route::SendAtOnce(Lane& lane, const Message& message, const LogTail& tail) {
  if (!lane.link || !lane.link->direct() || lane.sending || !lane.queue.empty()) return false;
  peer::Frame frame;
  peer::Message& wire = *frame.add_messages() = ToWire(message);
  const auto* append = std::get_if<Append>(&message.body);
  if (append != nullptr && !append->entries.empty()) {
    uint64_t bytes = 0;
    for (const consensus::Entry& entry : append->entries) bytes += entry.size;
    const consensus::Index first = append->previous.index + 1;
    if (bytes > kShortMessageBytes || first < tail.first()) return false;
    AddEntries(tail.Read(first, append->previous.index + append->entries.size(), UINT64_MAX),
               *wire.mutable_append()->mutable_entries());
  }
  return lane.link->TrySend(frame);
}

void Route::SendSnapshot(consensus::SnapshotOrder order) {
  const std::lock_guard lock(mutex_);
  order_ = order;
  snapshots_.Notify();
}

void Route::Broadcast(SharedMessage message) {
  broadcasts_.Push(std::move(message));
  bulk_.worker.Notify();
}

void Route::Announce() {
  const std::lock_guard lock(mutex_);
  control_.ping_at = {};
  control_.worker.Notify();
}

void Route::SetAddress(std::string address) {
  const std::lock_guard lock(mutex_);
  const bool fresh = BootTime() - contact_.heard_at < kAwayAfter;
  if (!fresh || !contact_.card || contact_.card->address.empty())
    contact_.address = std::move(address);
}

void Route::Heard(Card card, consensus::Time at) {
  const std::lock_guard lock(mutex_);
  if (contact_.card && at < contact_.heard_at) return;
  if (!card.address.empty()) contact_.address = card.address;
  // Before it serves, a node may not know how much has committed.
  if (!contact_.card || BootTime() - contact_.heard_at > 2s ||
      (card.serving && !contact_.card->serving)) {
    contact_.commit_when_met = card.commit_index;
  }
  if (!control_.link && at - contact_.heard_at >= kAwayAfter) SkipBackoffs();
  contact_.card = std::move(card);
  contact_.heard_at = at;
}

// The peer is back. TCP would wait a second or more before it repeats what it sent meanwhile.
void Route::SkipBackoffs() {
  if (bulk_.link) bulk_.link->Cancel();
  if (control_.dialing == nullptr) return;
  control_.dial_again = true;
  control_.dialing->Cancel();
}

Route::Contact Route::contact() const {
  const std::lock_guard lock(mutex_);
  return contact_;
}

void Route::Round(Lane& lane) {
  if (BootTime() >= lane.dial_at) {
    const Result<std::shared_ptr<Link>> link = Connect(lane);
    const Status status = link.ok() ? SendQueued(lane, **link) : link.status();
    if (status.ok() && &lane == &bulk_) SleepUntilNoticeIsDue();
    if (status.ok()) return;
    Break(lane, status);
    lane.dial_at = BootTime() + (link.ok() ? 0ms : kRedialAfter);
  }
  // Without a link, the next round comes sooner.
  lane.worker.Sleep(kRedialAfter);
  lane.worker.Notify();
}

void Route::SleepUntilNoticeIsDue() {
  std::unique_lock lock(mutex_);
  const std::optional<consensus::Time> due = notice_.due(BootTime());
  lock.unlock();
  if (!due) return;
  bulk_.worker.Sleep(*due - BootTime());
  bulk_.worker.Notify();
}

Result<std::shared_ptr<Link>> Route::Connect(Lane& lane) {
  std::unique_lock lock(mutex_);
  if (lane.link) return lane.link;
  const bool heard = BootTime() - contact_.heard_at < kAwayAfter;
  lock.unlock();
  // One lane is enough to knock at a peer that is down.
  if (&lane == &bulk_ && !heard) return Error("it does not answer");
  TRY(Greeted greeted, Dial(lane));
  Heard(std::move(greeted.card));
  lock.lock();
  if (&lane == &control_ && !std::exchange(last_complaint_, {}).empty()) {
    spdlog::info("Reached the peer {}", contact_.address);
  }
  lane.link = std::move(greeted.link);
  return lane.link;
}

Result<Greeted> Route::Dial(Lane& lane) {
  const auto watch = [&](Link* link) {
    const std::lock_guard lock(mutex_);
    lane.dialing = link;
  };
  while (true) {
    Result<Greeted> greeted = local_.DialMember(contact().address, Purpose::kMessages, id_, watch);
    const std::lock_guard lock(mutex_);
    if (!std::exchange(lane.dial_again, false)) return greeted;
  }
}

Status Route::SendQueued(Lane& lane, Link& link) {
  while (!lane.worker.stopping()) {
    peer::Frame frame;
    const bool filled = FillFrame(lane, frame);
    if (frame.has_card()) lane.unanswered.push_back(BootTime());
    if (filled) TRY(link.Send(frame, lane.timeout));
    {
      const std::lock_guard lock(mutex_);
      lane.sending = false;
    }
    TRY(ReadAnswers(lane, link));
    if (!filled) break;
  }
  return Ok();
}

// Writes succeed for as long as buffers have room, so only an answer shows that the link works. It
// is read once it should long be there: to wait for it would hold up the lane for a round trip.
Status Route::ReadAnswers(Lane& lane, Link& link) {
  while (!lane.unanswered.empty() && BootTime() - lane.unanswered.front() >= kReadAnswerAfter) {
    const consensus::Duration limit = std::max(lane.timeout, driver_.view().timing.patience());
    peer::Frame answer;
    TRY(link.Receive(answer, limit - kReadAnswerAfter));
    if (&lane == &control_) Heard(FromWire(answer.card()), lane.unanswered.front());
    lane.unanswered.pop_front();
  }
  return Ok();
}

bool Route::FillFrame(Lane& lane, peer::Frame& frame) {
  std::unique_lock lock(mutex_);
  lane.sending = true;
  if (auto notice = &lane == &bulk_ ? notice_.TakeDue(BootTime()) : std::nullopt) {
    lane.queue.push_back(*std::move(notice));
  }
  const bool ping = BootTime() >= lane.ping_at;
  if (ping) lane.ping_at = BootTime() + lane.ping_interval;
  for (size_t bytes = 0; bytes < kFrameBytes && !lane.queue.empty();) {
    const Message message = std::move(lane.queue.front());
    lane.queue.pop_front();
    lock.unlock();
    peer::Message wire = ToWire(message);
    const auto* append = std::get_if<Append>(&message.body);
    const auto entries = append != nullptr ? EntriesOf(*append, driver_) : std::nullopt;
    if (entries) AddEntries(*entries, *wire.mutable_append()->mutable_entries());
    if (entries || append == nullptr) {
      bytes += wire.ByteSizeLong();
      *frame.add_messages() = std::move(wire);
    }
    lock.lock();
  }
  lock.unlock();
  if (&lane == &bulk_) broadcasts_.MoveInto(frame);
  if (ping) *frame.mutable_card() = ToWire(local_.card());
  return ping || frame.messages_size() > 0 || frame.broadcasts_size() > 0;
}

void Route::Break(Lane& lane, const Status& why) {
  // After a wipe, the configuration names this node's former ID for a while.
  const bool expected = lane.worker.stopping() || contact().address == local_.card().address;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Link> link = std::move(lane.link);
  const bool lost_entries = &lane == &bulk_ && (link || !lane.queue.empty());
  lane.queue.clear();
  lane.unanswered.clear();
  if (&lane == &bulk_) {
    broadcasts_.Clear();
  } else {
    // The others would take far longer to notice.
    for (const auto& other : {bulk_.link, snapshot_link_}) {
      if (other && !link) other->Cancel();
    }
    if (!expected && std::exchange(last_complaint_, why.message()) != why.message()) {
      spdlog::warn("Cannot reach the peer {}: {}", contact_.address, why.message());
    }
  }
  lock.unlock();
  if (lost_entries) driver_.Step([&](Core& core, const LogView&) { core.Unreachable(id_); });
}

void Route::SnapshotRound() {
  std::unique_lock lock(mutex_);
  const std::optional<consensus::SnapshotOrder> order = std::exchange(order_, std::nullopt);
  lock.unlock();
  if (!order) return;
  const Status sent = StreamSnapshot(*order);
  lock.lock();
  const std::shared_ptr<Link> link = std::move(snapshot_link_);
  lock.unlock();
  if (!sent.ok() && !snapshots_.stopping()) {
    spdlog::warn("The snapshot for {} failed: {}", contact().address, sent.message());
    snapshots_.Sleep(500ms);
    snapshots_.Notify();
  }
  driver_.Step([&](Core& core, const LogView&) { core.SnapshotEnded(*order, BootTime()); });
}

Status Route::StreamSnapshot(const consensus::SnapshotOrder& order) {
  const std::string address = contact().address;
  TRY(Greeted greeted, local_.DialMember(address, Purpose::kSnapshot, id_));
  const std::shared_ptr<Link> link = std::move(greeted.link);
  {
    const std::lock_guard lock(mutex_);
    snapshot_link_ = link;
  }
  TRY(auto reader, store_.ReadSnapshot());
  spdlog::info("Sending a snapshot of {} bytes to {}", reader->info().stored_bytes, address);
  peer::Frame frame;
  frame.set_term(order.term);
  TRY(link->Send(frame, bulk_.timeout));
  TRY(holdfast::SendSnapshot(*link, *reader, [&] {
    const LogView view = driver_.view();
    return view.leading && view.term == order.term && !snapshots_.stopping();
  }));
  reader.reset();
  return link->Receive(frame, 60s);
}

}  // namespace holdfast
