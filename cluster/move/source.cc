#include "cluster/move/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace holdfast::moves {
namespace {

using Kind = Message::Kind;

// A limited copy goes in this many bursts a second, or more.
constexpr int kBurstsPerSecond = 20;
// A chunk that may still be on a slow link is not sent again so soon.
constexpr int kBigChunkPatience = 10;

}  // namespace

SourceRole::SourceRole(Host& host, RecordLog& log, const Limits& limits)
    : host_(host), log_(log), record_(log.record()), limits_(limits) {
  // Where the stream stood was only in the memory of the last primary.
  if (record_.out.undecided()) Fail(Phase::kAborted, "the source's primary changed");
}

Status SourceRole::CheckStart(Request& request) {
  if (request.target == host_.Self()) return Error("ERR the target is this group");
  const Outgoing& out = record_.out;
  for (const uint16_t slot : request.slots - host_.Owned()) {
    if (out.phase == Phase::kHandingOver && out.slots.Has(slot)) continue;
    if (host_.ClaimTo(slot).group != request.target) {
      return Error(fmt::format("ERR slot {} is not this group's", slot));
    }
    request.slots.Remove(slot);
  }
  if (out.under_way() && !request.slots.empty() &&
      (out.target != request.target || out.slots != request.slots)) {
    return Error(fmt::format("BUSYMOVE move {} from this group has not ended", out.id));
  }
  return Ok();
}

Result<MoveId> SourceRole::Start(Request request, Time now) {
  TRY(CheckStart(request));
  Outgoing& out = record_.out;
  linger_in_ = request.linger_in;
  linger_ = request.linger;
  if (linger_in_ != Progress().phase) linger_until_ = std::min(linger_until_, now);
  if (request.slots.empty()) return MoveId{0};
  if (out.under_way()) {
    out.rate = request.rate;
    if (export_) export_->copy_at = now;
    return out.id;
  }
  out = {.id = out.id + 1, .target = request.target, .slots = request.slots, .rate = request.rate};
  log_.Store();
  export_ = Export();
  frozen_at_.reset();
  Enter(Phase::kOffering, now);
  return out.id;
}

Status SourceRole::Cancel(std::optional<MoveId> id) {
  const Outgoing& out = record_.out;
  if (out.id == 0) return Error("ERR this group has moved no slots");
  if (id && *id != out.id) return Error(fmt::format("ERR this group's latest move is {}", out.id));
  if (out.undecided()) Fail(Phase::kCancelled, "it was cancelled");
  if (out.failed()) return Ok();
  return Error(fmt::format("ERR move {} has given its slots up: move them back instead", out.id));
}

Outgoing SourceRole::Progress() const {
  Outgoing out = record_.out;
  if (export_) out.phase = export_->phase;
  return out;
}

// Clients wait for these phases, so deleting keys must not slow them down.
bool SourceRole::DelaysPurge(Time now) const {
  return (export_ && export_->phase >= Phase::kFrozen && now >= linger_until_) ||
         (record_.out.phase == Phase::kCleaning && now < linger_until_);
}

void SourceRole::Enter(Phase phase, Time now) {
  (export_ ? export_->phase : record_.out.phase) = phase;
  linger_until_ = phase == linger_in_ ? now + linger_ : now;
}

void SourceRole::Fail(Phase end, std::string_view reason) {
  Outgoing& out = record_.out;
  out.phase = end;
  out.reason = reason;
  // No commit is needed before the thaw: a log without the give-up leaves the slots here too.
  if (std::exchange(export_, std::nullopt)) host_.EndExport();
  log_.Store();
  log_.Say(out.target, {Kind::kOver, out.id});
}

void SourceRole::Receive(GroupId from, const Message& message, Time now) {
  if (message.kind == Kind::kInquiry) return AnswerInquiry(from, message.id, now);
  Outgoing& out = record_.out;
  if (from != out.target || message.id != out.id) return;
  if (message.kind == Kind::kTaken && out.phase == Phase::kHandingOver) {
    if (now >= linger_until_) HandedOver(now);
    return;
  }
  if (!export_) return;
  if (message.kind == Kind::kDropped) return Fail(Phase::kAborted, message.bytes);
  if (message.kind == Kind::kRefused) return Fail(Phase::kRefused, message.bytes);
  if (export_->unanswered) Acknowledged(message, now);
}

void SourceRole::AnswerInquiry(GroupId from, MoveId id, Time now) {
  const Outgoing& out = record_.out;
  // A later primary has begun that one.
  if (id > out.id) return;
  if (id < out.id || !out.under_way()) return log_.Say(from, {Kind::kOver, id});
  const bool told = out.phase == Phase::kHandingOver && now >= linger_until_;
  log_.Say(from, {told ? Kind::kGivenUp : Kind::kUndecided, id});
}

void SourceRole::Acknowledged(const Message& message, Time now) {
  Export& move = *export_;
  const Kind asked = move.unanswered->kind;
  move.heard_at = now;
  if (message.kind == Kind::kReceived && asked == Kind::kOffer) {
    host_.BeginExport(record_.out.slots);
    move.copy_at = now;
    Enter(Phase::kCopying, now);
  } else if (message.kind == Kind::kSealed && asked == Kind::kLastChunk) {
    Enter(Phase::kSealed, now);
  } else if (message.kind != Kind::kReceived || asked != Kind::kChunk ||
             message.size != record_.out.bytes) {
    return;
  }
  move.unanswered.reset();
}

void SourceRole::Ask(Message message, Time now) {
  export_->unanswered = std::move(message);
  export_->heard_at = now;
  Repeat(now);
}

void SourceRole::Repeat(Time now) {
  const Outgoing& out = record_.out;
  Message message = export_ ? *export_->unanswered : Message{Kind::kGivenUp, out.id};
  const bool big = message.bytes.size() > limits_.freeze_bytes;
  repeat_at_ = now + limits_.resend * (big ? kBigChunkPatience : 1);
  log_.Say(out.target, std::move(message));
}

Time SourceRole::Advance(Time now) {
  if (!record_.out.under_way()) return Time::max();
  if (!export_) return HandOver(now);
  Export& move = *export_;
  if (!host_.IsMember(record_.out.target)) {
    Fail(Phase::kAborted, "the target was removed from the cluster");
  } else if (move.unanswered && now - move.heard_at > limits_.silence) {
    Fail(Phase::kAborted, "the target did not answer");
  } else if (move.phase == Phase::kFrozen && now > linger_until_ + limits_.freeze) {
    Fail(Phase::kAborted, "the target did not commit the last writes in time");
  } else if (move.phase == Phase::kCopying || move.phase == Phase::kCatchingUp) {
    if (move.unanswered && now >= repeat_at_) Repeat(now);
    return Stream(now);
  } else if (move.unanswered) {
    if (now >= repeat_at_) Repeat(now);
  } else if (now >= linger_until_) {
    if (move.phase == Phase::kOffering) Offer(now);
    if (move.phase == Phase::kFrozen) SendChunk(now);
    if (move.phase == Phase::kSealed) {
      GiveUp(now);
      return now;
    }
  }
  return now + limits_.poll;
}

void SourceRole::Offer(Time now) {
  Outgoing& out = record_.out;
  Host::Extent extent = host_.Measure(out.slots);
  out.total_keys = extent.keys;
  out.epoch = extent.epoch;
  Ask({Kind::kOffer, out.id, extent.memory, std::move(extent.functions), out.slots, extent.epoch,
       extent.source_epoch},
      now);
}

Time SourceRole::Stream(Time now) {
  Export& move = *export_;
  const uint64_t rate = record_.out.rate;
  const bool lingers = now < linger_until_;
  const bool copies = move.phase == Phase::kCopying && !lingers && now >= move.copy_at &&
                      move.unsent.size() < limits_.copy_ahead_bytes;
  const size_t burst = rate == 0 ? SIZE_MAX : rate / kBurstsPerSecond + 1;
  if (!Read(copies ? std::min(burst, limits_.copy_ahead_bytes) : 0, now)) return now;
  if (move.unanswered) return copies ? now : now + limits_.poll;

  if (move.phase == Phase::kCatchingUp && now >= linger_until_) {
    const bool gains = move.catch_up_rounds++ < limits_.catch_up_rounds;
    // One round comes first, if only to hear that the target is still there.
    if (move.catch_up_rounds > 1 &&
        move.unsent.size() <= (gains ? limits_.freeze_bytes : limits_.chunk_bytes)) {
      host_.Freeze();
      frozen_at_ = now;
      Enter(Phase::kFrozen, now);
      Read(0, now);
      return now;
    }
  } else if (move.unsent.empty()) {
    return copies ? now : now + limits_.poll;
  }
  SendChunk(now);
  return now;
}

// False if that ended the move.
bool SourceRole::Read(size_t copy_bytes, Time now) {
  Export& move = *export_;
  Outgoing& out = record_.out;
  const Result<Host::Portion> portion = host_.ReadExport(copy_bytes);
  if (!portion.ok() || move.unsent.size() + portion->bytes.size() > limits_.backlog_bytes) {
    Fail(Phase::kAborted, portion.ok() ? "writes outran the move" : portion.status().message());
    return false;
  }
  move.unsent += portion->bytes;
  out.keys = portion->keys_copied;
  const uint64_t copied =
      portion->bytes_copied - std::exchange(move.bytes_copied, portion->bytes_copied);
  if (out.rate != 0 && copied != 0) {
    const std::chrono::duration<double> cost(static_cast<double>(copied) /
                                             static_cast<double>(out.rate));
    move.copy_at =
        std::max(move.copy_at, now - 2 * limits_.poll) + std::chrono::duration_cast<Duration>(cost);
  }
  if (move.phase == Phase::kCopying && portion->copied && now >= linger_until_) {
    Enter(Phase::kCatchingUp, now);
  }
  return true;
}

void SourceRole::SendChunk(Time now) {
  Export& move = *export_;
  Outgoing& out = record_.out;
  Message chunk{Kind::kChunk, out.id, out.bytes, move.unsent.substr(0, limits_.chunk_bytes)};
  move.unsent.erase(0, chunk.bytes.size());
  out.bytes += chunk.bytes.size();
  if (move.phase == Phase::kFrozen && move.unsent.empty()) chunk.kind = Kind::kLastChunk;
  Ask(std::move(chunk), now);
}

void SourceRole::GiveUp(Time now) {
  export_.reset();
  Enter(Phase::kHandingOver, now);
  record_.to_purge |= record_.out.slots;
  host_.GiveUp(record_);
  log_.CountWrite();
  repeat_at_ = now;
}

Time SourceRole::HandOver(Time now) {
  if (now < linger_until_) return linger_until_;
  // The target has passed the slots on, or is lost for good and another group has taken them.
  if (host_.ClaimTo(*record_.out.slots.begin()).epoch > record_.out.epoch) {
    HandedOver(now);
    return now;
  }
  if (now >= repeat_at_) Repeat(now);
  return repeat_at_;
}

void SourceRole::HandedOver(Time now) {
  if (frozen_at_) record_.out.pause_us = (now - *frozen_at_) / std::chrono::microseconds(1);
  Enter(Phase::kCleaning, now);
  log_.Store();
}

}  // namespace holdfast::moves
