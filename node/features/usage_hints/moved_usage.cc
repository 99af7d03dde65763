#include "node/features/usage_hints/moved_usage.h"

#include <algorithm>
#include <utility>

#include "node/features/cluster/cluster.h"
#include "node/features/usage_hints/merge.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxWaitingBytes = size_t{16} << 20;
constexpr auto kAnswerTimeout = 5s;

}  // namespace

MovedUsage::MovedUsage(Engine& engine, Cluster& cluster, HintTraffic& traffic)
    : cluster_(cluster), traffic_(traffic), departures_(engine, *this) {
  cluster.state().Observe(*this);
  const auto take = [&engine, &traffic](GroupId, std::string_view batches) -> Result<std::string> {
    traffic.received += batches.size();
    TRY(ForEachBatch(batches, [&](std::string_view batch, int64_t age_ms) {
      return MergeHints(engine, batch, age_ms, Merge::kReplaceAndReport);
    }));
    return std::string();
  };
  cluster.bus().Serve(Topic::kUsage, take);
}

void MovedUsage::Start() {
  worker_.Start("usage-moves", 1h, [this] { Send(); });
}

void MovedUsage::OwnedChanged(Work& work, const SlotSet& /*gained*/, const SlotSet& lost) {
  if (lost.empty() || !work.ticket().leading || !RanksByUse(work.settings().maxmemory_policy)) {
    return;
  }
  // A move has one target.
  const Claim* claim = cluster_.state().record(work).map.ClaimOn(*lost.begin());
  if (claim == nullptr) return;
  for (Departures& departures : departures_) departures.Expect(lost, claim->owner);
}

void MovedUsage::Queue(GroupId target, std::string_view batch) {
  {
    const std::lock_guard lock(mutex_);
    if (waiting_bytes_ > kMaxWaitingBytes) return;
    waiting_bytes_ += batch.size();
    PutBatch(waiting_[target], batch, 0);
  }
  worker_.Notify();
}

void MovedUsage::Send() {
  std::unique_lock lock(mutex_);
  const auto taken = std::exchange(waiting_, {});
  waiting_bytes_ = 0;
  lock.unlock();
  for (const auto& [target, batches] : taken) {
    // A group of an earlier release refuses the topic, and goes without.
    if (cluster_.bus().Ask(target, Topic::kUsage, batches, kAnswerTimeout).ok()) {
      traffic_.sent += batches.size();
    }
  }
}

void MovedUsage::Departures::Expect(const SlotSet& slots, GroupId target) {
  Flush();
  slots_ = slots;
  target_ = target;
  Listen(true);
}

void MovedUsage::Departures::Listen(bool wanted) {
  listening_ = wanted;
  HearKeys(wanted);
  HearTurnEnds(wanted);
}

// The keyspace tells of a deletion while the entry is still there.
void MovedUsage::Departures::Changed(Work& work, const Key& key) {
  const Keyspace& keyspace = shard().keyspace();
  if (!listening_ || keyspace.turn().expiry == Turn::Expiry::kIgnore || !IsEvictableDb(key.db) ||
      !slots_.Has(key.slot()) || !keyspace.IsHidden(key)) {
    return;
  }
  if (const Entry* entry = keyspace.FindStored(key)) {
    writer_.Add(work.settings().maxmemory_policy, keyspace.turn().usage, key.db, *entry);
    if (writer_.full()) Flush();
  }
}

void MovedUsage::Departures::Flush() {
  if (!writer_.empty()) moved_.Queue(target_, writer_.Take());
}

bool MovedUsage::Departures::Step(Work& work) {
  const Keyspace& keyspace = shard().keyspace();
  const auto hides = [&](int db) { return keyspace.DatabaseIfAny(db)->hidden.keys != 0; };
  if (listening_ &&
      (!work.ticket().leading || std::ranges::none_of(keyspace.databases_in_use(), hides))) {
    Flush();
    Listen(false);
  }
  return false;
}

}  // namespace holdfast
