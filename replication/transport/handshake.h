// How a link opens. Each side proves that it knows the secret with an HMAC over fresh random bytes
// from both, so a recorded proof is of no use. The dialer goes first: a stranger who only connects
// gets nothing to try guesses against. Under TLS the proofs cover the dialer's certificate, so the
// holder of another one cannot pass them along and sit in the middle. Any thread may call these,
// and they block.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "replication/transport/network.h"

namespace holdfast {

// How a node describes itself to its peers.
struct Card {
  uint64_t node_id = 0;
  uint64_t group_id = 0;
  uint64_t disk_id = 0;
  std::string address;  // Empty while it is not sure.
  uint16_t sentinel_port = 0;
  uint32_t priority = 0;
  uint64_t term = 0;
  bool serving = false;
  bool following = false;
  std::vector<std::string> peers;  // Sorted.
  uint64_t commit_index = 0;
  std::string label = {};
  uint32_t revision = 0;
  Readiness readiness = Readiness::kReady;

  bool waits_for_group() const { return group_id == 0 && !following; }
};

// The numbers are those of peer.proto.
enum class Purpose : uint8_t {
  kProbe = 0,
  kMessages = 1,
  kSnapshot = 2,
  kFollow = 3,
  kFailover = 4,
  kCall = 5,
  kMemberCall = 6,
  kKeys = 40,
  kPackets = 50,
};

struct Hello {
  Purpose purpose = Purpose::kProbe;
  Card card;
  uint64_t to = 0;
  std::string secret = {};  // For the listener: the one that the dialer proved.
};

struct Greeted {
  std::unique_ptr<Link> link;
  Card card;
};

// A link opens if both sides have one of these in common. An earlier release tries only the first.
using Secrets = std::vector<std::string>;

Result<Greeted> Greet(Network& network, const Address& endpoint, const Hello& hello,
                      const Secrets& secrets, Link::Duration patience = std::chrono::seconds(1),
                      const Network::DialWatch& watch = nullptr);
// `admit` sees only a dialer that has proved itself, and returns this node's card or a refusal.
Result<Hello> AnswerGreeting(Link& link, const std::function<Secrets(Purpose)>& secrets_for,
                             const std::function<Result<Card>(const Hello&)>& admit);
// Tells the other side why, as far as it still listens.
void Refuse(Link& link, const Status& why);

}  // namespace holdfast
