#include "replication/consensus/types.h"

#include <algorithm>
#include <utility>

namespace holdfast::consensus {

const Member* Configuration::Find(NodeId id) const {
  for (const Member& member : members) {
    if (member.id == id) return &member;
  }
  return nullptr;
}

bool Configuration::IsVoter(NodeId id) const {
  const Member* member = Find(id);
  return member != nullptr && member->voter;
}

size_t Configuration::CountVoters() const {
  return static_cast<size_t>(std::count_if(members.begin(), members.end(),
                                           [](const Member& member) { return member.voter; }));
}

StoredState FoundingState(Configuration founders) {
  // Term 1 never has a leader, so no other entry can take this position.
  const Entry entry{.term = 1,
                    .kind = EntryKind::kConfiguration,
                    .configuration = std::make_shared<const Configuration>(std::move(founders))};
  return {.ballot = {.term = 1}, .entries = {entry}};
}

}  // namespace holdfast::consensus
