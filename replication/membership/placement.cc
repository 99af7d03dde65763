#include "replication/membership/placement.h"

#include <spdlog/spdlog.h>

#include "base/address.h"

namespace holdfast {

void Placement::Review(const consensus::Configuration& members,
                       const std::map<std::string, Card>& strangers) {
  const size_t peers = options_.peers.size();
  if (peers <= 1) return;
  // A node's address is stored once it shares a group, or has been recovered.
  const bool always_alone = members.members.size() == 1 && members.members[0].address.empty();
  const std::lock_guard lock(mutex_);
  // That a rival is down shows nothing, to a node that has no group to speak for it.
  std::string rival = always_alone && !strangers.contains(rival_) ? rival_ : "";
  size_t own_or_empty = members.CountVoters();
  for (const auto& [address, card] : strangers) {
    if (card.waits_for_group()) {
      ++own_or_empty;
    } else if (!card.following && (card.serving || always_alone || address == rival_)) {
      rival = address;
    }
  }
  rival_ = members.CountVoters() > peers / 2 ? "" : rival;
  if (!rival_.empty()) {
    Refuse(Error(
        ErrorCode::kMisconfigured,
        fmt::format(
            "MISCONF {} is in --peers, but in a group with other data, so this node serves none. "
            "Restart the node whose data is not wanted with an empty --dir",
            rival_)));
  } else if (always_alone && own_or_empty <= peers / 2) {
    Refuse(Error(
        ErrorCode::kMisconfigured,
        "MISCONF This node has the data of a single node, and serves none until a majority of "
        "--peers has shown that it is in no other group. If they are gone for good, run `holdfast "
        "recover`"));
  } else {
    Refuse(Ok());
  }
}

void Placement::NoteListed(const Address& primary) {
  const std::lock_guard lock(mutex_);
  if (options_.peers.size() > 1 || !rival_.empty()) return;
  rival_ = AddressText(primary);
  Refuse(Error(ErrorCode::kMisconfigured,
               fmt::format("MISCONF The group of {} has a member at this node's address, but this "
                           "node has other data, "
                           "so it serves none. To rejoin, restart it with --peers and an empty "
                           "--dir. To keep its data, "
                           "restart it on another port, or after `holdfast member remove`",
                           rival_)));
}

void Placement::Refuse(Status why) {
  if (why.message() == refusal_.message()) return;
  if (!why.ok()) spdlog::warn("{}", why.message().substr(why.message().find(' ') + 1));
  refusal_ = why;
  primary_.SetRival(std::move(why));
}

Status Placement::refusal() const {
  const std::lock_guard lock(mutex_);
  return refusal_;
}

bool Placement::awaits_peers() const {
  const std::lock_guard lock(mutex_);
  return !refusal_.ok() && rival_.empty();
}

}  // namespace holdfast
