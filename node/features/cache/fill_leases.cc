#include "node/features/cache/fill_leases.h"

#include <algorithm>
#include <iterator>

#include "base/clock.h"
#include "node/command/client.h"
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

// With its nodes in the table and in both indexes.
size_t LeaseBytes(const Key& key) { return key.name.size() + 200; }

void WakeWaiters(Work& work, const Key& key) {
  BlockedTable& blocked = work.ShardOf(key).blocked();
  if (!blocked.empty() && blocked.Changed(key)) work.NoteReady();
}

// Shards that grant at the same moment may each pass a limit by one lease.
Status CheckLimits(Work& work, const Key& key) {
  size_t count = 1;
  size_t bytes = LeaseBytes(key);
  for (const int shard : work.engine().all_shards()) {
    const FillLeases& leases = work.engine().shard(shard).fill_leases();
    count += leases.count();
    bytes += leases.bytes();
  }
  if (count > work.settings().cache_max_leases) {
    return Error("ERR too many fill leases: the node is at cache-max-leases");
  }
  if (bytes > work.settings().cache_max_lease_memory) {
    return Error("ERR too many fill leases: the node is at cache-max-lease-memory");
  }
  return Ok();
}

}  // namespace

bool FillLeases::Taken(const Key& key) const {
  const auto found = leases_.find(key);
  return found != leases_.end() && found->second.holder != kNobody &&
         found->second.ends_ms > MonotonicMs();
}

Result<int64_t> FillLeases::Grant(Work& work, const Key& key, Client& holder, int64_t length_ms) {
  Void(work, key);
  TRY(CheckLimits(work, key));
  // Random, because a counter or a term would recur in another group, or after a wipe.
  const Lease lease{
      .token = static_cast<int64_t>(1 + work.worker().random().Below(kTokenBound - 1)),
      .ends_ms = MonotonicMs() + length_ms,
      .holder = holder.id};
  const OwnedKey* owned = &leases_.emplace(OwnedKey(key), lease).first->first;
  by_end_.emplace(lease.ends_ms, owned);
  by_holder_.emplace(lease.holder, owned);
  count_ = leases_.size();
  bytes_ = bytes_ + LeaseBytes(key);
  holder.took_fill_lease = true;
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

void FillLeases::VoidIf(Work& work, const std::function<bool(const Key&)>& chosen) {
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
  bytes_ = bytes_ - LeaseBytes(key);
  leases_.erase(lease);
  count_ = leases_.size();
}

void FillLeases::SweepAt(int64_t monotonic_ms) {
  if (monotonic_ms >= sweep_ms_) return;
  sweep_ms_ = monotonic_ms;
  home_.loop().Post([this, monotonic_ms] {
    timer_ = home_.loop().After(std::max<int64_t>(monotonic_ms - MonotonicMs(), 0), [this] {
      home_.node().scheduler().Submit(&home_, Job::Kind::kScatter, ShardSet(home_.index()),
                                      [this](Work& work) { Sweep(work); });
    });
  });
}

void FillLeases::Sweep(Work& work) {
  sweep_ms_ = INT64_MAX;
  const int64_t now = MonotonicMs();
  if (work.ticket().paused) return SweepAt(now + kRetryWhilePausedMs);
  for (int i = 0; i < kLapsesPerSweep && !empty() && by_end_.begin()->first <= now; ++i) {
    End(work, leases_.find(*by_end_.begin()->second));
  }
  if (!empty()) SweepAt(by_end_.begin()->first);
  work.ServeBlocked();
}

void VoidFillLeases(Work& work, const std::function<bool(const Key&)>& chosen) {
  for (const int shard : work.held()) work.engine().shard(shard).fill_leases().VoidIf(work, chosen);
}

void DisownFillLeases(Client& client) {
  if (!client.took_fill_lease) return;
  client.took_fill_lease = false;
  Node& node = client.worker.node();
  node.scheduler().Submit(&client.worker, Job::Kind::kScatter, node.all_shards(),
                          [&node, id = client.id](Work& work) {
                            node.shard(*work.held().begin()).fill_leases().Disown(work, id);
                            if (!work.ticket().paused) work.ServeBlocked();
                          });
}

}  // namespace holdfast
