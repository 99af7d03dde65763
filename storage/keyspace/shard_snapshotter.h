#pragma once

#include <memory>

#include "storage/keyspace/database_set.h"
#include "storage/keyspace/lazy_free.h"
#include "storage/keyspace/snapshot_writer.h"

namespace holdfast {

// Takes a keyspace's snapshots, one after another. An entry whose mark differs from this one's has
// yet to be saved. One thread at a time: the one that has the keyspace.
class ShardSnapshotter {
 public:
  ShardSnapshotter(DatabaseSet& databases, LazyFree& lazy_free)
      : databases_(databases), lazy_free_(lazy_free) {}

  // The snapshot is of the keyspace as it is now. The one before it has finished.
  void Begin(std::shared_ptr<SnapshotSink> sink);
  bool running() const { return writer_ != nullptr; }
  // Does some tens of microseconds of work. False if there is no snapshot, or its sink needs a
  // rest.
  bool Step();
  // For the end of the process: the keyspace cannot be written afterwards.
  void Abandon() { writer_.reset(); }

  // The write path calls one of these for every entry that it makes, changes or destroys.
  void MarkNew(Entry& entry) const { entry.set_mark(mark_); }
  void BeforeChange(int db, Entry& entry) {
    if (entry.mark() != mark_) writer_->Save(*databases_.IfAny(db), entry);
  }

 private:
  DatabaseSet& databases_;
  LazyFree& lazy_free_;
  bool mark_ = false;
  std::unique_ptr<SnapshotWriter> writer_;
};

}  // namespace holdfast
