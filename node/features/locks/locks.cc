#include "node/features/locks/locks.h"

#include "node/command/command_table.h"
#include "node/command/dispatcher.h"

namespace holdfast {

std::span<const Command> LockCommands();
std::span<const Command> LockOperatorCommands();

Locks::Locks(Dispatcher& dispatcher) : tables_(dispatcher.engine()) {
  dispatcher.commands().Bind(LockCommands(), *this);
  dispatcher.commands().Bind(LockOperatorCommands(), *this);
}

LockCounts Locks::Counts() const {
  LockCounts counts;
  for (const LockTable& each : tables_) {
    counts.locks += each.lock_count();
    counts.holders += each.holder_count();
    counts.waiters += each.waiters().count();
  }
  return counts;
}

uint64_t Locks::Total(LockCounter counter) const {
  uint64_t total = 0;
  for (const LockTable& each : tables_) total += each.counters().Get(counter);
  return total;
}

void Locks::ResetTotals() {
  for (LockTable& each : tables_) each.counters().Reset();
}

}  // namespace holdfast
