#include "cluster/move/record_log.h"

#include <algorithm>
#include <utility>

namespace holdfast::moves {

RecordLog::RecordLog(Host& host, Record record) : host_(host), record_(std::move(record)) {}

void RecordLog::Store() {
  host_.Store(record_);
  ++writes_;
}

void RecordLog::Say(GroupId to, Message message) {
  if (committed_ == writes_) return host_.Send(to, std::move(message));
  // While the log is stuck, repeats must not pile up.
  std::erase_if(held_, [&](const Held& held) {
    return held.to == to && held.writes == writes_ && held.message.kind == message.kind;
  });
  held_.push_back({writes_, to, std::move(message)});
}

void RecordLog::Committed(uint64_t writes) {
  committed_ = std::max(committed_, writes);
  for (; !held_.empty() && held_.front().writes <= committed_; held_.pop_front()) {
    host_.Send(held_.front().to, std::move(held_.front().message));
  }
}

}  // namespace holdfast::moves
