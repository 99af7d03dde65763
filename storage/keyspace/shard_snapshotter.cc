#include "storage/keyspace/shard_snapshotter.h"

#include <utility>
#include <vector>

#include "base/result.h"

namespace holdfast {

void ShardSnapshotter::Begin(std::shared_ptr<SnapshotSink> sink) {
  INVARIANT(!running());
  std::vector<Database*> databases;
  for (const int db : databases_.in_use()) {
    Database& database = databases_.Open(db);
    database.in_snapshot = true;
    database.snapshot_db = db;
    databases.push_back(&database);
  }
  mark_ = !mark_;
  writer_ =
      std::make_unique<SnapshotWriter>(std::move(sink), std::move(databases), mark_, lazy_free_);
}

bool ShardSnapshotter::Step() {
  if (!running() || writer_->Congested()) return false;
  if (!writer_->Step()) writer_.reset();
  return running();
}

}  // namespace holdfast
