#include "node/features/locks/lock_survey.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <iterator>

#include "base/clock.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "node/features/acl/user.h"
#include "node/features/locks/locks.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {
namespace {

std::vector<HeldLock> LocksOf(Work& work, LockTable& table, const Command& info, const User& user) {
  constexpr size_t kMaxVisited = 5000;
  const int64_t now_ms = MonotonicMs();
  std::vector<HeldLock> found;
  size_t visited = 0;
  for (const auto& [name, lock] : table.All(work)) {
    if (found.size() == LockSurvey::kMaxLocks || ++visited > kMaxVisited) break;
    if (lock.holders.empty() || work.KeyspaceOf(lock.key()).IsHidden(lock.key()) ||
        user.Check(info, std::array{info.name, lock.name})) {
      continue;
    }
    const auto& [owner, tenure] = *lock.holders.begin();
    found.push_back({name, lock.shared(), lock.holders.size(), table.waiters().CountFor(name),
                     owner, tenure.holder.token,
                     work.ticket().leading ? tenure.Left(now_ms) : tenure.holder.ttl_ms});
  }
  return found;
}

}  // namespace

std::optional<std::vector<HeldLock>> LockSurvey::Take(std::shared_ptr<const User> user) {
  using namespace std::chrono_literals;
  Engine& engine = dispatcher_.engine();
  if (engine.loading()) return std::nullopt;
  if (locks_.Counts().locks == 0) return std::vector<HeldLock>();
  // So a busy shard gets one job, and delays one answer.
  if (unfinished_.valid() && unfinished_.wait_for(0s) != std::future_status::ready) {
    return std::nullopt;
  }
  const Command& info = *dispatcher_.commands().FindByName("lock.info");
  const auto parts = std::make_shared<std::vector<std::vector<HeldLock>>>(engine.shard_count());
  const auto done = std::make_shared<std::promise<void>>();
  unfinished_ = done->get_future();
  engine.scheduler().Submit(
      nullptr, Job::Kind::kScatter, engine.all_shards(),
      [&locks = locks_, &info, parts, user = std::move(user)](Work& work) {
        const int index = *work.held().begin();
        (*parts)[index] = LocksOf(work, locks.table(index), info, *user);
      },
      [done] { done->set_value(); });
  if (unfinished_.wait_for(200ms) != std::future_status::ready) return std::nullopt;

  std::vector<HeldLock> locks;
  for (auto& part : *parts) std::ranges::move(part, std::back_inserter(locks));
  std::ranges::sort(locks, {}, &HeldLock::name);
  locks.resize(std::min(locks.size(), kMaxLocks));
  return locks;
}

}  // namespace holdfast
