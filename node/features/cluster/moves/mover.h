#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/worker.h"
#include "cluster/move/core.h"
#include "node/engine/per_shard.h"
#include "node/features/cluster/moves/move_sender.h"
#include "node/features/cluster/moves/shard_export.h"
#include "node/features/cluster/moves/slot_fence.h"
#include "node/features/cluster/record/cluster_state.h"
#include "node/features/group_handle.h"

namespace holdfast {

class Reply;
class Scripting;

// This node's part in slot moves. While it leads, a thread of its own drives the core.
class Mover final : private ClusterObserver {
 public:
  using Answer = std::function<Status(Reply&)>;
  using Question = std::function<Answer(moves::Core&, moves::Time now)>;

  Mover(Engine& engine, GroupHandle& group, ClusterState& cluster, Bus& bus, Scripting& scripting);
  Mover(const Mover&) = delete;
  Mover& operator=(const Mover&) = delete;
  ~Mover() override;

  const SlotFence& fence() const { return fence_; }
  // Any thread. `done` gets the answer once all that the core has written has committed, or else an
  // error.
  void Ask(Question question, std::function<void(Answer)> done);
  // Any thread.
  void LeadingChanged(bool leading);
  // While the shards and the group still run. It joins the threads.
  void Stop();

 private:
  struct Leadership;
  struct Asked {
    Question question;
    std::function<void(Answer)> done;
  };

  void Reloaded(Work& work) override;
  void OwnedChanged(Work& work, const SlotSet& gained, const SlotSet& lost) override;

  Status Receive(GroupId from, std::string_view bytes);
  void Round();
  // Returns when it has more to do.
  moves::Time Step();
  moves::Time Drive(moves::Core& core);
  bool BeginLeadership();
  void EndLeadership();
  // `then` comes once all that the term's host has done so far has committed.
  void AfterCommit(std::function<void(bool committed)> then);
  void AwaitWrites(moves::Core& core);
  void NoteCommits();
  void BoundWaits(const moves::Record& record);
  void LogProgress(const moves::Outgoing& out);

  Engine& engine_;
  GroupHandle& group_;
  ClusterState& cluster_;
  Scripting& scripting_;
  PerShard<ShardExport> exports_;
  SlotFence fence_;
  std::atomic<bool> leading_ = false;
  std::atomic<uint64_t> role_changes_ = 0;
  std::atomic<bool> awaits_progress_ = false;

  std::mutex mutex_;
  // The newest of each kind from each peer, so that a slow node queues little.
  std::map<std::pair<GroupId, moves::Message::Kind>, moves::Message> received_;
  std::vector<Asked> asked_;
  bool stopped_ = false;

  // For the worker's thread.
  MoveSender sender_;
  std::unique_ptr<Leadership> leadership_;
  Worker worker_;
};

}  // namespace holdfast
