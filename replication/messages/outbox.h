#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "replication/messages/backlog.h"
#include "replication/messages/unsent_file.h"

namespace holdfast {

// The packets that this node has to send, its own and those that it passes on. While there are
// any, the UnsentFile says so, and the next process begins with a gap. Any thread may call it.
class PacketOutbox {
 public:
  // `pushed` comes without a lock of this class.
  PacketOutbox(std::string path, std::function<void(Audience)> pushed);

  // Packets for an audience that is not present cost no write to the file.
  void SetPresent(Audience audience, bool present) { present_[audience] = present; }
  bool present(Audience audience) const { return present_[audience]; }
  bool wanted() const {
    return present_[kToMembers] || present_[kToReaders] || present_[kToGroups];
  }

  // These three are as in GroupMessages. Send numbers the packet.
  bool Promise(MessageReach reach);
  void Send(Packet packet, size_t count);
  void Abandon(size_t count, MessageReach reach);
  void Forward(const Packet& packet, std::initializer_list<Audience> audiences);
  bool IsOwn(const Packet& packet) const;

  void Add(Audience audience, uint64_t receiver);
  void Remove(Audience audience, uint64_t receiver);
  // Adds a read replica, or puts off its removal.
  void HeardFromReader(uint64_t reader);
  // These three are as in PacketBacklog. WaitsFor may be called under the driver's lock.
  PacketBacklog::Slice Read(Audience audience, uint64_t receiver) const;
  void Acknowledge(Audience audience, uint64_t receiver, uint64_t end);
  bool WaitsFor(Audience audience, uint64_t receiver) const;
  // Whether a read replica that is answering lacks a packet.
  bool WaitsForReaders() const;

  bool has_promises() const { return promises_ != 0; }
  // Whether packets for the audience have come within the last moments.
  bool Busy(Audience audience) const;

  // Ten times a second.
  void Review();
  // Promise fails from now on.
  void Close() { closed_ = true; }
  bool closed() const { return closed_; }

 private:
  struct Stream {
    const uint64_t id;
    uint64_t next = 0;
    consensus::Time previous_at = {};
  };

  // Makes sure that the file speaks of a message that comes now.
  void Cover(Audience audience, consensus::Time now);
  // With file_mutex_ held.
  void WriteFile();

  const std::function<void(Audience)> pushed_;
  const consensus::Time started_;
  ByAudience<std::atomic<bool>> present_ = {};
  std::atomic<bool> closed_ = false;
  std::atomic<size_t> promises_ = 0;
  ByAudience<std::atomic<consensus::Time>> used_at_ = {};
  // Never later than what the file says.
  ByAudience<std::atomic<consensus::Time>> covered_until_ = {};

  std::mutex file_mutex_;  // Before mutex_.
  UnsentFile file_;
  ByAudience<consensus::Time> inherited_;
  ByAudience<consensus::Time> unsent_until_ = {};

  mutable std::mutex mutex_;
  std::array<Stream, 2> streams_;  // By reach.
  ByAudience<PacketBacklog> backlogs_;
  std::map<uint64_t, consensus::Time> readers_heard_at_;
};

}  // namespace holdfast
