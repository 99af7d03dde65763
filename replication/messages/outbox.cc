#include "replication/messages/outbox.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/address.h"
#include "base/worker.h"

namespace holdfast {
namespace {

using consensus::Time;
using namespace std::chrono_literals;

// The file speaks of messages this far ahead, so that in steady traffic only Review writes it.
constexpr auto kCoverAhead = 300ms;
constexpr auto kBusyFor = 100ms;
constexpr auto kAnsweringFor = 1s;

std::span<const Audience> AudiencesOf(MessageReach reach) {
  return std::span(kAudiences).first(reach == MessageReach::kCluster ? 3 : 2);
}

// Only what is meant for the whole cluster can be missed in other groups.
Packet GapFor(Audience audience, Time at, std::string_view cause) {
  return GapUntil(at, audience == kToGroups ? MessageReach::kCluster : MessageReach::kGroup, cause);
}

}  // namespace

PacketOutbox::PacketOutbox(std::string path, std::function<void(Audience)> pushed)
    : pushed_(std::move(pushed)),
      started_(BootTime()),
      file_(std::move(path)),
      streams_{Stream{RandomId()}, Stream{RandomId()}} {
  const UnsentFile::Contents former = file_.Read(started_);
  inherited_ = former.until;
  for (const Audience audience : kAudiences) {
    if (inherited_[audience] == Time()) continue;
    backlogs_[audience].Push(
        GapFor(audience, inherited_[audience], "a node has restarted with messages unsent"),
        started_);
  }
  for (const uint64_t reader : former.read_replicas) {
    backlogs_[kToReaders].Add(reader);
    readers_heard_at_[reader] = started_;
  }
  present_[kToReaders] = !readers_heard_at_.empty();
}

bool PacketOutbox::Promise(MessageReach reach) {
  // In this order, Close and Review either see the promise or are seen by it.
  ++promises_;
  if (closed_) {
    --promises_;
    return false;
  }
  const Time now = BootTime();
  for (const Audience audience : AudiencesOf(reach)) Cover(audience, now);
  return true;
}

void PacketOutbox::Send(Packet packet, size_t count) {
  const std::span<const Audience> audiences = AudiencesOf(packet.reach);
  {
    const std::lock_guard lock(mutex_);
    Stream& stream = streams_[static_cast<size_t>(packet.reach)];
    packet.stream = stream.id;
    packet.number = stream.next++;
    packet.at = BootTime();
    packet.previous_at = std::exchange(stream.previous_at, packet.at);
    for (const Audience audience : audiences) backlogs_[audience].Push(packet, packet.at);
  }
  promises_ -= count;
  for (const Audience audience : audiences) {
    if (present_[audience]) pushed_(audience);
  }
}

void PacketOutbox::Abandon(size_t count, MessageReach reach) {
  {
    // The next packet may take another way and overtake the gap. Its number then shows the loss.
    const std::lock_guard lock(mutex_);
    Stream& stream = streams_[static_cast<size_t>(reach)];
    ++stream.next;
    stream.previous_at = BootTime();
  }
  for (const Audience audience : AudiencesOf(reach)) {
    Forward(GapFor(audience, BootTime(), "a node has had to drop messages"), {audience});
  }
  promises_ -= count;
}

void PacketOutbox::Forward(const Packet& packet, std::initializer_list<Audience> audiences) {
  const Time now = BootTime();
  {
    const std::lock_guard lock(mutex_);
    for (const Audience audience : audiences) backlogs_[audience].Push(packet, now);
  }
  for (const Audience audience : audiences) {
    Cover(audience, now);
    if (present_[audience]) pushed_(audience);
  }
}

bool PacketOutbox::IsOwn(const Packet& packet) const {
  return packet.stream == streams_[static_cast<size_t>(packet.reach)].id;
}

void PacketOutbox::Add(Audience audience, uint64_t receiver) {
  const std::lock_guard lock(mutex_);
  backlogs_[audience].Add(receiver);
}

void PacketOutbox::Remove(Audience audience, uint64_t receiver) {
  const std::lock_guard lock(mutex_);
  backlogs_[audience].Remove(receiver);
}

void PacketOutbox::HeardFromReader(uint64_t reader) {
  std::unique_lock lock(mutex_);
  readers_heard_at_[reader] = BootTime();
  present_[kToReaders] = true;
  if (!backlogs_[kToReaders].Add(reader)) return;
  lock.unlock();
  if (WaitsFor(kToReaders, reader)) Cover(kToReaders, BootTime());
  const std::lock_guard file_lock(file_mutex_);
  WriteFile();
}

PacketBacklog::Slice PacketOutbox::Read(Audience audience, uint64_t receiver) const {
  const std::lock_guard lock(mutex_);
  return backlogs_[audience].Read(receiver);
}

void PacketOutbox::Acknowledge(Audience audience, uint64_t receiver, uint64_t end) {
  const std::lock_guard lock(mutex_);
  backlogs_[audience].Acknowledge(receiver, end);
}

bool PacketOutbox::WaitsFor(Audience audience, uint64_t receiver) const {
  const std::lock_guard lock(mutex_);
  return backlogs_[audience].WaitsFor(receiver);
}

bool PacketOutbox::WaitsForReaders() const {
  const Time now = BootTime();
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(readers_heard_at_, [&](const auto& reader) {
    return now - reader.second < kAnsweringFor && backlogs_[kToReaders].WaitsFor(reader.first);
  });
}

bool PacketOutbox::Busy(Audience audience) const {
  return BootTime() - used_at_[audience].load() < kBusyFor;
}

void PacketOutbox::Cover(Audience audience, Time now) {
  if (!present_[audience]) return;
  used_at_[audience].store(now, std::memory_order_relaxed);
  if (now < covered_until_[audience].load()) return;
  const std::lock_guard lock(file_mutex_);
  if (now < covered_until_[audience].load()) return;
  unsent_until_[audience] = BootTime() + kCoverAhead;
  WriteFile();
}

void PacketOutbox::Review() {
  const std::lock_guard file_lock(file_mutex_);
  const Time now = BootTime();
  // By now all have heard of the former process's gap, or have given up waiting.
  if (now - started_ > kReaderKeptFor) inherited_ = {};
  for (const Audience audience : kAudiences) {
    const bool busy = !closed_ && Busy(audience);
    if (busy) unsent_until_[audience] = now + kCoverAhead;
    // Whoever comes after the look below then waits for the lock, and writes the file again.
    if (!busy) covered_until_[audience] = Time();
    const bool promised = has_promises();
    const std::lock_guard lock(mutex_);
    PacketBacklog& backlog = backlogs_[audience];
    if (audience == kToReaders) {
      std::erase_if(readers_heard_at_, [&](const auto& reader) {
        const bool gone = now - reader.second > kReaderKeptFor;
        if (gone) backlog.Remove(reader.first);
        return gone;
      });
      present_[audience] = !readers_heard_at_.empty();
    }
    backlog.Trim(now);
    if (!busy && !promised && !backlog.WaitsForAny()) unsent_until_[audience] = Time();
  }
  WriteFile();
}

void PacketOutbox::WriteFile() {
  UnsentFile::Contents contents{.stopped = closed_};
  for (const Audience audience : kAudiences) {
    contents.until[audience] = std::max(unsent_until_[audience], inherited_[audience]);
  }
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [reader, heard_at] : readers_heard_at_) {
      contents.read_replicas.push_back(reader);
    }
  }
  file_.Write(contents, wanted());
  for (const Audience audience : kAudiences) covered_until_[audience] = unsent_until_[audience];
}

}  // namespace holdfast
