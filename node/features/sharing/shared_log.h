#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "node/features/sharing/shared_state.h"
#include "replication/group_status.h"

namespace holdfast {

// Whether the node leads, or has caught up with a primary.
bool IsInTouch(const GroupStatus& status);

// Has the group's primary, wherever that is, log changes to the shared state. A change that
// succeeds is in effect on every member that the primary can reach. Every call blocks, so none is
// for a shard's thread. Errors are ready for a client.
class SharedLog {
 public:
  SharedLog(Engine& engine, GroupHandle& group, SharedState& state)
      : engine_(engine), group_(group), state_(state) {}

  // False if the record is no longer the one with this serial. The node then has the newer one.
  Result<bool> Store(const SharedItems& items, uint64_t serial);
  Status Store(const ScriptChanges& changes);
  // Those of this node's edits that most members have made, and that all members' files agree with.
  SharedItems AgreedEdits(const GroupStatus& status, SharedItems edits);

  // For GroupOptions::answer_member.
  std::string Answer(std::string_view request);
  void Stop() { stopping_ = true; }

 private:
  // The numbers are sent.
  enum class Asked : uint8_t { kStoreItems, kStoreScripts, kCatchUp, kCompareFiles };
  // A place in the log, and whether the change that was asked for comes before it.
  struct Receipt {
    uint64_t index = 0;
    uint64_t serial = 0;
    bool stored = false;
    bool caught_up = false;  // This node has come that far. It is not sent.

    std::string Encode() const;
    static Receipt Decode(std::string_view bytes);
  };

  Result<bool> SendToPrimary(Asked asked, std::string_view body);
  Result<std::string> Ask(const Address& member, Asked asked, std::string_view body);
  Result<std::string> Serve(Asked asked, std::string_view body);
  Result<Receipt> StoreAsPrimary(Asked asked, std::string_view body);
  Result<Receipt> Commit(const std::function<Result<bool>(Work&)>& change);
  Status CatchUp(const Receipt& receipt);
  void AwaitCatchUp(const Address& member, const Receipt& receipt);
  std::string CompareFiles(const SharedItems& edits);

  Engine& engine_;
  GroupHandle& group_;
  SharedState& state_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace holdfast
