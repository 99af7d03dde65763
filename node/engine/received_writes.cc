#include "node/engine/received_writes.h"

#include <algorithm>

#include "storage/keyspace/replay.h"

namespace holdfast {
namespace {

constexpr size_t kPlaces = size_t{1} << 15;
constexpr int kTagBits = 16;
constexpr uint64_t kTagMask = (uint64_t{1} << kTagBits) - 1;

uint64_t TagOf(uint64_t hash) { return hash >> (64 - kTagBits); }

}  // namespace

void ReceivedWrites::Note(uint64_t number, std::optional<std::string_view> effects) {
  if (places_.empty()) places_ = std::vector<std::atomic<uint64_t>>(kPlaces);
  const auto mark = [&](const Effect& effect) {
    if (effect.OnEveryShard()) {
      of_all_keys_ = number;
      return;
    }
    Mark(HashBytes(effect.key), number);
    if (FieldReader payload(effect.payload); effect.OnTwoKeys()) {
      Mark(ReadDestination(payload).hash, number);
    }
  };
  if (!effects || !SurveyEffects(*effects, mark).ok()) of_all_keys_ = number;
  newest_ = number;
}

void ReceivedWrites::Mark(uint64_t hash, uint64_t number) {
  std::atomic<uint64_t>& place = places_[hash % kPlaces];
  const uint64_t former = place.load(std::memory_order_relaxed);
  const bool shared = (former >> kTagBits) > settled_ && (former & kTagMask) != TagOf(hash);
  place.store((number << kTagBits) | (shared ? 0 : TagOf(hash)), std::memory_order_release);
}

uint64_t ReceivedWrites::LastFor(uint64_t hash) const {
  const uint64_t place = places_[hash % kPlaces].load(std::memory_order_acquire);
  const uint64_t tag = place & kTagMask;
  return std::max(of_all_keys_.load(), tag == 0 || tag == TagOf(hash) ? place >> kTagBits : 0);
}

}  // namespace holdfast
