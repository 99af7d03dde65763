#include "node/features/transactions/transactions.h"

#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/command/transaction.h"

namespace holdfast {

std::span<const Command> TransactionCommands();

Transactions::Transactions(Dispatcher& dispatcher) : tables_(dispatcher.engine()) {
  dispatcher.commands().Bind(TransactionCommands(), *this);
}

void Transactions::WatchKey(Work& work, const Key& key, Watch& watch) {
  watch.keys.emplace(key);
  watch.shards.Add(work.ShardOf(key).index());
  tables_.Of(work, key).Add(key, watch);
  watch.on_end = [this](Work& ending, Watch& ended) {
    for (const Key watched : ended.keys) tables_.Of(ending, watched).Remove(watched, ended);
  };
}

size_t Transactions::CountWatchedKeys() const {
  size_t count = 0;
  for (const WatchTable& table : tables_) count += table.key_count();
  return count;
}

}  // namespace holdfast
