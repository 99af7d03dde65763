// What nodes send each other about published messages. These are values, for any thread.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "replication/consensus/types.h"
#include "replication/group_messages.h"

namespace holdfast {

// How long a node waits for messages that may exist before it counts them as missed.
constexpr std::chrono::seconds kMessagePatience(10);
// How long a source keeps packets for a read replica that it does not hear from.
constexpr std::chrono::seconds kReaderKeptFor(30);
// How many streams a node remembers. To forget one can only raise a needless alarm.
constexpr size_t kMaxStreams = 4096;

// A process numbers its packets of each reach, as a stream. They keep their numbers however they
// travel, so any node can tell which it has had and which it lacks.
struct Packet {
  // The numbers are those of peer.proto.
  enum class Kind : uint8_t {
    kMessages = 0,
    kOmitted = 1,  // Stands for a packet, and those before it, that the sender has no longer.
    kGap = 2,      // Messages up to `at` may be lost. It is a stream of its own.
  };

  Kind kind = Kind::kMessages;
  MessageReach reach = MessageReach::kGroup;
  uint64_t stream = 0;
  uint64_t number = 0;
  // By this node's BootTime. They travel as ages, so a delay makes them later and never earlier.
  consensus::Time at = {};
  consensus::Time previous_at = {};
  // The entry that a node must have applied first, and whose log that is.
  uint64_t group_id = 0;
  consensus::Position follows = {};
  std::shared_ptr<const std::string> data = {};  // For a gap, its cause.

  std::string_view bytes() const { return data ? std::string_view(*data) : std::string_view(); }
  size_t memory() const { return 2 * sizeof(Packet) + bytes().size(); }
};

Packet GapUntil(consensus::Time at, MessageReach reach, std::string_view cause);

// What a member says of itself, so that the others know what its silence would mean.
struct SenderState {
  uint64_t node_id = 0;
  uint64_t boot_id = 0;
  consensus::Term term = 0;
  // The term in which it leads, or has led and has more to send. Otherwise 0.
  consensus::Term led_term = 0;
  bool may_publish = false;  // In `term`.
  bool busy = false;         // It has published a moment ago.
  bool last = false;         // It is stopping, and has sent everything.

  bool operator==(const SenderState&) const = default;
};

struct PacketBatch {
  std::vector<Packet> packets = {};
  SenderState sender = {};  // Only between members.
};

std::string EncodeBatch(const PacketBatch& batch, consensus::Time now);
Result<PacketBatch> DecodeBatch(std::string_view bytes, consensus::Time now);

// Bounds a queue of packets to 64 MB beside its largest, since one message may be longer than that.
class PacketBudget {
 public:
  void Add(const Packet& packet) {
    bytes_ += packet.memory();
    largest_ = std::max(largest_, packet.memory());
  }
  void Remove(const Packet& packet) {
    bytes_ -= packet.memory();
    largest_ = std::min(largest_, bytes_);
  }
  size_t bytes() const { return bytes_; }
  bool exceeded() const { return bytes_ - largest_ > (size_t{64} << 20); }

 private:
  size_t bytes_ = 0;
  size_t largest_ = 0;
};

}  // namespace holdfast
