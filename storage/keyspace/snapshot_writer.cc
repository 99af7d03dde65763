#include "storage/keyspace/snapshot_writer.h"

#include <utility>

#include "storage/effects/effect.h"

namespace holdfast {
namespace {

constexpr size_t kChunkBytes = size_t{256} << 10;
constexpr size_t kBigValueBytes = size_t{16} << 10;

// Effects do not hold the hash, so there is no need to work it out.
Key Unhashed(int db, std::string_view name) {
  Key key;
  key.db = db;
  key.name = name;
  return key;
}

}  // namespace

void PutObject(std::string& out, const Key& key, const Object& object, int64_t expiry) {
  Journal journal(&out, key, object.type());
  for (uint64_t cursor = object.Serialize(0, journal); cursor != 0;) {
    cursor = object.Serialize(cursor, journal);
  }
  if (expiry != kNever) PutSetExpiry(out, key, expiry);
}

BigValue::BigValue(const Key& key, const Entry& entry)
    : db(key.db), name(key.name), expiry(entry.expiry()), object(entry.object()->Share()) {}

bool BigValue::PutPiece(std::string& out) {
  const Key key = Unhashed(db, name);
  Journal journal(&out, key, object->type());
  cursor = object->Serialize(cursor, journal);
  if (cursor == 0 && expiry != kNever) PutSetExpiry(out, key, expiry);
  return cursor != 0;
}

bool PutIfSmall(std::string& out, const Key& key, const Entry& entry) {
  const Object* object = entry.object();
  if (object == nullptr) {
    PutSetString(out, key, entry.string(), entry.expiry());
    return true;
  }
  if (object->MemoryUsage() >= kBigValueBytes) return false;
  PutObject(out, key, *object, entry.expiry());
  return true;
}

SnapshotWriter::SnapshotWriter(std::shared_ptr<SnapshotSink> sink, std::vector<Database*> databases,
                               bool mark, LazyFree& lazy_free)
    : sink_(std::move(sink)),
      databases_(std::move(databases)),
      mark_(mark),
      lazy_free_(lazy_free) {}

SnapshotWriter::~SnapshotWriter() {
  if (sink_ != nullptr) sink_->Finish(false);
}

void SnapshotWriter::Save(const Database& database, Entry& entry) {
  entry.set_mark(mark_);
  if (abandoned_) return;
  const Key key = Unhashed(database.snapshot_db, entry.key());
  if (!PutIfSmall(chunk_, key, entry)) big_values_.emplace_back(key, entry);
  if (chunk_.size() >= kChunkBytes) Emit();
}

bool SnapshotWriter::Step() {
  abandoned_ = abandoned_ || sink_->Abandoned();
  if (!big_values_.empty()) {
    StepBigValue();
  } else if (!databases_.empty()) {
    StepDatabase();
  } else {
    if (!chunk_.empty()) Emit();
    std::exchange(sink_, nullptr)->Finish(!abandoned_);
    return false;
  }
  return true;
}

void SnapshotWriter::StepBigValue() {
  BigValue& value = big_values_.front();
  const bool more = !abandoned_ && value.PutPiece(chunk_);
  if (chunk_.size() >= kChunkBytes) Emit();
  if (more) return;
  lazy_free_.Take(std::move(value.object));
  big_values_.pop_front();
}

void SnapshotWriter::StepDatabase() {
  Database& database = *databases_.back();
  scanned_.clear();
  database.snapshot_cursor = database.table.Scan(database.snapshot_cursor, 32, scanned_);
  // The scan has asked for each entry's first cache line.
  for (const Entry* entry : scanned_) {
    Prefetch(reinterpret_cast<const char*>(entry) + 64);
    Prefetch(reinterpret_cast<const char*>(entry) + 127);
  }
  for (Entry* entry : scanned_) {
    if (entry->mark() != mark_) Save(database, *entry);
  }
  if (database.snapshot_cursor == 0) {
    database.in_snapshot = false;
    databases_.pop_back();
  }
}

void SnapshotWriter::Emit() {
  sink_->Add(std::exchange(chunk_, {}));
  chunk_.reserve(kChunkBytes + kBigValueBytes);
}

}  // namespace holdfast
