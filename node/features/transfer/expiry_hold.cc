#include "node/features/transfer/expiry_hold.h"

#include "node/command/call.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "node/features/transfer/import_batch.h"
#include "storage/keyspace/keyspace.h"
#include "storage/types/hash.h"

namespace holdfast {
namespace {

// A hash with a field for each import, which expires with that import's lease.
Key HoldKey() { return {kSystemDb, "{import}:1:hold"}; }

}  // namespace

Status ExpiryHold::Change(Call& call, std::string_view import, bool wanted) {
  const Key key = HoldKey();
  TRY(Hash * shares, wanted ? call.WriteOrCreate<Hash>(key) : call.Write<Hash>(key));
  if (shares == nullptr) return Ok();
  const int64_t until = call.now_ms() + kImportLeaseMs;
  if (wanted) {
    shares->Set(import, "");
    shares->SetExpiry(import, until);
  } else {
    shares->Erase(import);
  }
  call.work().KeyspaceOf(key).EndEdits();
  if (wanted) call.SetExpiry(key, until);
  Refresh(call.work());
  return Ok();
}

Status ExpiryHold::Replayed(Work& work, bool /*whole*/) {
  Refresh(work);
  return Ok();
}

void ExpiryHold::Refresh(Work& work) {
  const Key key = HoldKey();
  if (!work.held().Has(work.engine().ShardOfSlot(key.slot()))) return;
  const Entry* entry = work.KeyspaceOf(key).FindStored(key);
  const int64_t until = entry == nullptr ? 0 : entry->expiry();
  if (until != work.engine().expiry_put_off_ms()) work.engine().PutOffExpiry(until);
}

}  // namespace holdfast
