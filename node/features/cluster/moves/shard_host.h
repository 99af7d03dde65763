#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "cluster/move/host.h"
#include "node/engine/commit_marks.h"
#include "node/engine/per_shard.h"
#include "node/engine/scheduler.h"
#include "node/features/cluster/moves/import_stream.h"
#include "node/features/cluster/moves/shard_export.h"
#include "storage/keyspace/slot_scan.h"

namespace holdfast {

class ClusterState;
class MoveSender;
class Scripting;
class SlotFence;

// The record of moves that the keyspace holds. The work has every shard.
Result<moves::Record> StoredMoves(Work& work);

// The node's shards as the core of slot moves uses them, for one term. A call gives them short
// jobs and waits for each, so it is not for a shard's thread. One thread at a time.
class ShardHost final : public moves::Host {
 public:
  // `still_leads` says whether the node has led without a break. Any thread may call it.
  ShardHost(Engine& engine, ClusterState& cluster, Scripting& scripting,
            PerShard<ShardExport>& exports, SlotFence& fence, MoveSender& sender,
            std::function<bool()> still_leads);
  ShardHost(const ShardHost&) = delete;
  ShardHost& operator=(const ShardHost&) = delete;
  // Thaws what is frozen.
  ~ShardHost() override;

  // Runs `job` once with every shard, while the node leads. False if it has not run.
  bool WithAllShards(const std::function<void(Work&)>& job);
  // Once true, nothing more is written, and the host and its core are of no further use.
  bool ended() const { return ended_ || !still_leads_(); }
  // For the commit of the newest job. Nothing has hastened that.
  const Hold& hold() const { return hold_; }

  void Send(GroupId to, moves::Message message) override;
  void Store(const moves::Record& record) override;
  SlotSet Owned() override;
  Claim ClaimTo(uint16_t slot) override;
  GroupId Self() override;
  bool IsMember(GroupId group) override;
  Extent Measure(const SlotSet& slots) override;
  void BeginExport(const SlotSet& slots) override;
  Result<Portion> ReadExport(size_t copy_bytes) override;
  void Freeze() override;
  void EndExport() override;
  void GiveUp(const moves::Record& record) override;
  Status BeginImport(const moves::Record& record, GroupId source,
                     const moves::Message& offer) override;
  Status Import(GroupId source, std::string_view bytes) override;
  bool Intact(GroupId source) override { return imports_.at(source).intact; }
  bool Seal(const moves::Record& record, GroupId source) override;
  void TakeOver(const moves::Record& record, const moves::Incoming& import) override;
  bool Purge(const SlotSet& slots) override;

 private:
  struct OpenImport {
    ImportStream stream;
    uint64_t memory;                     // What the offer said.
    std::vector<uint64_t> replacements;  // Of each keyspace, when it began.
    bool intact = true;
  };

  bool Run(Job::Kind kind, const std::function<void(Work&)>& job);
  // Runs `job` on each shard by itself, and gives one of the errors.
  Status OnEachShard(const std::function<Status(Work&, int shard)>& job);
  void Write(Work& work, const moves::Record& record);
  void DropExports(Work& work);
  Status CheckRoom(Work& work, uint64_t bytes) const;
  uint64_t MemoryPromised(Work& work) const;
  void AwaitRoomInLog();

  Engine& engine_;
  ClusterState& cluster_;
  Scripting& scripting_;
  PerShard<ShardExport>& exports_;
  SlotFence& fence_;
  MoveSender& sender_;
  std::function<bool()> still_leads_;
  bool ended_ = false;
  Hold hold_;
  SlotSet exporting_;
  std::map<GroupId, OpenImport> imports_;
  std::vector<SlotScan> purge_;  // One for each shard, while a purge lasts.
};

}  // namespace holdfast
