#include "storage/keyspace/eviction.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "storage/keyspace/keyspace.h"

namespace holdfast {
namespace {

using enum EvictionPolicy;

constexpr size_t kSurveyedKeys = 128;
constexpr size_t kLeastKeysInStep = 16;
constexpr size_t kMostKeysInStep = 256;
// Only to judge how many keys are worth prefetching.
constexpr size_t kSeenPerVictim = 6;
// Past this, looking for a key that is not frozen would stall the shard.
constexpr size_t kMaxFrozenPerEligible = 256;
// The last bits of a rank are random, so that a cutoff can take a share of keys that are equal.
constexpr int kTieBits = 16;

bool OnlyVolatile(EvictionPolicy policy) {
  return policy != kAllKeysLru && policy != kAllKeysLfu && policy != kAllKeysRandom;
}

}  // namespace

RankSurvey::RankSurvey(std::vector<Sample> samples) : rising_(std::move(samples)) {
  std::ranges::sort(rising_, {}, &Sample::rank);
  for (size_t i = 1; i < rising_.size(); ++i) rising_[i].keys += rising_[i - 1].keys;
}

double RankSurvey::KeysUpTo(uint64_t rank) const {
  const auto above = std::ranges::upper_bound(rising_, rank, {}, &Sample::rank);
  return above == rising_.begin() ? 0 : std::prev(above)->keys;
}

uint64_t RankSurvey::Cutoff(std::span<const RankSurvey* const> surveys, int one_in) {
  const auto keys_up_to = [&](uint64_t rank) {
    double keys = 0;
    for (const RankSurvey* survey : surveys) keys += survey->KeysUpTo(rank);
    return keys;
  };
  uint64_t low = UINT64_MAX;
  uint64_t high = 0;
  for (const RankSurvey* survey : surveys) {
    if (survey->rising_.empty()) continue;
    low = std::min(low, survey->rising_.front().rank);
    high = std::max(high, survey->rising_.back().rank);
  }
  const double wanted = keys_up_to(high) / one_in;
  while (low < high) {
    const uint64_t middle = low + (high - low) / 2;
    if (keys_up_to(middle) < wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

EvictionSweep::Hand& EvictionSweep::HandOf(int db) {
  const auto at = std::ranges::lower_bound(hands_, db, {}, &Hand::db);
  return at != hands_.end() && at->db == db ? *at : *hands_.insert(at, {db});
}

size_t EvictionSweep::EligibleIn(const Database& database) const {
  const size_t eligible = OnlyVolatile(policy_) ? database.expiring - database.frozen.expiring
                                                : database.table.size() - database.frozen.keys;
  return eligible < database.frozen.keys / kMaxFrozenPerEligible ? 0 : eligible;
}

size_t EvictionSweep::Recount(EvictionPolicy policy) {
  policy_ = policy;
  eligible_ = 0;
  for (Hand& hand : hands_) hand.eligible = 0;
  for (const int db : keyspace_.databases_in_use()) {
    if (db < 0 && !IsShadowDb(db)) continue;
    Hand& hand = HandOf(db);
    hand.eligible = EligibleIn(*keyspace_.DatabaseIfAny(db));
    hand.laps = std::max(hand.laps, laps_);  // A database that was empty owes no laps.
    eligible_ += hand.eligible;
  }
  return eligible_;
}

uint64_t EvictionSweep::Gather(int db, uint64_t cursor, size_t count) {
  entries_.clear();
  return keyspace_.DatabaseIfAny(db)->table.Skim(cursor, count, OnlyVolatile(policy_), entries_);
}

inline EvictionSweep::Candidate EvictionSweep::CandidateFor(int db, Entry& entry) const {
  // A hash is timed too when only its fields expire.
  if ((OnlyVolatile(policy_) && entry.expiry() == kNever) ||
      (keyspace_.any_frozen() && keyspace_.IsFrozen(Key(db, entry.key())))) {
    return {db, nullptr};
  }
  if (IsShadowDb(db)) {
    // Hits do not touch a live key's shadow, so it is as warm as the key, and goes with it.
    const Key owner(CounterpartDb(db), entry.key());
    if (Entry* live = keyspace_.FindStored(owner)) return {owner.db, live};
  }
  return {db, &entry};
}

inline uint64_t EvictionSweep::RankOf(const Entry& entry) {
  uint64_t worth = 0;
  if (policy_ == kVolatileTtl) {
    worth = std::min<uint64_t>(entry.expiry(), UINT64_MAX >> kTieBits);
  } else if (policy_ != kAllKeysRandom && policy_ != kVolatileRandom) {
    worth = keyspace_.turn().usage.Warmth(entry.usage());
  }
  return (worth << kTieBits) | (keyspace_.random().Next() >> (64 - kTieBits));
}

RankSurvey EvictionSweep::Survey() {
  std::vector<RankSurvey::Sample> samples;
  samples.reserve(2 * kSurveyedKeys);
  for (const Hand& hand : hands_) {
    if (hand.eligible == 0) continue;
    const size_t wanted = std::min(hand.eligible, 1 + kSurveyedKeys * hand.eligible / eligible_);
    const size_t first = samples.size();
    uint64_t cursor = hand.cursor;
    // Where most keys are frozen, a few samples will do.
    for (size_t seen = 0; seen < wanted || samples.size() == first; seen += entries_.size()) {
      cursor = Gather(hand.db, cursor, seen < wanted ? wanted - seen : wanted);
      for (Entry* entry : entries_) {
        const Candidate candidate = CandidateFor(hand.db, *entry);
        if (candidate.entry != nullptr) samples.push_back({RankOf(*candidate.entry), 0});
      }
    }
    const std::span own = std::span(samples).subspan(first);
    for (RankSurvey::Sample& sample : own) {
      sample.keys = static_cast<double>(hand.eligible) / static_cast<double>(own.size());
    }
  }
  return RankSurvey(std::move(samples));
}

EvictionSweep::Progress EvictionSweep::Step(uint64_t cutoff, size_t bytes) {
  const auto laps_of = [](const Hand& hand) {
    return hand.eligible == 0 ? std::numeric_limits<double>::infinity() : hand.laps;
  };
  Hand& hand = *std::ranges::min_element(hands_, {}, laps_of);
  const Database& database = *keyspace_.DatabaseIfAny(hand.db);
  const size_t victims = bytes / (database.entry_bytes / database.table.size());
  const size_t count = std::min(victims, kMostKeysInStep) * kSeenPerVictim + kLeastKeysInStep;
  hand.cursor = Gather(hand.db, hand.cursor, std::min(count, kMostKeysInStep));

  Progress progress;
  const size_t before = keyspace_.memory();
  for (Entry* entry : entries_) {
    if (progress.freed >= bytes) {
      hand.cursor = HashBytes(entry->key());
      break;
    }
    const Candidate candidate = CandidateFor(hand.db, *entry);
    if (candidate.entry == nullptr) continue;
    ++progress.seen;
    if (RankOf(*candidate.entry) > cutoff) continue;
    keyspace_.Evict(Key(candidate.db, candidate.entry->key()), *candidate.entry);
    progress.freed = before - std::min(before, keyspace_.memory());
  }
  hand.laps += static_cast<double>(progress.seen) / static_cast<double>(hand.eligible);
  progress.laps = std::ranges::min_element(hands_, {}, laps_of)->laps - laps_;
  laps_ += progress.laps;
  return progress;
}

}  // namespace holdfast
