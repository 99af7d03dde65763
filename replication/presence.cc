#include "replication/presence.h"

#include <fmt/core.h>

#include <algorithm>

#include "replication/address.h"
#include "replication/transport/sockets.h"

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

Presence::Presence(const GroupOptions& options, Store& store, Driver& driver, Primary& primary,
                   Network& network)
    : options_(options),
      store_(store),
      driver_(driver),
      primary_(primary),
      network_(network),
      priority_(options.priority),
      ticket_(IdText(RandomId()) + IdText(RandomId())),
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

Card Presence::card() const {
  const LogView view = driver_.view();
  return {.node_id = view.node_id,
          .group_id = view.group_id,
          .disk_id = store_.disk_id(),
          .address = address_settled() ? AddressText(address()) : "",
          .sentinel_port = options_.sentinel_port,
          .priority = priority_,
          .term = view.term,
          .serving = view.leading && primary_.active(),
          .following = view.following,
          .peers = peers_,
          .commit_index = view.commit,
          .label = options_.label};
}

Address Presence::address() const {
  const std::lock_guard lock(mutex_);
  if (address_) return *address_;
  const bool bound = !options_.bind.empty() && !IsWildcard(options_.bind.front());
  return {bound ? options_.bind.front() : "127.0.0.1", options_.port};
}

bool Presence::address_settled() const {
  const std::lock_guard lock(mutex_);
  return address_.has_value();
}

void Presence::SetAddress(Address address) {
  const std::lock_guard lock(mutex_);
  address_ = options_.announce.value_or(std::move(address));
}

void Presence::SettleToward(const Address& other) {
  if (address_settled()) return;
  const Result<std::string> local = LocalIpToward(other);
  if (!local.ok()) return;
  const auto& bind = options_.bind;
  const auto covers = [&](const std::string& ip) { return ip == *local || IsWildcard(ip); };
  const auto reaches = [&](const std::string& ip) { return IsLoopback(ip) == IsLoopback(*local); };
  if (std::any_of(bind.begin(), bind.end(), covers)) return SetAddress({*local, options_.port});
  const auto found = std::find_if(bind.begin(), bind.end(), reaches);
  SetAddress(found == bind.end() ? address() : Address{*found, options_.port});
}

void Presence::SetPasswords(GroupPasswords passwords) {
  const std::lock_guard lock(mutex_);
  passwords_ = std::move(passwords);
}

GroupPasswords Presence::passwords() const {
  const std::lock_guard lock(mutex_);
  return passwords_;
}

std::string Presence::SecretFor(Purpose purpose) const {
  // A port that was opened for read replicas lets in nobody who has not passed the client port.
  if (purpose == Purpose::kFollow || !member_) return options_.peer_secret + ticket_;
  return options_.peer_secret.empty() ? passwords().own : options_.peer_secret;
}

Status Presence::ListenAtOffset() {
  if (listening_at_offset_) return Ok();
  TRY(const uint16_t port, PeerPortOf(options_.port));
  TRY(peer_port_, network_.Listen(options_.bind, port));
  listening_at_offset_ = true;
  return Ok();
}

Status Presence::ListenAsMember() {
  TRY(CheckProtected(options_));
  const GroupPasswords known = passwords();
  if (known.has_users && known.own.empty() && options_.peer_secret.empty()) {
    return Error(
        "a group with ACL users needs --peer-secret or --peer-secret-file, or its peer port "
        "would be a way around their passwords");
  }
  const std::lock_guard lock(listen_mutex_);
  TRY(ListenAtOffset());
  member_ = true;
  return Ok();
}

Result<PeerPort> Presence::ListenAsSource() {
  TRY(CheckProtected(options_));
  const std::lock_guard lock(listen_mutex_);
  if (peer_port_ == 0 && !ListenAtOffset().ok()) {
    TRY(peer_port_, network_.Listen(options_.bind, 0));
  }
  return PeerPort{peer_port_, ticket_};
}

Result<Greeted> Presence::DialMember(const std::string& address, Purpose purpose, uint64_t to) {
  std::optional<Address> endpoint = AddressFromText(address);
  if (!endpoint) return Error("its address is not known");
  TRY(endpoint->port, PeerPortOf(endpoint->port));
  return Greet(network_, *endpoint, {purpose, card(), to}, SecretFor(purpose));
}

Result<Greeted> Presence::DialSource(const Address& address) {
  TRY(const SourceDoor door, AskForPeerPort(address, passwords(), options_.tls));
  SettleToward(address);
  return Greet(network_, door.endpoint, {Purpose::kFollow, card()},
               options_.peer_secret + door.ticket);
}

}  // namespace holdfast
