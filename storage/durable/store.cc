#include "storage/durable/store.h"

#include <fmt/core.h>
#include <rocksdb/write_batch.h>
#include <xxhash.h>

#include <algorithm>
#include <random>

#include "storage/durable/rows.h"
#include "storage/durable/stamp.h"
#include "storage/durable/tables.h"

namespace holdfast {
namespace {

constexpr std::string_view kStateKey = "state";
constexpr std::string_view kProgressKey = "progress";

std::string EncodeState(const Store::Contents& contents, const std::string& salt) {
  stored::State state;
  state.set_node_id(contents.identity.node_id);
  state.set_group_id(contents.identity.group_id);
  state.set_followed(contents.identity.followed);
  state.set_followed_disk(contents.identity.followed_disk);
  state.set_term(contents.vote.term);
  state.set_vote(contents.vote.voted_for);
  state.set_salt(salt);
  *state.mutable_snapshot() = ToRow(contents.snapshot);
  return state.SerializeAsString();
}

Store::Contents Decode(const stored::State& state, const stored::Progress& progress) {
  return {.identity = {state.node_id(), state.group_id(), state.followed(), state.followed_disk()},
          .vote = {state.term(), state.vote()},
          .snapshot = FromRow(state.snapshot()),
          .last_index = progress.last_index(),
          .commit_index = progress.commit_index()};
}

Status ReadRow(Tables& database, std::string_view key, google::protobuf::MessageLite& row) {
  std::string bytes;
  const rocksdb::Status read = database.db().Get({}, database.meta(), key, &bytes);
  if (read.ok() && row.ParseFromString(bytes)) return Ok();
  return Error(fmt::format("the row '{}' is unreadable ({})", key, read.ToString()));
}

// The first rows go straight to a table: the salt must outlast any damage to the write-ahead log.
Status Fill(Disk& disk, const std::string& path, uint64_t seed) {
  std::mt19937_64 random(seed);
  const Store::Contents contents{.identity = {.node_id = random() | 1}};
  const std::string salt = LogKey(random()) + LogKey(random());
  TRY(const auto database, Tables::Open(disk, path, Tables::Access::kCreate));
  TRY(FromRocks(database->db().Put({}, kStateKey, EncodeState(contents, salt))));
  TRY(FromRocks(database->db().Put({}, kProgressKey, "")));
  return database->Flush();
}

Store::Contents Changed(Store::Contents contents, const Store::Change& change) {
  if (change.identity) contents.identity = *change.identity;
  if (change.vote) contents.vote = *change.vote;
  if (change.snapshot) contents.snapshot = *change.snapshot;
  if (change.clear_log) contents.last_index = contents.commit_index = contents.snapshot.index;
  if (!change.entries.empty()) {
    const uint64_t first = change.entries.front().index;
    INVARIANT(first > contents.commit_index && first <= contents.last_index + 1);
    contents.last_index = change.entries.back().index;
  }
  INVARIANT(contents.snapshot.index <= contents.last_index);
  contents.commit_index = std::max({contents.commit_index, contents.snapshot.index,
                                    std::min(change.commit_index, contents.last_index)});
  return contents;
}

}  // namespace

bool IsOutOfSpace(const Status& failure) {
  const auto says = [&](int code) {
    return failure.message().find(std::generic_category().message(code)) != std::string_view::npos;
  };
  return says(ENOSPC) || says(EDQUOT);
}

Result<std::unique_ptr<Store>> Store::Open(Disk& disk, const std::string& dir, uint64_t seed) {
  const auto fill = [&](const std::string& path) { return Fill(disk, path, seed); };
  TRY(auto directory, DataDirectory::Take(disk, dir, fill));
  std::unique_ptr<Store> store(new Store(disk, std::move(directory)));
  const Status opened = store->OpenForReading();
  if (!opened.ok()) return Damaged(store->path(), opened.message());
  store->disk_id_ = XXH64(store->salt_.data(), store->salt_.size(), 0);
  return store;
}

Status Store::OpenForReading() {
  TRY(database_, Tables::Open(disk_, path(), Tables::Access::kRead));
  TRY(ReadContents(*database_));
  TRY(const uint64_t synced, NewestStamp(disk_, path(), salt_));
  if (synced <= serial_) return Ok();
  return Error(fmt::format("the write-ahead log is unreadable after write {}, but {} was synced",
                           serial_.load(), synced));
}

Status Store::ReadContents(Tables& database) {
  stored::State state;
  stored::Progress progress;
  TRY(ReadRow(database, kStateKey, state));
  TRY(ReadRow(database, kProgressKey, progress));
  if (state.salt().empty()) return Error("the row 'state' has no salt");
  salt_ = state.salt();
  serial_ = progress.serial();
  const std::lock_guard lock(mutex_);
  contents_ = Decode(state, progress);
  return Ok();
}

Status Store::OpenForWriting() {
  if (Writable().ok()) return Ok();
  const std::scoped_lock locks(write_mutex_, open_mutex_);
  if (database_.use_count() > 1) return Error("a snapshot is still in use");
  database_.reset();
  auto opened = Tables::Open(disk_, path(), Tables::Access::kWrite);
  if (!opened.ok()) {
    auto readable = Tables::Open(disk_, path(), Tables::Access::kRead);
    if (readable.ok()) database_ = *std::move(readable);
    return std::move(opened).status();
  }
  database_ = *std::move(opened);
  TRY(ReadContents(*database_));
  TRY(DropLeftovers(*database_));
  const std::lock_guard lock(mutex_);
  // Recovery has copied what it replayed into synced tables.
  synced_serial_ = sealed_serial_ = serial_;
  last_generation_ = std::max(last_generation_, contents_.snapshot.generation);
  // The disk may name one of them again, if the change that replaced it was lost.
  needless_generations_.clear();
  failure_ = Ok();
  return Ok();
}

Status Store::DropLeftovers(Tables& database) {
  const SnapshotInfo kept = contents().snapshot;
  TRY(directory_->ClearIncoming());
  TRY(database.DropFiles(database.snapshots(), LogKey(0), LogKey(kept.generation)));
  TRY(database.DropFiles(database.snapshots(), LogKey(kept.generation + 1), LogKey(UINT64_MAX)));
  return database.DropFiles(database.log(), LogKey(0), LogKey(kept.index + 1));
}

Result<std::shared_ptr<Tables>> Store::Readable() const {
  const std::lock_guard lock(open_mutex_);
  if (!database_) return Error(fmt::format("{} could not be opened again", path()));
  return database_;
}

Result<std::shared_ptr<Tables>> Store::Writable() const {
  {
    const std::lock_guard lock(mutex_);
    TRY(Status(failure_));
  }
  return Readable();
}

Status Store::NoteFailure(Status status) {
  const std::lock_guard lock(mutex_);
  if (failure_.ok()) failure_ = std::move(status);
  return failure_;
}

Store::Contents Store::contents() const {
  const std::lock_guard lock(mutex_);
  return contents_;
}

Status Store::Write(const Change& change) {
  std::unique_lock clear_lock(clear_mutex_, std::defer_lock);
  if (change.clear_log) clear_lock.lock();
  const std::lock_guard write_lock(write_mutex_);
  TRY(const auto database, Writable());
  std::unique_lock lock(mutex_);
  const Contents before = contents_;
  const uint64_t synced = synced_serial_;
  lock.unlock();
  Contents after = Changed(before, change);

  rocksdb::WriteBatch batch;
  if (after.last_index < before.last_index) {
    batch.DeleteRange(database->log(), LogKey(after.last_index + 1), LogKey(before.last_index + 1));
  }
  for (const StoredEntry& entry : change.entries) {
    batch.Put(database->log(), LogKey(entry.index), ToRow(entry).SerializeAsString());
  }
  if (change.identity || change.vote || change.snapshot) {
    batch.Put(kStateKey, EncodeState(after, salt_));
  }
  stored::Progress progress;
  progress.set_serial(serial_ + 1);
  progress.set_last_index(after.last_index);
  progress.set_commit_index(after.commit_index);
  progress.set_stamp(MakeStamp(salt_, synced));
  batch.Put(kProgressKey, progress.SerializeAsString());
  TRY(NoteFailure(FromRocks(database->db().Write({}, &batch))));

  ++serial_;
  bytes_written_ += batch.GetDataSize();
  lock.lock();
  if (after.snapshot.generation != before.snapshot.generation) {
    needless_generations_.push_back(before.snapshot.generation);
  }
  contents_ = std::move(after);
  return Ok();
}

Status Store::Sync() {
  // One at a time, or a sync could succeed on the heels of one whose failure is not noted yet.
  const std::lock_guard sync_lock(sync_mutex_);
  TRY(const auto database, Writable());
  const uint64_t serial = serial_;
  TRY(NoteFailure(FromRocks(database->db().SyncWAL())));
  const std::lock_guard lock(mutex_);
  synced_serial_ = std::max(synced_serial_, serial);
  return Ok();
}

Status Store::Seal() {
  {
    const std::scoped_lock locks(write_mutex_, mutex_);
    if (synced_serial_ <= sealed_serial_) return Ok();
    sealed_serial_ = synced_serial_;
  }
  return Write({});
}

Result<std::vector<StoredEntry>> Store::Read(uint64_t first, uint64_t last,
                                             uint64_t max_bytes) const {
  TRY(const auto database, Readable());
  std::vector<StoredEntry> entries;
  uint64_t bytes = 0;
  const auto rows = database->Seek(database->log(), LogKey(first));
  for (uint64_t index = first; index <= last && bytes < max_bytes; ++index) {
    if (index > first) rows->Next();
    if (!rows->status().ok()) return Damaged(path(), rows->status().ToString());
    stored::Entry row;
    if (!rows->Valid() ||
        !row.ParseFromArray(rows->value().data(), static_cast<int>(rows->value().size())) ||
        row.index() != index) {
      return Damaged(path(), fmt::format("entry {} of the log is missing", index));
    }
    bytes += rows->value().size();
    entries.push_back(TakeRow(row));
  }
  return entries;
}

Result<std::unique_ptr<PieceReader>> Store::ReadSnapshot() const {
  TRY(const auto database, Readable());
  while (true) {
    auto reader = std::make_unique<PieceReader>(database, contents().snapshot);
    // Otherwise a sweep may have come before the reader took hold of the files.
    if (contents().snapshot.generation == reader->info().generation) return reader;
  }
}

Result<std::unique_ptr<PieceWriter>> Store::WriteSnapshot() {
  TRY(auto database, Writable());
  const std::lock_guard lock(mutex_);
  return std::make_unique<PieceWriter>(std::move(database), directory_->incoming(),
                                       ++last_generation_);
}

void Store::Discard(const SnapshotInfo& snapshot) {
  const std::lock_guard lock(mutex_);
  // After a failed write, only recovery can tell which snapshot the disk names.
  if (!failure_.ok() || snapshot.generation == contents_.snapshot.generation) return;
  needless_generations_.push_back(snapshot.generation);
}

Result<bool> Store::Sweep(uint64_t first_kept) {
  // A Change that clears the log may start it anew among the indexes that are to go.
  const std::lock_guard clear_lock(clear_mutex_);
  std::vector<uint64_t> needless;
  {
    const std::lock_guard lock(mutex_);
    needless.swap(needless_generations_);
    first_kept = std::min(first_kept, contents_.snapshot.index + 1);
  }
  TRY(Sync());
  TRY(const auto database, Writable());
  for (const uint64_t generation : needless) {
    TRY(database->DropFiles(database->snapshots(), LogKey(generation), LogKey(generation + 1)));
  }
  // The flush needs room itself, so what can go without it goes first.
  TRY(database->DropFiles(database->log(), LogKey(0), LogKey(first_kept)));
  TRY(database->Flush());
  const bool whole = database->AwaitLogTables();
  TRY(database->DropFiles(database->log(), LogKey(0), LogKey(first_kept)));
  return whole;
}

}  // namespace holdfast
