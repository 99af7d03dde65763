#include "replication/membership/local_member.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/address.h"
#include "replication/transport/client_port.h"

namespace holdfast {
namespace {

constexpr int kPeerPortOffset = 10000;

}  // namespace

Result<uint16_t> PeerPortOf(uint16_t port) {
  if (port != 0 && port <= UINT16_MAX - kPeerPortOffset) {
    return static_cast<uint16_t>(port + kPeerPortOffset);
  }
  return Error(
      fmt::format("a group member's port must be from 1 to {}, not {}: peers use port + {}",
                  UINT16_MAX - kPeerPortOffset, port, kPeerPortOffset));
}

Status CheckProtected(const GroupOptions& options) {
  if (!options.peer_secret.empty() || !options.protected_mode ||
      std::all_of(options.bind.begin(), options.bind.end(), IsLoopback)) {
    return Ok();
  }
  return Error(
      "the peer port would be open beyond loopback without a secret: set --peer-secret or "
      "--peer-secret-file on every node, or --protected-mode no on a trusted network");
}

LocalMember::LocalMember(const GroupOptions& options, Store& store, Driver& driver,
                         Primary& primary, Network& network)
    : options_(options),
      store_(store),
      driver_(driver),
      primary_(primary),
      network_(network),
      port_(options.port),
      sentinel_port_(options.sentinel_port),
      priority_(options.priority),
      address_(options.announce),
      passwords_(options.passwords) {
  for (const Address& peer : options.peers) peers_.push_back(AddressText(peer));
  std::sort(peers_.begin(), peers_.end());
  const consensus::Configuration members = driver.configuration();
  const consensus::Member* self = members.Find(driver.view().node_id);
  if (address_ || self == nullptr || members.members.size() == 1) return;
  address_ = AddressFromText(self->address);
  if (address_) address_->port = options.port;
}

Card LocalMember::card() const {
  const LogView view = driver_.view();
  return {.node_id = view.node_id,
          .group_id = view.group_id,
          .disk_id = store_.disk_id(),
          .address = address_settled() ? AddressText(address()) : "",
          .sentinel_port = sentinel_port_,
          .priority = priority_,
          .term = view.term,
          .serving = view.leading && primary_.active(),
          .following = view.following,
          .peers = peers_,
          .commit_index = view.commit,
          .label = options_.label,
          .revision = kRevision,
          .readiness = view.readiness};
}

Address LocalMember::address() const {
  const std::lock_guard lock(mutex_);
  if (address_) return *address_;
  const bool bound = !options_.bind.empty() && !IsWildcard(options_.bind.front());
  return {bound ? options_.bind.front() : "127.0.0.1", port_};
}

bool LocalMember::address_settled() const {
  const std::lock_guard lock(mutex_);
  return address_.has_value();
}

void LocalMember::SetAddress(Address address) {
  const std::lock_guard lock(mutex_);
  address_ = options_.announce.value_or(std::move(address));
}

void LocalMember::SettleToward(const Address& other) {
  if (address_settled()) return;
  const Result<std::string> local = LocalIpToward(other);
  if (!local.ok()) return;
  const auto& bind = options_.bind;
  const auto covers = [&](const std::string& ip) { return ip == *local || IsWildcard(ip); };
  const auto reaches = [&](const std::string& ip) { return IsLoopback(ip) == IsLoopback(*local); };
  if (std::any_of(bind.begin(), bind.end(), covers)) return SetAddress({*local, port_});
  const auto found = std::find_if(bind.begin(), bind.end(), reaches);
  SetAddress(found == bind.end() ? address() : Address{*found, port_});
}

void LocalMember::SetPorts(uint16_t port, uint16_t sentinel_port) {
  const std::lock_guard lock(mutex_);
  port_ = port;
  sentinel_port_ = sentinel_port;
  if (address_ && !options_.announce) address_->port = port;
}

void LocalMember::SetPasswords(GroupPasswords passwords) {
  const std::lock_guard lock(mutex_);
  passwords_ = std::move(passwords);
}

GroupPasswords LocalMember::passwords() const {
  const std::lock_guard lock(mutex_);
  return passwords_;
}

Secrets LocalMember::SecretsFor(Purpose purpose) const {
  const std::lock_guard lock(mutex_);
  if (purpose != Purpose::kFollow && member_) {
    return options_.peer_secret.empty() ? passwords_.peers : Secrets{options_.peer_secret};
  }
  // A port that was opened for read replicas lets in nobody who has not passed the client port.
  Secrets secrets;
  for (const Ticket& ticket : tickets_) {
    if (ticket.opens) secrets.push_back(options_.peer_secret + ticket.text);
  }
  return secrets;
}

bool LocalMember::Honours(const std::string& secret) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(
      tickets_, [&](const Ticket& ticket) { return options_.peer_secret + ticket.text == secret; });
}

void LocalMember::RevokeTickets(const std::string& user, bool end_links) {
  const std::lock_guard lock(mutex_);
  for (Ticket& ticket : tickets_) ticket.opens = ticket.opens && ticket.user != user;
  if (end_links) std::erase_if(tickets_, [&](const Ticket& ticket) { return ticket.user == user; });
}

Status LocalMember::ListenAtOffset() {
  TRY(const uint16_t port, PeerPortOf(port_));
  if (offset_ports_.contains(port)) return Ok();
  TRY(peer_port_, network_.Listen(options_.bind, port));
  offset_ports_.insert(port);
  return Ok();
}

Status LocalMember::ListenAsMember() {
  TRY(CheckProtected(options_));
  if (passwords().has_users && options_.peer_secret.empty()) {
    return Error(
        "a group with ACL users needs --peer-secret or --peer-secret-file, or its peer port "
        "would be a way around their passwords");
  }
  const std::lock_guard lock(listen_mutex_);
  TRY(ListenAtOffset());
  member_ = true;
  return Ok();
}

Result<PeerPort> LocalMember::ListenAsSource(const std::string& user) {
  TRY(CheckProtected(options_));
  const std::lock_guard lock(listen_mutex_);
  if (peer_port_ == 0 && !ListenAtOffset().ok()) {
    TRY(peer_port_, network_.Listen(options_.bind, 0));
  }
  const std::lock_guard tickets_lock(mutex_);
  for (const Ticket& ticket : tickets_) {
    if (ticket.opens && ticket.user == user) return PeerPort{peer_port_, ticket.text};
  }
  tickets_.push_back({user, RandomSecret()});
  return PeerPort{peer_port_, tickets_.back().text};
}

Result<Greeted> LocalMember::DialMember(const std::string& address, Purpose purpose, uint64_t to,
                                        const Network::DialWatch& watch) {
  std::optional<Address> endpoint = AddressFromText(address);
  if (!endpoint) return Error("its address is not known");
  TRY(endpoint->port, PeerPortOf(endpoint->port));
  return Greet(network_, *endpoint, {purpose, card(), to}, SecretsFor(purpose),
               driver_.view().timing.patience(), watch);
}

Result<Greeted> LocalMember::DialSource(const Address& address) {
  TRY(const SourcePort source, AskForPeerPort(address, passwords(), options_.tls));
  SettleToward(address);
  return Greet(network_, source.endpoint, {Purpose::kFollow, card()},
               {options_.peer_secret + source.ticket}, driver_.view().timing.patience());
}

}  // namespace holdfast
