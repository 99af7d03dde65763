#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "cluster/move/host.h"
#include "cluster/move/limits.h"
#include "cluster/move/record_log.h"

namespace holdfast::moves {

// A group's part in taking slots in. It may drop an import until it has sealed it. After that it
// has promised to take the slots, and only learns what the source has decided. One thread at a
// time.
class TargetRole {
 public:
  // Drops the imports that an earlier primary left unsealed.
  TargetRole(Host& host, RecordLog& log, const Limits& limits);

  // As Core's.
  void Receive(GroupId from, const Message& message, Time now);
  Time Advance(Time now);
  uint64_t BytesFrom(GroupId source) const { return imports_.at(source).received; }

 private:
  struct Import {
    uint64_t received = 0;
    Time heard_at{};
    Time inquire_at{};
  };

  void Consider(GroupId source, const Message& offer, Time now);
  void TakeChunk(GroupId source, const Message& chunk);
  void TakeOver(GroupId source);
  void Drop(GroupId source, Message::Kind kind, std::string_view reason);
  void AdvanceImport(GroupId source, Time now);

  Host& host_;
  RecordLog& log_;
  Record& record_;  // That of `log_`.
  const Limits limits_;

  std::map<GroupId, Import> imports_;  // One for each in the record.
  std::map<GroupId, Message> last_drop_;
};

}  // namespace holdfast::moves
