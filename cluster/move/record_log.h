#pragma once

#include <cstdint>
#include <deque>

#include "cluster/move/host.h"

namespace holdfast::moves {

// A group's record of its moves, the count of its writes to the group's log, and the messages that
// wait for those writes to commit. One thread at a time.
class RecordLog {
 public:
  // `record` is the log's, all of which has committed.
  RecordLog(Host& host, Record record);

  Record& record() { return record_; }
  const Record& record() const { return record_; }
  uint64_t writes() const { return writes_; }

  // Writes the record as it is now.
  void Store();
  // For each other call by which the host writes.
  void CountWrite() { ++writes_; }
  // Sends the message once all that has been written so far has committed.
  void Say(GroupId to, Message message);
  // The first `writes` of the writes have committed.
  void Committed(uint64_t writes);

 private:
  struct Held {
    uint64_t writes;
    GroupId to;
    Message message;
  };

  Host& host_;
  Record record_;
  uint64_t writes_ = 0;
  uint64_t committed_ = 0;
  std::deque<Held> held_;
};

}  // namespace holdfast::moves
