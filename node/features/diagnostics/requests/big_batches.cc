#include "node/features/diagnostics/requests/big_batches.h"

#include "base/clock.h"
#include "node/command/call.h"
#include "node/command/client.h"
#include "node/command/transaction.h"
#include "node/config/settings.h"

namespace holdfast {

std::vector<BigBatch> BigBatches::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<BigBatch> batches;
  batches.reserve(by_command_.size());
  for (const auto& [name, batch] : by_command_) batches.push_back(batch);
  return batches;
}

void BigBatches::Clear() {
  const std::lock_guard lock(mutex_);
  by_command_.clear();
}

void BigBatches::Starts(Call& call) {
  const Command& command = call.command();
  const Client& client = call.client();
  const size_t size = command.Has(kRunsQueue) && client.transaction != nullptr
                          ? client.transaction->requests.size()
                          : call.ArgCount() - 1;
  if (size <= call.settings().big_batch_size || command.Has(kAdmin)) return;
  const std::lock_guard lock(mutex_);
  BigBatch& batch = by_command_[command.name];
  batch = {command.name, batch.count + 1, UnixMs() / 1000, size, client.endpoints.remote};
}

}  // namespace holdfast
