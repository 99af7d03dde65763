#include "node/features/cache/cache.h"

#include "base/relaxed.h"
#include "node/command/client.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/engine/shard_worker.h"

namespace holdfast {
namespace {

// Passes on the leases of a client that resets or leaves, some time later.
class LeaseHolder final : public ClientExtension {
 public:
  explicit LeaseHolder(PerShard<FillLeases>& leases) : leases_(leases) {}

  void NoteGrant() { may_hold_ = true; }

  void End(Client& client) override {
    if (!may_hold_) return;
    may_hold_ = false;
    Engine& engine = client.worker.engine();
    engine.scheduler().Submit(&client.worker, Job::Kind::kScatter, engine.all_shards(),
                              [&leases = leases_, id = client.id](Work& work) {
                                leases[*work.held().begin()].Disown(work, id);
                                if (!work.ticket().paused) work.ServeBlocked();
                              });
  }

 private:
  PerShard<FillLeases>& leases_;
  Relaxed<bool> may_hold_;
};

}  // namespace

std::span<const Command> CacheCommands();

Cache::Cache(Dispatcher& dispatcher) : leases_(dispatcher.engine()) {
  dispatcher.commands().Bind(CacheCommands(), *this);
}

Result<int64_t> Cache::Grant(Work& work, const Key& key, Client& holder, int64_t length_ms) {
  FillLeases& leases = LeasesOf(work, key);
  leases.Void(work, key);
  TRY(CheckLimits(work.settings(), key));
  holder.extensions.FindOrAdd<LeaseHolder>(leases_).NoteGrant();
  return leases.Add(work, key, holder.id, length_ms);
}

size_t Cache::CountLeases() const {
  size_t count = 0;
  for (const FillLeases& leases : leases_) count += leases.count();
  return count;
}

// Shards that grant at the same moment may each pass a limit by one lease.
Status Cache::CheckLimits(const Settings& settings, const Key& key) const {
  if (CountLeases() >= settings.cache_max_leases) {
    return Error("ERR too many fill leases: the node is at cache-max-leases");
  }
  size_t bytes = FillLeases::BytesFor(key);
  for (const FillLeases& leases : leases_) bytes += leases.bytes();
  if (bytes > settings.cache_max_lease_memory) {
    return Error("ERR too many fill leases: the node is at cache-max-lease-memory");
  }
  return Ok();
}

}  // namespace holdfast
