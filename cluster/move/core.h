// The protocol by which slots change their owner, for one term of one primary. It has no I/O,
// clock or thread of its own. docs/slot-moves.md describes it.
#pragma once

#include <cstdint>
#include <optional>

#include "cluster/move/host.h"
#include "cluster/move/limits.h"
#include "cluster/move/record_log.h"
#include "cluster/move/source.h"
#include "cluster/move/target.h"

namespace holdfast::moves {

// One rule makes it safe: nothing is said until all that was written before it has committed. So
// whatever a peer hears, from whichever primary and however late, is in the group's log for good.
// Replies to clients must wait in the same way.
//
// One thread at a time. Call Advance after any other call.
class Core {
 public:
  // `record` is the log's, all of which has committed.
  Core(Host& host, Record record, const Limits& limits);
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  // Gives the move's ID, or 0 if the target has all the slots. Errors here are ready for a client.
  // Asking for the move that is under way only changes its rate, and where it lingers.
  Result<MoveId> Start(const Request& request, Time now) { return source_.Start(request, now); }
  // Without an ID, the latest.
  Status Cancel(std::optional<MoveId> id) { return source_.Cancel(id); }
  void Receive(GroupId from, const Message& message, Time now);
  // The first `writes` of the writes that the host was given have committed.
  void Committed(uint64_t writes) { log_.Committed(writes); }
  // Does a moment's work, and returns when it has more.
  Time Advance(Time now);

  uint64_t writes() const { return log_.writes(); }
  const Record& record() const { return log_.record(); }
  // The latest outgoing move, with its present phase.
  Outgoing Progress() const { return source_.Progress(); }
  uint64_t BytesFrom(GroupId source) const { return target_.BytesFrom(source); }

 private:
  Time AdvancePurge(Time now);

  Host& host_;
  const Duration poll_;
  RecordLog log_;
  SourceRole source_;
  TargetRole target_;
  std::optional<SlotSet> purging_;
};

}  // namespace holdfast::moves
