#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "replication/group.h"
#include "replication/log/driver.h"
#include "replication/log/primary.h"
#include "replication/transport/handshake.h"

namespace holdfast {

// Where a member with this client port listens for its peers.
Result<uint16_t> PeerPortOf(uint16_t port);
// Whether the node may open its peer port.
Status CheckProtected(const GroupOptions& options);

// This node as its peers meet it: its address, its card, its secret and its peer port. Any thread
// may call it, but not under the driver's lock.
class LocalMember {
 public:
  LocalMember(const GroupOptions& options, Store& store, Driver& driver, Primary& primary,
              Network& network);

  Card card() const;
  // The best guess, even before it is settled.
  Address address() const;
  bool address_settled() const;
  // `--announce` overrules this.
  void SetAddress(Address address);
  // Settles for an address at which `other` can probably reach this node, unless it has one.
  void SettleToward(const Address& other);

  void SetPorts(uint16_t port, uint16_t sentinel_port);
  uint16_t sentinel_port() const { return sentinel_port_; }
  void SetPriority(uint32_t priority) { priority_ = priority; }
  uint32_t priority() const { return priority_; }
  void SetPasswords(GroupPasswords passwords);
  GroupPasswords passwords() const;
  // A dialer must prove one of these.
  Secrets SecretsFor(Purpose purpose) const;
  // Whether a read replica that proved this may go on.
  bool Honours(const std::string& secret) const;
  void RevokeTickets(const std::string& user, bool end_links);

  // Opens the port at which members expect each other.
  Status ListenAsMember();
  // Opens a port for read replicas, who are told which it is.
  Result<PeerPort> ListenAsSource(const std::string& user);

  // These block.
  Result<Greeted> DialMember(const std::string& address, Purpose purpose, uint64_t to = 0,
                             const Network::DialWatch& watch = nullptr);
  Result<Greeted> DialSource(const Address& address);

 private:
  struct Ticket {
    std::string user;
    std::string text;
    bool opens = true;  // New links.
  };

  Status ListenAtOffset();

  const GroupOptions& options_;
  Store& store_;
  Driver& driver_;
  Primary& primary_;
  Network& network_;
  std::vector<std::string> peers_;
  std::atomic<uint16_t> port_;
  std::atomic<uint16_t> sentinel_port_;
  std::atomic<uint32_t> priority_;
  std::atomic<bool> member_ = false;

  std::mutex listen_mutex_;
  std::set<uint16_t> offset_ports_;  // Those that are open. SetPorts closes none.
  uint16_t peer_port_ = 0;

  mutable std::mutex mutex_;
  std::optional<Address> address_;
  GroupPasswords passwords_;
  std::vector<Ticket> tickets_;
};

}  // namespace holdfast
