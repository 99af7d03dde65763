#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "storage/keyspace/database.h"
#include "storage/keyspace/lazy_free.h"
#include "storage/snapshot_sink.h"

namespace holdfast {

// A key's value as it was at one moment, to be serialised in pieces. It shares the live value's
// segments, so only whoever has the keyspace may use it or drop `object`.
struct BigValue {
  BigValue(const Key& key, const Entry& entry);
  // Appends the effects for the next some tens of kilobytes. Returns whether more are to come.
  bool PutPiece(std::string& out);

  int db;
  std::string name;
  int64_t expiry;
  std::unique_ptr<Object> object;
  uint64_t cursor = 0;
};

// Serialises one keyspace as it was at one moment, in slices, while it goes on changing. A snapshot
// is the effects that rebuild it. Entries whose mark differs from `mark` are still as they were,
// and have not been saved. One thread at a time.
class SnapshotWriter {
 public:
  // The databases must stay alive while their `in_snapshot` is set.
  SnapshotWriter(std::shared_ptr<SnapshotSink> sink, std::vector<Database*> databases, bool mark,
                 LazyFree& lazy_free);
  SnapshotWriter(const SnapshotWriter&) = delete;
  SnapshotWriter& operator=(const SnapshotWriter&) = delete;
  ~SnapshotWriter();

  // Saves an entry ahead of its turn, because it is about to change. A big value is only shared.
  void Save(const Database& database, Entry& entry);
  bool Congested() const { return sink_->Congested() && !sink_->Abandoned(); }
  // Does some tens of microseconds of work. Returns false when it has finished the sink.
  bool Step();

 private:
  void StepBigValue();
  void StepDatabase();
  void Emit();

  std::shared_ptr<SnapshotSink> sink_;
  std::vector<Database*> databases_;
  bool mark_;
  LazyFree& lazy_free_;
  std::deque<BigValue> big_values_;
  std::vector<Entry*> scanned_;
  std::string chunk_;
  // The pass goes on without saving, since the next snapshot needs every mark to be the same.
  bool abandoned_ = false;
};

// Appends the effects that create a key with this value.
void PutObject(std::string& out, const Key& key, const Object& object, int64_t expiry);
// The same for a whole entry. False, and nothing appended, if it has to go as a BigValue.
bool PutIfSmall(std::string& out, const Key& key, const Entry& entry);

}  // namespace holdfast
