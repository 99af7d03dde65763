// How features hear of the engine as a whole. For a single shard, see ShardExtension.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"

namespace holdfast {

class Work;
struct GroupStatus;
struct Hold;
struct Key;

// No call may block, unless it says so. An error stops the node.
class EngineObserver {
 public:
  virtual ~EngineObserver() = default;

  // On worker 0, ten times a second.
  virtual void Tick() {}

  // On a thread that is no worker, before WillLead, with all of the log replayed. This one may
  // block, and the node does not lead until it returns.
  virtual void PrepareToLead() {}

  // Within work that has every shard.
  // The data is in memory, and is about to be served.
  virtual Status Loaded(Work& /*work*/) { return Ok(); }
  virtual Status WillLead(Work& /*work*/) { return Ok(); }

  // Within work that has some shards.
  // They have replayed a snapshot's chunk or an entry. `whole` says that it concerned the node as a
  // whole, such as the keys of the system database, and so had every shard.
  virtual Status Replayed(Work& /*work*/, bool /*whole*/) { return Ok(); }
  // Between commands: many keys have changed at once, with no ShardExtension::Changed for each.
  virtual void Flushed(Work& /*work*/) {}

  // Any thread.
  // All data has been dropped, to be loaded again.
  virtual void Unloaded() {}
  virtual void LeadingChanged(bool /*leading*/) {}
  // These three are as in StateMachine.
  virtual void StatusChanged(const GroupStatus& /*status*/) {}
  virtual void Delivered(std::string_view /*message*/) {}
  virtual void Failed(const Status& /*why*/) {}
};

// Takes keyspace notifications to whoever listens. Any thread.
class KeyEventSink {
 public:
  virtual ~KeyEventSink() = default;

  virtual bool MayBeHeard() const = 0;
  // `wanted` is `notify-keyspace-events`. Nobody may hear of it before `hold` has committed.
  virtual void Announce(uint32_t wanted, std::string_view event, const Key& key,
                        const Hold& hold) = 0;
};

}  // namespace holdfast
