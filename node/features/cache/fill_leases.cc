#include "node/features/cache/fill_leases.h"

#include <algorithm>

#include "base/clock.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

namespace holdfast {
namespace {

// Lua and JavaScript keep integers below this exactly.
constexpr uint64_t kTokenBound = uint64_t{1} << 53;
constexpr int kLapsesPerSweep = 512;
constexpr int64_t kRetryWhilePausedMs = 10;

void WakeWaiters(Work& work, const Key& key) {
  BlockedTable& blocked = work.ShardOf(key).blocked();
  if (!blocked.empty() && blocked.Changed(key)) work.NoteReady();
}

}  // namespace

bool FillLeases::Taken(const Key& key) const {
  const auto found = leases_.find(key);
  return found != leases_.end() && found->second.holder != kNobody &&
         found->second.ends_ms > MonotonicMs();
}

int64_t FillLeases::Add(Work& work, const Key& key, uint64_t client_id, int64_t length_ms) {
  if (leases_.empty()) HearKeys(true);
  // Random, because a counter or a term would recur in another group, or after a wipe.
  const Lease lease{
      .token = static_cast<int64_t>(1 + work.worker().random().Below(kTokenBound - 1)),
      .ends_ms = MonotonicMs() + length_ms,
      .holder = client_id};
  const OwnedKey* owned = &leases_.emplace(OwnedKey(key), lease).first->first;
  by_end_.emplace(lease.ends_ms, owned);
  by_holder_.emplace(lease.holder, owned);
  count_ = leases_.size();
  bytes_ = bytes_ + BytesFor(key);
  SweepAt(lease.ends_ms);
  return lease.token;
}

bool FillLeases::Redeem(Work& work, const Key& key, int64_t token) {
  const auto found = leases_.find(key);
  if (found == leases_.end() || found->second.token != token) return false;
  const bool in_time = found->second.ends_ms > MonotonicMs();
  End(work, found);
  return in_time;
}

void FillLeases::Void(Work& work, const Key& key) {
  if (const auto found = leases_.find(key); found != leases_.end()) End(work, found);
}

void FillLeases::ChangedMany(Work& work, KeysChange change, const KeyChooser& chosen) {
  if (change != KeysChange::kThawed) VoidIf(work, chosen);
}

// Another primary may have deleted a missing key meanwhile, which leaves nothing in the log.
void FillLeases::BeganLeading(Work& work) {
  VoidIf(work, [](const Key&) { return true; });
}

void FillLeases::VoidIf(Work& work, const KeyChooser& chosen) {
  for (auto next = leases_.begin(); next != leases_.end();) {
    if (const auto lease = next++; chosen(lease->first)) End(work, lease);
  }
}

void FillLeases::Disown(Work& work, uint64_t client_id) {
  auto next = by_holder_.lower_bound({client_id, nullptr});
  for (; next != by_holder_.end() && next->first == client_id; next = by_holder_.erase(next)) {
    leases_.at(*next->second).holder = kNobody;
    WakeWaiters(work, *next->second);
  }
}

void FillLeases::End(Work& work, Table::iterator lease) {
  const OwnedKey& key = lease->first;
  WakeWaiters(work, key);
  by_end_.erase({lease->second.ends_ms, &key});
  by_holder_.erase({lease->second.holder, &key});
  bytes_ = bytes_ - BytesFor(key);
  leases_.erase(lease);
  count_ = leases_.size();
  if (leases_.empty()) HearKeys(false);
}

void FillLeases::SweepAt(int64_t monotonic_ms) {
  if (monotonic_ms >= sweep_ms_) return;
  sweep_ms_ = monotonic_ms;
  ShardWorker& home = shard().worker();
  home.loop().Post([this, &home, monotonic_ms] {
    timer_ = home.loop().After(std::max<int64_t>(monotonic_ms - MonotonicMs(), 0), [this, &home] {
      home.engine().scheduler().Submit(&home, Job::Kind::kScatter, ShardSet(home.index()),
                                       [this](Work& work) { Sweep(work); });
    });
  });
}

void FillLeases::Sweep(Work& work) {
  sweep_ms_ = INT64_MAX;
  const int64_t now = MonotonicMs();
  if (work.ticket().paused) return SweepAt(now + kRetryWhilePausedMs);
  for (int i = 0; i < kLapsesPerSweep && !leases_.empty() && by_end_.begin()->first <= now; ++i) {
    End(work, leases_.find(*by_end_.begin()->second));
  }
  if (!leases_.empty()) SweepAt(by_end_.begin()->first);
  work.ServeBlocked();
}

}  // namespace holdfast
