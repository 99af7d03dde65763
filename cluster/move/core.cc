#include "cluster/move/core.h"

#include <algorithm>
#include <utility>

namespace holdfast::moves {

Core::Core(Host& host, Record record, const Limits& limits)
    : host_(host),
      poll_(limits.poll),
      log_(host, std::move(record)),
      source_(host, log_, limits),
      target_(host, log_, limits) {}

void Core::Receive(GroupId from, const Message& message, Time now) {
  message.from_source() ? target_.Receive(from, message, now) : source_.Receive(from, message, now);
}

Time Core::Advance(Time now) {
  return std::min({source_.Advance(now), target_.Advance(now), AdvancePurge(now)});
}

Time Core::AdvancePurge(Time now) {
  if (source_.DelaysPurge(now)) return now + poll_;
  Record& record = log_.record();
  Outgoing& out = record.out;
  if (!purging_) {
    const SlotSet slots =
        out.phase == Phase::kHandingOver ? record.to_purge - out.slots : record.to_purge;
    if (slots.empty()) return Time::max();
    purging_ = slots;
  }
  log_.CountWrite();
  if (host_.Purge(*purging_)) {
    record.to_purge -= *std::exchange(purging_, std::nullopt);
    if (out.phase == Phase::kCleaning && (record.to_purge & out.slots).empty()) {
      out.phase = Phase::kDone;
    }
    log_.Store();
  }
  return now;
}

}  // namespace holdfast::moves
