#include "node/command/batch/fresh_reads.h"

#include <algorithm>

#include "node/command/client.h"
#include "node/command/dispatcher.h"
#include "node/command/transaction.h"

namespace holdfast {
namespace {

// The last arrival that the request could see.
uint64_t LastSeenBy(const ReceivedWrites& received, const Command& command, Args args) {
  if (command.Has(kWrite | kWhileStale | kWhileLoading) || !command.NeedsShards()) return 0;
  if (command.one_key) return received.LastFor(HashBytes(args[1]));
  KeyList keys;
  command.FindKeys(args, keys);
  if (command.Has(kAllShards) || keys.all_shards) return received.newest();
  uint64_t last = 0;
  for (const uint32_t at : keys.positions) {
    last = std::max(last, received.LastFor(HashBytes(args[at])));
  }
  return last;
}

}  // namespace

bool FreshReads::Needed(const Client& client) {
  return client.dispatcher.engine().received().any() &&
         client.dispatcher.availability().awaits_writes();
}

bool FreshReads::Delays(const Client& client, const Command& command, Args args,
                        size_t bytes_after) {
  const ReceivedWrites& received = client.dispatcher.engine().received();
  if (const uint64_t input_bytes = client.report.bytes_in;
      input_bytes - bytes_after > input_bytes_) {
    input_bytes_ = input_bytes;
    last_arrival_ = received.newest();
  }
  const uint64_t settled = received.settled();
  if (last_arrival_ <= settled) return false;
  if (client.transaction == nullptr) return LastSeenBy(received, command, args) > settled;
  return command.Has(kRunsQueue) &&
         std::ranges::any_of(client.transaction->requests, [&](const Request& request) {
           return LastSeenBy(received, request.command(), request.args()) > settled;
         });
}

}  // namespace holdfast
