#include "storage/keyspace/slot_export.h"

#include <algorithm>
#include <utility>

namespace holdfast {

SlotExport::SlotExport(Keyspace& keyspace, const SlotSet& slots, size_t max_backlog)
    : keyspace_(keyspace),
      scan_(keyspace, slots),
      max_backlog_(max_backlog),
      replacements_(keyspace.replacements()) {}

SlotExport::~SlotExport() {
  while (!big_values_.empty()) Drop(big_values_.begin());
}

void SlotExport::Fail(std::string_view why) {
  if (failure_.ok()) failure_ = Error(why);
  std::string().swap(ready_);
  while (!big_values_.empty()) Drop(big_values_.begin());
}

Result<std::string> SlotExport::Take() {
  if (keyspace_.replacements() != replacements_) Fail("the source was flushed");
  TRY(failure_);
  return std::exchange(ready_, {});
}

void SlotExport::Step() {
  if (!failure_.ok()) return;
  const size_t before = ready_.size();
  if (!big_values_.empty()) return StepBigValue();
  scan_.Step([this](const Key& key, const Entry& entry) {
    ++keys_copied_;
    Copy(key, entry);
  });
  bytes_copied_ += ready_.size() - before;
}

void SlotExport::Copy(const Key& key, const Entry& entry) {
  if (!PutIfSmall(ready_, key, entry)) big_values_.emplace_back(key, entry);
}

void SlotExport::StepBigValue() {
  Unfinished& value = big_values_.front();
  const size_t before = ready_.size();
  const bool more = value.PutPiece(ready_);
  bytes_copied_ += ready_.size() - before;
  if (more) return;
  ready_ += value.changes;
  Drop(big_values_.begin());
}

SlotExport::BigValues::iterator SlotExport::FindBig(const Key& key) {
  return std::find_if(big_values_.begin(), big_values_.end(), [&](const BigValue& value) {
    return value.db == key.db && value.name == key.name;
  });
}

void SlotExport::Drop(BigValues::iterator value) {
  waiting_bytes_ -= value->changes.size();
  keyspace_.lazy_free().Take(std::move(value->object));
  big_values_.erase(value);
}

void SlotExport::Follow(std::string_view effects) {
  Effect effect{};
  for (FieldReader in(effects); !in.empty() && failure_.ok();) {
    INVARIANT(ReadEffect(in, effect));
    const std::string_view bytes =
        effects.substr(0, effect.payload.data() + effect.payload.size() - effects.data());
    effects.remove_prefix(bytes.size());
    if (effect.OnTwoKeys()) {
      FollowTransfer(effect, Key(effect.db, effect.key, effect.slot), bytes);
    } else if (!effect.OnEveryShard() && scan_.Covers(effect.db, effect.slot)) {
      PassOn(Key(effect.db, effect.key, effect.slot), bytes);
    }
    if (ready_.size() + waiting_bytes_ > max_backlog_) Fail("writes outran the move");
  }
  for (const Key& key : std::exchange(outdated_, {})) {
    if (failure_.ok()) CopyAgain(key);
  }
}

void SlotExport::PassOn(const Key& key, std::string_view effect) {
  if (!scan_.Passed(key) || std::ranges::count(outdated_, key) != 0) return;
  if (const auto big = FindBig(key); big != big_values_.end()) {
    big->changes += effect;
    waiting_bytes_ += effect.size();
  } else {
    ready_ += effect;
  }
}

void SlotExport::FollowTransfer(const Effect& effect, const Key& from, std::string_view bytes) {
  FieldReader payload(effect.payload);
  const Key to = ReadDestination(payload);
  if (!scan_.Covers(from.db, from.slot()) && !scan_.Covers(to.db, to.slot())) return;
  if (from.slot() != to.slot()) return Fail("a value went from one slot to another");

  const auto up_to_date = [&](const Key& key) {
    return scan_.Passed(key) && FindBig(key) == big_values_.end() &&
           std::ranges::count(outdated_, key) == 0;
  };
  if (up_to_date(from) && up_to_date(to)) {
    ready_ += bytes;
    return;
  }
  if (scan_.Passed(to) && std::ranges::count(outdated_, to) == 0) outdated_.push_back(to);
  if (effect.kind == EffectKind::kMove) {
    std::string deletion;
    PutDelete(deletion, from);
    PassOn(from, deletion);
  }
}

void SlotExport::CopyAgain(const Key& key) {
  if (const auto big = FindBig(key); big != big_values_.end()) Drop(big);
  PutDelete(ready_, key);
  if (const Entry* entry = keyspace_.FindStored(key)) Copy(key, *entry);
}

}  // namespace holdfast
