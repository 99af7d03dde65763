#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/move/host.h"
#include "cluster/move/limits.h"
#include "cluster/move/record_log.h"

namespace holdfast::moves {

struct Request {
  GroupId target = 0;
  SlotSet slots;
  uint64_t rate = 0;
  // For fault tests: the move rests this long on entering that phase.
  Phase linger_in = Phase::kDone;
  Duration linger{};
};

// A group's part in giving slots away. It alone decides how a move ends. One thread at a time.
class SourceRole {
 public:
  // Aborts a move that an earlier primary left undecided.
  SourceRole(Host& host, RecordLog& log, const Limits& limits);

  // As Core's.
  Result<MoveId> Start(Request request, Time now);
  Status Cancel(std::optional<MoveId> id);
  void Receive(GroupId from, const Message& message, Time now);
  Time Advance(Time now);
  Outgoing Progress() const;

  // Whether keys that are no longer the group's have to stay for now.
  bool DelaysPurge(Time now) const;

 private:
  // The part of an undecided move that is lost with the primary.
  struct Export {
    Phase phase = Phase::kOffering;
    std::string unsent = {};
    std::optional<Message> unanswered = {};
    Time heard_at{};
    Time copy_at{};
    uint64_t bytes_copied = 0;
    int catch_up_rounds = 0;
  };

  Status CheckStart(Request& request);
  void AnswerInquiry(GroupId from, MoveId id, Time now);
  void Acknowledged(const Message& message, Time now);
  void Enter(Phase phase, Time now);
  void Ask(Message message, Time now);
  void Repeat(Time now);
  void Offer(Time now);
  Time Stream(Time now);
  bool Read(size_t copy_bytes, Time now);
  void SendChunk(Time now);
  void GiveUp(Time now);
  Time HandOver(Time now);
  void HandedOver(Time now);
  void Fail(Phase end, std::string_view reason);

  Host& host_;
  RecordLog& log_;
  Record& record_;  // That of `log_`.
  const Limits limits_;

  std::optional<Export> export_;
  Phase linger_in_ = Phase::kDone;
  Duration linger_{};
  Time linger_until_{};  // When the present phase began, or will have rested long enough.
  Time repeat_at_{};
  std::optional<Time> frozen_at_;
};

}  // namespace holdfast::moves
