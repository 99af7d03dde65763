#include "cluster/move/target.h"

#include <utility>

namespace holdfast::moves {
namespace {

using Kind = Message::Kind;

// A source that has been quiet for this many `resend` times is asked what has become of its move.
constexpr int kQuietResends = 3;
constexpr std::string_view kFlushed = "the target was flushed";

}  // namespace

TargetRole::TargetRole(Host& host, RecordLog& log, const Limits& limits)
    : host_(host), log_(log), record_(log.record()), limits_(limits) {
  for (const auto& [source, import] : std::map(record_.in)) {
    imports_[source] = {};
    if (!import.sealed) Drop(source, Kind::kDropped, "the target's primary changed");
  }
}

void TargetRole::Receive(GroupId from, const Message& message, Time now) {
  if (message.kind == Kind::kOffer) Consider(from, message, now);
  const auto newest = record_.newest_in.find(from);
  if (newest == record_.newest_in.end() || newest->second < message.id) return;
  const bool asks = message.kind <= Kind::kLastChunk;

  const auto open = record_.in.find(from);
  if (open == record_.in.end() || open->second.id != message.id) {
    // What the source has given up was sealed here, so it has ended by being taken.
    if (message.kind == Kind::kGivenUp) log_.Say(from, {Kind::kTaken, message.id});
    if (!asks) return;
    const Message& drop = last_drop_[from];
    return log_.Say(from, drop.id == message.id ? drop
                                                : Message{Kind::kDropped, message.id, 0,
                                                          "the target dropped the move"});
  }

  Import& import = imports_[from];
  import.heard_at = now;
  import.inquire_at = now + kQuietResends * limits_.resend;
  if (asks) {
    TakeChunk(from, message);
  } else if (message.kind == Kind::kOver) {
    Drop(from, Kind::kOver, {});
  } else if (message.kind == Kind::kGivenUp && open->second.sealed) {
    TakeOver(from);
  }
}

void TargetRole::Consider(GroupId source, const Message& offer, Time now) {
  const auto newest = record_.newest_in.find(source);
  if (newest != record_.newest_in.end() && newest->second >= offer.id) return;
  // A source begins a move only after its last one is over.
  if (record_.in.contains(source)) Drop(source, Kind::kOver, {});
  // The slots must start out empty, so that nothing of an earlier move can get into this one.
  if (!(offer.slots & (record_.Hidden() | host_.Owned())).empty()) {
    return log_.Say(source, {Kind::kNotYet, offer.id});
  }
  Record next = record_;
  next.newest_in[source] = offer.id;
  next.in[source] = {offer.id, offer.slots, offer.epoch, offer.source_epoch};
  log_.CountWrite();
  if (const Status taken = host_.BeginImport(next, source, offer); !taken.ok()) {
    return log_.Say(source, {Kind::kRefused, offer.id, 0, std::string(taken.message())});
  }
  record_ = std::move(next);
  imports_[source] = {.heard_at = now};
}

// An offer counts as an empty chunk.
void TargetRole::TakeChunk(GroupId source, const Message& chunk) {
  Incoming& incoming = record_.in.at(source);
  Import& import = imports_.at(source);
  if (!incoming.sealed && chunk.kind != Kind::kOffer && chunk.size == import.received) {
    if (!host_.Intact(source)) return Drop(source, Kind::kDropped, kFlushed);
    log_.CountWrite();
    if (const Status status = host_.Import(source, chunk.bytes); !status.ok()) {
      // A flush between two slices leaves edits of keys that are gone.
      return host_.Intact(source) ? Drop(source, Kind::kRefused, status.message())
                                  : Drop(source, Kind::kDropped, kFlushed);
    }
    import.received += chunk.bytes.size();
    if (chunk.kind == Kind::kLastChunk) {
      incoming.sealed = true;
      log_.CountWrite();
      if (!host_.Seal(record_, source)) return Drop(source, Kind::kDropped, kFlushed);
    }
  }
  log_.Say(source, {incoming.sealed ? Kind::kSealed : Kind::kReceived, chunk.id, import.received});
}

void TargetRole::TakeOver(GroupId source) {
  const Incoming import = record_.in.extract(source).mapped();
  imports_.erase(source);
  host_.TakeOver(record_, import);
  log_.CountWrite();
  log_.Say(source, {Kind::kTaken, import.id});
}

// The source is told `kind`, unless that is kOver, which it knows.
void TargetRole::Drop(GroupId source, Kind kind, std::string_view reason) {
  const Incoming import = record_.in.extract(source).mapped();
  imports_.erase(source);
  record_.to_purge |= import.slots;
  log_.Store();
  if (kind == Kind::kOver) return;
  log_.Say(source, last_drop_[source] = {kind, import.id, 0, std::string(reason)});
}

Time TargetRole::Advance(Time now) {
  if (imports_.empty()) return Time::max();
  for (auto next = imports_.begin(); next != imports_.end();) AdvanceImport((next++)->first, now);
  return now + limits_.poll;
}

void TargetRole::AdvanceImport(GroupId source, Time now) {
  const Incoming& incoming = record_.in.at(source);
  Import& import = imports_.at(source);
  // The slot map tells the outcome too, even if the source is out of reach or gone for good.
  if (const Host::Claim claim = host_.ClaimTo(*incoming.slots.begin());
      claim.epoch > incoming.source_epoch && claim.group != source) {
    const bool given = incoming.sealed && claim.group == host_.Self() &&
                       claim.epoch == incoming.epoch && (host_.Owned() & incoming.slots).empty();
    return given ? TakeOver(source) : Drop(source, Kind::kOver, {});
  }
  if (!incoming.sealed && now - import.heard_at > limits_.silence) {
    return Drop(source, Kind::kDropped, "the target did not hear from the source");
  }
  if (now >= import.inquire_at) {
    import.inquire_at = now + kQuietResends * limits_.resend;
    log_.Say(source, {Kind::kInquiry, incoming.id});
  }
}

}  // namespace holdfast::moves
