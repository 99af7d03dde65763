#include "replication/followers/feeds.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/address.h"
#include "replication/transport/snapshot_transfer.h"
#include "replication/transport/wire.h"

namespace holdfast {
namespace {

using consensus::Index;
using consensus::Position;
using namespace std::chrono_literals;

constexpr size_t kMaxFeeds = 128;
constexpr uint64_t kFrameBytes = 4 << 20;
constexpr auto kHeartbeat = 200ms;
constexpr auto kTimeout = 10s;
constexpr auto kInstallTimeout = 60s;

// Whether this log can go on from a replica's last entry, now or once more has committed here.
bool Continues(Position has, const LogView& view, const consensus::Core& core) {
  if (core.log().Holds(has)) return true;
  // One that is ahead came from another member. But a primary has all that ever committed, unless
  // it was started from an old copy of its directory.
  const bool has_all = view.alone || (view.serving && BootTime() < core.lease_until());
  return has.index > view.commit && !has_all;
}

}  // namespace

Feeds::Feeds(Store& store, Driver& driver, Primary& primary, PacketOutbox& outbox, Hooks hooks)
    : store_(store),
      driver_(driver),
      primary_(primary),
      outbox_(outbox),
      hooks_(std::move(hooks)) {}

Status Feeds::Available() const {
  const LogView view = driver_.view();
  if (view.group_id == 0) return Error("it has no data yet");
  if (view.alone && !(primary_.wants_logging() && primary_.fully_logged())) {
    return Error("it keeps no log to follow: it needs appendonly yes and a disk with room");
  }
  return Ok();
}

Status Feeds::Serve(Link& link, const Hello& hello, const std::function<bool()>& entitled) {
  std::unique_lock lock(mutex_);
  if (feeds_.size() >= kMaxFeeds) return Error("it has too many read replicas");
  const auto feed = feeds_.emplace(feeds_.end());
  feed->reader = {.card = hello.card, .heard_at = BootTime()};
  missing_.Found(hello.card);
  lock.unlock();
  hooks_.changed();
  spdlog::info("The read replica {} is connected", hello.card.address);
  Status ended = Run(link, *feed, entitled);
  spdlog::info("The read replica {} is gone: {}", hello.card.address,
               ended.ok() ? "it follows this node no longer" : ended.message());
  lock.lock();
  const Reader last = feed->reader;
  feeds_.erase(feed);
  const auto is_back = [&](const Feed& other) {
    return other.reader.card.address == last.card.address;
  };
  if (!ended.ok() && std::ranges::none_of(feeds_, is_back)) {
    missing_.Add({last.card, last.synced, last.heard_at});
  }
  return ended;
}

Status Feeds::Run(Link& link, Feed& feed, const std::function<bool()>& entitled) {
  const LogView first = driver_.view();
  uint64_t history = first.history;
  PacketFeed packets(outbox_, feed.reader.card, feed.broadcasts);
  peer::Frame answer;
  TRY(link.Receive(answer, kTimeout));
  while (!answer.farewell()) {
    packets.Answered(answer);
    const Position has = FromWire(answer.has());
    bool continues = false;
    const LogView view = driver_.Inspect([&](const LogView& now, const consensus::Core& core) {
      continues = answer.has_has() && now.history == history && Continues(has, now, core);
      return now;
    });
    if (view.group_id != first.group_id) return Error("its data was replaced");
    if (!entitled()) return Error("its user may no longer follow this node");
    TRY(Available());
    history = view.history;
    {
      const std::lock_guard lock(mutex_);
      if (answer.has_card()) feed.reader.card = FromWire(answer.card());
      feed.reader.in_step = continues && has.index <= view.commit;
      feed.reader.synced = feed.reader.in_step ? has.index : 0;
      feed.reader.next = continues ? has.index + 1 : 1;
      feed.reader.heard_at = BootTime();
    }
    hooks_.progress();
    TRY(continues ? SendNews(link, feed, packets, view.history, has.index) : SendWhole(link, feed));
    TRY(link.Receive(answer, continues ? kTimeout : kInstallTimeout));
  }
  return Ok();
}

Status Feeds::SendWhole(Link& link, Feed& feed) {
  const uint64_t group_id = driver_.view().group_id;
  TRY(const auto reader, store_.ReadSnapshot());
  if (store_.contents().identity.group_id != group_id) return Error("its data was replaced");
  {
    const std::lock_guard lock(mutex_);
    feed.reader.next = reader->info().index + 1;
  }
  return SendSnapshot(link, *reader, [&] { return !driver_.view().failed; });
}

Status Feeds::SendNews(Link& link, Feed& feed, PacketFeed& packets, uint64_t history, Index has) {
  const auto has_news = [&](const LogView& view) {
    return view.commit > has || packets.has_news() || !feed.broadcasts.empty();
  };
  driver_.Await(has_news, kHeartbeat);
  peer::Frame frame;
  const Index commit = driver_.view().commit;
  if (commit > has) {
    TRY(const auto entries, driver_.Read(history, has + 1, commit, kFrameBytes));
    AddEntries(entries, *frame.mutable_entries());
    frame.set_more(has + entries.size() < commit);
  }
  // The entries may be from after a time without a log.
  TRY(Available());
  TRY(packets.Fill(frame, link, kTimeout));
  feed.broadcasts.MoveInto(frame);
  if (const std::optional<Address> primary = hooks_.primary()) {
    frame.set_primary(AddressText(*primary));
  }
  return link.Send(frame, kTimeout);
}

void Feeds::Broadcast(const SharedMessage& message) {
  std::unique_lock lock(mutex_);
  if (feeds_.empty()) return;
  for (Feed& feed : feeds_) feed.broadcasts.Push(message);
  lock.unlock();
  hooks_.changed();
}

std::vector<Feeds::Reader> Feeds::readers() const {
  std::vector<Reader> readers;
  const std::lock_guard lock(mutex_);
  // One that has connected anew is still here under its broken link, but counts once.
  for (const Feed& feed : feeds_) {
    std::erase_if(readers, [&](const Reader& older) {
      return older.card.disk_id == feed.reader.card.disk_id &&
             older.card.address == feed.reader.card.address;
    });
    readers.push_back(feed.reader);
  }
  return readers;
}

std::vector<MissingReplicas::Replica> Feeds::missing() const {
  const std::lock_guard lock(mutex_);
  return missing_.List(BootTime());
}

bool Feeds::ForgetMissing(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return missing_.Forget(name);
}

std::optional<Index> Feeds::OldestNeeded() const {
  std::optional<Index> oldest;
  for (const Reader& reader : readers())
    oldest = std::min(oldest.value_or(reader.next), reader.next);
  return oldest;
}

}  // namespace holdfast
