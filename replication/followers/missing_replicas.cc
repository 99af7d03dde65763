#include "replication/followers/missing_replicas.h"

#include <utility>

#include "base/address.h"

namespace holdfast {

void MissingReplicas::Add(Replica replica) {
  Forget(replica.card.address);
  if (replicas_.size() == kMost) replicas_.erase(replicas_.begin());
  replicas_.push_back(std::move(replica));
}

void MissingReplicas::Found(const Card& card) {
  std::erase_if(replicas_, [&](const Replica& replica) {
    return replica.card.address == card.address || replica.card.disk_id == card.disk_id;
  });
}

bool MissingReplicas::Forget(const std::string& name) {
  return std::erase_if(replicas_, [&](const Replica& replica) {
           return replica.card.address == name || IdText(replica.card.node_id) == name;
         }) != 0;
}

std::vector<MissingReplicas::Replica> MissingReplicas::List(consensus::Time now) const {
  std::vector<Replica> recent = replicas_;
  std::erase_if(recent, [&](const Replica& replica) { return now - replica.heard_at > kKeptFor; });
  return recent;
}

}  // namespace holdfast
