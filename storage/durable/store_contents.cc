#include "storage/durable/store_contents.h"

#include <algorithm>

namespace holdfast {

stored::State StateOf(const Store::Contents& contents, const std::string& salt) {
  stored::State state;
  state.set_node_id(contents.identity.node_id);
  state.set_group_id(contents.identity.group_id);
  state.set_followed(contents.identity.followed);
  state.set_followed_disk(contents.identity.followed_disk);
  state.set_term(contents.vote.term);
  state.set_vote(contents.vote.voted_for);
  state.set_salt(salt);
  state.set_has_reach(true);
  *state.mutable_snapshot() = ToRow(contents.snapshot);
  return state;
}

stored::Reach ReachOf(const Store::Contents& contents, const std::string& salt, LogOffset end) {
  stored::Reach reach;
  reach.set_file(end.file);
  reach.set_offset(end.offset);
  reach.set_last_index(contents.last_index);
  reach.set_damaged(contents.damaged);
  *reach.mutable_state() = StateOf(contents, salt);
  return reach;
}

std::optional<Store::Damage> DamageOf(const RecoveredLog& log,
                                      const std::optional<stored::Reach>& reach) {
  if (!log.loss.empty()) return Store::Damage{log.loss, reach && !log.writes_follow_loss};
  if (!reach && log.state.has_reach()) {
    return Store::Damage{
        "reach.0 and reach.1, which tell whether the log is whole, are missing or unreadable"};
  }
  if (reach && reach->damaged()) return Store::Damage{"the log lost its end before the last start"};
  return std::nullopt;
}

Store::Contents ContentsOf(const RecoveredLog& log) {
  const stored::State& state = log.state;
  return {.identity = {state.node_id(), state.group_id(), state.followed(), state.followed_disk()},
          .vote = {state.term(), state.vote()},
          .snapshot = FromRow(state.snapshot()),
          .last_index = log.last_index,
          .commit_index = log.commit_index};
}

Store::Contents AfterChange(Store::Contents contents, const Store::Change& change) {
  if (change.identity) contents.identity = *change.identity;
  if (change.vote) contents.vote = *change.vote;
  if (change.damaged) contents.damaged = *change.damaged;
  if (change.snapshot) contents.snapshot = *change.snapshot;
  if (change.clear_log) contents.last_index = contents.commit_index = contents.snapshot.index;
  if (!change.entries.empty()) {
    const uint64_t first = change.entries.front().index;
    INVARIANT(first > contents.commit_index && first <= contents.last_index + 1);
    contents.last_index = change.entries.back().index;
  }
  INVARIANT(contents.snapshot.index <= contents.last_index);
  contents.commit_index = std::max({contents.commit_index, contents.snapshot.index,
                                    std::min(change.commit_index, contents.last_index)});
  return contents;
}

}  // namespace holdfast
