#include "storage/effects/journal.h"

#include "storage/effects/effect.h"

namespace holdfast {

void Journal::Open() {
  constexpr size_t kLongEnough = size_t{1} << 20;
  if (end_ == out_->size() && end_ - payload_at_ < kLongEnough) return;
  payload_at_ = BeginEffect(*out_, EffectKind::kEdit, key_);
  out_->push_back(static_cast<char>(type_));
}

void Journal::Close() {
  EndEffect(*out_, payload_at_);
  end_ = out_->size();
}

}  // namespace holdfast
