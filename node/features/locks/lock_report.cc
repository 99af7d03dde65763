#include "node/features/locks/lock_report.h"

#include <string>

#include "node/command/dispatcher.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/diagnostics/reports/info_writer.h"
#include "node/features/diagnostics/reports/json_rows.h"
#include "node/features/diagnostics/reports/key_rows.h"
#include "node/features/diagnostics/reports/metrics_writer.h"
#include "node/features/locks/locks.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

boost::json::object Describe(const HeldLock& lock) {
  // A token may pass 2^53, which JavaScript would round.
  return {{"name", Escaped(lock.name)},   {"shared", lock.shared},
          {"holders", lock.holders},      {"waiters", lock.waiters},
          {"owner", Escaped(lock.owner)}, {"token", std::to_string(lock.token)},
          {"ttl_ms", lock.ttl_ms}};
}

}  // namespace

LockReport::LockReport(Dispatcher& dispatcher, Locks& locks, Diagnostics& diagnostics)
    : commands_(dispatcher.commands()), locks_(locks), survey_(dispatcher, locks) {
  diagnostics.Add(*this);
}

void LockReport::AddInfo(InfoWriter& info) const {
  using enum LockCounter;
  const LockCounts counts = locks_.Counts();
  info.Add("locks", counts.locks);
  info.Add("lock_holders", counts.holders);
  info.Add("lock_waiters", counts.waiters);
  info.Add("lock_grants", locks_.Total(kGrants));
  info.Add("lock_waits", locks_.Total(kWaits));
  info.Add("lock_lapses", locks_.Total(kLapses));
  info.Add("lock_breaks", locks_.Total(kBreaks));
  info.Add("lock_retries", locks_.Total(kRetries));
  info.Add("lock_guard_refusals", locks_.Total(kGuardRefusals));
}

void LockReport::ResetCounters() { locks_.ResetTotals(); }

void LockReport::AddMetrics(MetricsWriter& metrics) {
  const LockCounts counts = locks_.Counts();
  metrics.One("locks", counts.locks, "Locks that are held.");
  metrics.One("lock_waiters", counts.waiters, "Clients that wait for one.");
  metrics.One("lock_grants_total", locks_.Total(LockCounter::kGrants), "Locks granted.");
  metrics.One("lock_lapses_total", locks_.Total(LockCounter::kLapses), "Leases that ran out.");
}

void LockReport::AddStatus(boost::json::object& status) { status["locks"] = locks_.Counts().locks; }

void LockReport::AddKeyLists(const std::shared_ptr<const User>& user, boost::json::object& lists) {
  if (!MayList(*user, commands_, "lock.list")) return;
  const auto held = survey_.Take(user);
  lists["locks"] = held ? boost::json::value(JsonRows(*held, Describe)) : boost::json::value();
}

}  // namespace holdfast
