#include "replication/membership/membership_changes.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "base/address.h"
#include "replication/log/stored_form.h"
#include "replication/transport/client_port.h"

namespace holdfast {
namespace {

using consensus::Configuration;
using consensus::Core;
using consensus::Index;
using consensus::Member;
using namespace std::chrono_literals;

constexpr size_t kMaxMembers = 16;
constexpr size_t kMaxComplaints = 256;

}  // namespace

const Member* FindMember(const Configuration& members, const std::string& name) {
  const auto found = std::find_if(
      members.members.begin(), members.members.end(),
      [&](const Member& member) { return member.address == name || IdText(member.id) == name; });
  return found == members.members.end() ? nullptr : &*found;
}

MembershipChanges::MembershipChanges(const GroupOptions& options, Driver& driver,
                                     Persister& persister, Primary& primary,
                                     LocalMember& local_member, Mesh& mesh, Placement& placement)
    : options_(options),
      driver_(driver),
      persister_(persister),
      primary_(primary),
      local_(local_member),
      mesh_(mesh),
      placement_(placement) {}

void MembershipChanges::Start() {
  if (driver_.view().alone) placement_.Review(driver_.configuration(), {});
  worker_.Start("membership", 200ms, [this] { Round(); });
}

void MembershipChanges::Round() {
  mesh_.Prune();
  const LogView view = driver_.view();
  if (view.following) return;
  if (!found_self_) FindSelf();
  if (view.serving) Tend(view);
  earlier_commit_ = view.serving ? view.commit : UINT64_MAX;
  if (view.group_id != 0) return;
  const Status founded = TryToFound();
  if (!founded.ok()) Complain(fmt::format("Waiting for a group: {}", founded.message()));
}

Result<Card> MembershipChanges::Probe(const std::string& address) {
  if (worker_.stopping()) return Error("the server is shutting down");
  Result<Greeted> greeted = local_.DialMember(address, Purpose::kProbe);
  if (greeted.ok()) return std::move(greeted->card);
  return Error(fmt::format("cannot reach {}: {}", address, greeted.status().message()));
}

// Whoever answers with this node's ID is this node, whatever names and interfaces lie between.
void MembershipChanges::FindSelf() {
  found_self_ = options_.announce || options_.peers.empty();
  for (const Address& peer : options_.peers) {
    if (found_self_ || peer.port != options_.port) continue;
    const Result<Card> card = Probe(AddressText(peer));
    found_self_ = card.ok() && card->node_id == driver_.view().node_id;
    if (found_self_) local_.SetAddress(peer);
  }
}

Status MembershipChanges::TryToFound() {
  const Card own = local_.card();
  Configuration founders;
  for (const std::string& address : own.peers) {
    TRY(const Card card, address == own.address ? own : Probe(address));
    if (!card.waits_for_group()) {
      return Error(
          fmt::format("{} is in a group already. Its primary takes this node in if it lists "
                      "it in --peers or as a member, or else on `holdfast member add`",
                      address));
    }
    if (card.peers != own.peers) return Error(fmt::format("{} lists other --peers", address));
    if (founders.Find(card.node_id) != nullptr) {
      return Error(fmt::format("--peers names the node at {} twice", address));
    }
    founders.members.push_back({card.node_id, card.address.empty() ? address : card.address, true});
  }
  if (founders.Find(own.node_id) == nullptr) {
    return Error("this node is none of --peers: check --bind, or name it with --announce");
  }
  // One node founds, and the others join when it asks for their votes.
  if (founders.members.front().id != own.node_id) return Ok();
  TRY(persister_.Replace([&](const Store::Contents& contents) -> Result<Store::Change> {
    if (contents.identity.group_id != 0) return Error("it has joined one meanwhile");
    return Founding(contents, RandomId(), founders);
  }));
  spdlog::info("Founded a group of {}", founders.members.size());
  return Ok();
}

Status MembershipChanges::Join(uint64_t group_id) {
  const Status joined =
      persister_.Replace([&](const Store::Contents& contents) -> Result<Store::Change> {
        if (contents.identity.group_id != 0) return Error("it is in another group");
        return Store::Change{.identity = Identity{contents.identity.node_id, group_id}};
      });
  if (joined.ok()) spdlog::info("Joined the group {}", IdText(group_id));
  return driver_.view().group_id == group_id ? Ok() : joined;
}

// Every step may fail, as when another change is under way, and is then tried in the next round.
void MembershipChanges::Tend(const LogView& view) {
  const Configuration members = driver_.configuration();
  if (!view.alone) static_cast<void>(UpdateOwnAddress());
  for (const Member& member : members.members) {
    if (member.id == view.node_id || !mesh_.Reachable(member.id)) continue;
    const std::string address = mesh_.ContactOf(member.id).address;
    if (!member.voter) {
      TendLearner(member, members);
    } else if (address != member.address) {
      static_cast<void>(Commit([&](Core& core) -> Result<Index> {
        if (core.configuration() != members) return Error("the members have changed");
        return core.SetMember({member.id, address, true});
      }));
    }
  }
  if (BootTime() < look_at_) return;
  LookForNewcomers(driver_.configuration());
  look_at_ = BootTime() + 200ms;
}

void MembershipChanges::TendLearner(const Member& learner, const Configuration& members) {
  // The old ID goes first. Were the learner promoted first and then wiped again, two of four voters
  // would be gone for good.
  const auto replaced =
      std::find_if(members.members.begin(), members.members.end(), [&](const Member& other) {
        return other.address == learner.address && other.id != learner.id &&
               !mesh_.Reachable(other.id);
      });
  const bool replaces = replaced != members.members.end();
  const Status changed = Commit([&](Core& core) -> Result<Index> {
    const auto caught_up = [&](const consensus::Peer& peer) {
      return peer.id == learner.id && peer.synced_index >= earlier_commit_;
    };
    if (core.configuration() != members ||
        std::none_of(core.peers().begin(), core.peers().end(), caught_up)) {
      return Error("not yet");
    }
    return replaces ? core.RemoveMember(replaced->id)
                    : core.SetMember({learner.id, learner.address, true});
  });
  if (!changed.ok()) return;
  spdlog::info("{} {}", learner.address, replaces ? "has replaced its old ID" : "now votes");
  worker_.Notify();
}

void MembershipChanges::LookForNewcomers(const Configuration& members) {
  const Card own = local_.card();
  std::set<std::string> silent(own.peers.begin(), own.peers.end());
  for (const Member& member : members.members) silent.insert(member.address);
  for (const Member& member : members.members) {
    if (member.id == own.node_id || mesh_.Reachable(member.id)) silent.erase(member.address);
  }
  silent.erase(own.address);
  const bool tell = BootTime() >= tell_at_;
  std::map<std::string, Card> strangers;
  for (const std::string& address : silent) {
    const Result<Card> card = Probe(address);
    if (card.ok() && card->group_id != own.group_id) strangers.emplace(address, *card);
    if (!card.ok() && tell && FindMember(members, address) != nullptr) TellOfListing(address);
  }
  if (tell) tell_at_ = BootTime() + 500ms;
  placement_.Review(members, strangers);
  if (!placement_.refusal().ok()) return;
  for (const auto& [address, card] : strangers) {
    const Status admitted = Admit(card, address);
    if (!admitted.ok()) Complain(fmt::format("Cannot take in {}: {}", address, admitted.message()));
  }
}

// A node that runs there without --peers has no peer port.
void MembershipChanges::TellOfListing(const std::string& address) {
  const std::optional<Address> node = AddressFromText(address);
  if (!node || worker_.stopping()) return;
  // It may have lost the peer secret, or the passwords too, along with --peers.
  Secrets secrets = local_.passwords().peers;
  secrets.insert(secrets.end(), {options_.peer_secret, ""});
  if (!SayListed(*node, local_.address(), secrets, options_.tls).ok()) return;
  Complain(fmt::format("Cannot reach the peer port of {}: does it have --peers?", address));
}

Status MembershipChanges::Admit(const Card& card, const std::string& address) {
  if (card.following) return Error("it is a read replica");
  if (!card.waits_for_group() && card.group_id != driver_.view().group_id) {
    return Error("it holds the data of another group; start it with --peers and an empty --dir");
  }
  // It would stop once it had the data, and might be a voter by then.
  if (card.label.empty() && !options_.label.empty()) {
    return Error("this group is for a cluster; start it with --cluster-enabled yes");
  }
  local_.SettleToward(*AddressFromText(address));
  TRY(UpdateOwnAddress());
  TRY(Commit([&](Core& core) -> Result<Index> {
    if (core.configuration().Find(card.node_id) != nullptr) return core.commit_index();
    if (!primary_.wants_logging() || !primary_.fully_logged())
      return Error("a group needs appendonly yes");
    if (core.configuration().members.size() >= kMaxMembers) {
      return Error(fmt::format("a group has at most {} members", kMaxMembers));
    }
    return core.SetMember({card.node_id, address, false});
  }));
  spdlog::info("{} is a member, and votes once it has caught up", address);
  return Ok();
}

Status MembershipChanges::UpdateOwnAddress() {
  const Card own = local_.card();
  if (own.address.empty()) return Error("this node does not know its address: set --announce");
  return Commit([&](Core& core) -> Result<Index> {
    if (core.configuration().Find(own.node_id)->address == own.address) return Index{0};
    return core.SetMember({own.node_id, own.address, true});
  });
}

Status MembershipChanges::Add(const Address& address) {
  if (!driver_.view().serving) return Error("this node is not the primary");
  TRY(local_.ListenAsMember());
  const Result<Card> card = Probe(AddressText(address));
  if (!card.ok()) {
    return Error(fmt::format("{}. A node to be added is started with --peers and an empty --dir",
                             card.status().message()));
  }
  return Admit(*card, AddressText(address));
}

Status MembershipChanges::Remove(const std::string& member) {
  const auto remove = [&](Core& core) -> Result<Index> {
    const Member* found = FindMember(core.configuration(), member);
    if (found == nullptr) return Error("there is no such member");
    return core.RemoveMember(found->id);
  };
  // An address has two IDs while a wiped node catches up.
  do {
    TRY(Commit(remove));
  } while (FindMember(driver_.configuration(), member) != nullptr);
  spdlog::info("Removed the member {}", member);
  return Ok();
}

Status MembershipChanges::Commit(const Change& change) {
  Result<Index> index = Error("this node is not the primary");
  consensus::Term term = 0;
  const auto committed = [&](Index wanted) {
    const auto ended = [&](const LogView& view) {
      return view.commit >= wanted || !view.leading || view.term != term;
    };
    driver_.Await(ended, 5s);
    const LogView view = driver_.view();
    return view.commit >= wanted && view.term == term;
  };
  const Index earlier = driver_.Inspect([&](const LogView& view, const Core& core) {
    term = view.term;
    return core.log().configuration_index();
  });
  committed(earlier);
  driver_.Step([&](Core& core, const LogView& view) {
    term = view.term;
    if (view.serving) index = change(core);
  });
  TRY(Status(index.status()));
  return committed(*index) ? Ok() : Error("the change was not confirmed, and may yet take effect");
}

// Once, and only if the trouble lasts: nodes that start together pass through most of it.
void MembershipChanges::Complain(const std::string& text) {
  if (complaints_.size() >= kMaxComplaints) complaints_.clear();
  consensus::Time& due = complaints_.emplace(text, BootTime() + 2s).first->second;
  if (worker_.stopping() || BootTime() < due) return;
  due = consensus::Time::max();
  spdlog::warn("{}", text);
}

}  // namespace holdfast
