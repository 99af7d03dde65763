#include "storage/durable/store.h"

#include <xxhash.h>

#include <algorithm>
#include <random>

#include "base/byte_order.h"
#include "storage/durable/log/reading.h"
#include "storage/durable/rows.h"
#include "storage/durable/store_contents.h"
#include "storage/durable/tables.h"

namespace holdfast {
namespace {

constexpr const char* kLogFolder = "/log";
constexpr const char* kSnapshotFolder = "/snapshots";

Status Fill(Disk& disk, const std::string& path, uint64_t seed) {
  std::mt19937_64 random(seed);
  const Store::Contents contents{.identity = {.node_id = random() | 1}};
  std::string salt;
  while (salt.size() < 16) AppendLittleEndian(salt, random(), 8);
  stored::Record first;
  first.set_first_index(1);
  *first.mutable_state() = StateOf(contents, salt);
  const LogFolder log(disk, path + kLogFolder);
  TRY(log.Create());
  LogWriter writer(log);
  TRY(writer.PrepareFile(std::nullopt));
  TRY(writer.StartFile(first, {}));
  ReachFiles reach(disk, path);
  TRY(reach.OpenForWriting());
  TRY(reach.Write(ReachOf(contents, salt, writer.synced())));
  return Tables::Open(disk, path + kSnapshotFolder, Tables::Access::kCreate).status();
}

}  // namespace

Store::Store(Disk& disk, std::unique_ptr<DataDirectory> directory)
    : disk_(disk),
      directory_(std::move(directory)),
      log_(disk, path() + kLogFolder),
      writer_(log_),
      tables_(disk, path() + kSnapshotFolder),
      reach_(disk, path()) {}

Store::~Store() = default;

Result<std::unique_ptr<Store>> Store::Open(Disk& disk, const std::string& dir, uint64_t seed) {
  const auto fill = [&](const std::string& path) { return Fill(disk, path, seed); };
  TRY(auto directory, DataDirectory::Take(disk, dir, fill));
  std::unique_ptr<Store> store(new Store(disk, std::move(directory)));
  const Result<std::optional<Damage>> damage = store->Recover(true);
  const Status opened = damage.ok() ? store->tables_.Open(false) : damage.status();
  if (!opened.ok()) return Damaged(store->path(), opened);
  store->damage_ = *damage;
  store->disk_id_ = XXH64(store->salt_.data(), store->salt_.size(), 0);
  return store;
}

Result<std::optional<Store::Damage>> Store::Recover(bool accept_damage) {
  const std::lock_guard reach_lock(reach_mutex_);
  TRY(const std::optional<stored::Reach> reach, reach_.Read());
  TRY(RecoveredLog log, RecoverLog(log_, reach));
  std::optional<Damage> damage = DamageOf(log, reach);
  if (damage && !accept_damage) return Damaged(path(), damage->what);
  if (salt_.empty()) salt_ = log.state.salt();
  const std::lock_guard lock(mutex_);
  contents_ = ContentsOf(log);
  contents_.damaged = damage.has_value();
  contents_.stopped_cleanly = !damage && reach && reach->stopped() &&
                              reach->file() == log.end->file && reach->offset() == log.end->offset;
  index_ = std::move(log.index);
  recovered_ = std::make_unique<RecoveredLog>(std::move(log));
  return damage;
}

Status Store::OpenForWriting() {
  const std::scoped_lock locks(clear_mutex_, write_mutex_, open_mutex_, sync_mutex_);
  if (failure().ok()) return Ok();
  // All that follows needs room, which these may be taking.
  TRY(log_.Create());
  TRY(DeleteSparesAndFilesBefore(0));
  if (!tables_.lent()) TRY(directory_->ClearIncoming());
  TRY(tables_.Open(true));
  if (!recovered_) TRY(Recover(contents().damaged));
  TRY(ResumeLog());
  TRY(DeleteSparesAndFilesBefore(index_.oldest_file()));
  TRY(DropOtherSnapshots());
  const std::lock_guard lock(mutex_);
  failure_ = Ok();
  return Ok();
}

Status Store::ResumeLog() {
  const std::unique_ptr<RecoveredLog> log = std::move(recovered_);
  {
    const std::lock_guard reach_lock(reach_mutex_);
    TRY(reach_.OpenForWriting());
  }
  TRY(log->loss.empty() ? writer_.Resume(*log->end) : CutAtDamage(*log));
  std::unique_lock lock(mutex_);
  contents_.stopped_cleanly = false;
  state_changed_ = true;
  lock.unlock();
  TRY(SyncLog());
  if (log->state.has_reach()) return Ok();
  // Only now may the log say that there is a record.
  TRY(AppendRecord({.identity = contents().identity}, false));
  return SyncLog();
}

Status Store::CutAtDamage(const RecoveredLog& log) {
  const Contents kept = contents();
  {
    // First, and past any file, so that a crash in what follows hides neither damage nor state.
    const std::lock_guard reach_lock(reach_mutex_);
    TRY(reach_.Write(ReachOf(kept, salt_, {.file = log.unused_file})));
  }
  if (log.end) {
    TRY(log_.KeepOnly(0, log.end->file));
    TRY(writer_.Resume(*log.end));
  } else {
    writer_.BeginAt(log.unused_file);
    TRY(writer_.PrepareFile(std::nullopt));
  }
  return AppendRecord({.identity = kept.identity}, !log.end);
}

// The snapshot that counts is durable, and no reader or writer lives.
Status Store::DropOtherSnapshots() {
  std::unique_lock lock(mutex_);
  const uint64_t kept = contents_.snapshot.generation;
  last_generation_ = std::max(last_generation_, kept);
  // The disk may name one of them again, if the change that replaced it was lost.
  needless_generations_.clear();
  lock.unlock();
  return tables_.DropAllBut(kept);
}

Result<std::shared_ptr<Tables>> Store::Readable() const {
  const std::lock_guard lock(open_mutex_);
  return tables_.Lend();
}

Result<std::shared_ptr<Tables>> Store::Writable() {
  const std::lock_guard lock(open_mutex_);
  TRY(failure());
  if (!tables_.writable()) {
    TRY(tables_.Open(true));
    TRY(Sync());
    TRY(directory_->ClearIncoming());
    TRY(DropOtherSnapshots());
  }
  return tables_.Lend();
}

Status Store::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

Status Store::NoteFailure(Status status) {
  const std::lock_guard lock(mutex_);
  if (failure_.ok() || IsFailedSync(status)) failure_ = std::move(status);
  return failure_;
}

Store::Contents Store::contents() const {
  const std::lock_guard lock(mutex_);
  return contents_;
}

uint64_t Store::PaddingFrom(uint64_t index) const {
  const std::lock_guard lock(mutex_);
  return index_.PaddingFrom(index);
}

Status Store::Write(const Change& change) {
  std::unique_lock clear_lock(clear_mutex_, std::defer_lock);
  if (change.clear_log) clear_lock.lock();
  const std::lock_guard write_lock(write_mutex_);
  // A log that starts anew gets a file of its own, so that recovery looks no further back.
  if (!change.clear_log && !writer_.file_is_full()) return WriteRecord(change, false);
  TRY(failure());
  // Without entries to write it is in no hurry, and need not keep what a spare holds of old values.
  const Status prepared = PrepareFile(!change.entries.empty());
  if (IsShortage(prepared) && !change.clear_log && writer_.file_can_grow()) {
    return WriteRecord(change, false);
  }
  TRY(NoteFailure(prepared));
  return WriteRecord(change, true);
}

Store::Appending Store::TryAppending() {
  Appending appending(write_mutex_, std::try_to_lock);
  return appending && !writer_.file_is_full() ? std::move(appending) : Appending();
}

Status Store::Append(const Change& change, const Appending& appending) {
  INVARIANT(appending.owns_lock());
  return WriteRecord(change, false);
}

Status Store::PrepareFile(bool from_spare) {
  const std::optional<uint64_t> spare = from_spare ? TakeSpare() : std::nullopt;
  Status prepared = writer_.PrepareFile(spare);
  const std::lock_guard lock(mutex_);
  if (spare && !prepared.ok()) spares_.push_back(*spare);
  return prepared;
}

Status Store::WriteRecord(const Change& change, bool in_new_file) {
  std::unique_lock sync_lock(sync_mutex_, std::defer_lock);
  if (in_new_file) sync_lock.lock();
  TRY(failure());
  return NoteFailure(AppendRecord(change, in_new_file));
}

Status Store::AppendRecord(const Change& change, bool in_new_file) {
  Contents after = AfterChange(contents(), change);
  stored::Record record;
  record.set_first_index(after.last_index + 1 - change.entries.size());
  record.set_commit_index(after.commit_index);
  const bool changes_state = change.identity || change.vote || change.snapshot || change.damaged;
  if (in_new_file || changes_state) *record.mutable_state() = StateOf(after, salt_);
  TRY(const LogIndex::Place place, in_new_file ? writer_.StartFile(record, change.entries)
                                               : writer_.Append(record, change.entries));

  bytes_written_ += place.size;
  const std::lock_guard lock(mutex_);
  index_.Add(place, !change.entries.empty());
  state_changed_ |= changes_state;
  if (after.snapshot.generation != contents_.snapshot.generation) {
    needless_generations_.push_back(contents_.snapshot.generation);
  }
  contents_ = std::move(after);
  return Ok();
}

Status Store::Sync() {
  // One at a time, or a sync could succeed on the heels of one whose failure is not noted yet.
  const std::lock_guard sync_lock(sync_mutex_);
  TRY(failure());
  return NoteFailure(SyncLog());
}

Status Store::SyncLog() {
  // Taken before the sync, so that the record never tells of a change that lies past its offset.
  std::unique_lock lock(mutex_);
  Contents covered = contents_;
  const bool state_changed = std::exchange(state_changed_, false);
  lock.unlock();
  TRY(writer_.Sync());
  lock.lock();
  synced_ = {std::move(covered), writer_.synced()};
  lock.unlock();
  // A vote counts, and an older snapshot goes, only once the loss of the log's end cannot undo it.
  return state_changed ? WriteReach(false) : Ok();
}

Status Store::WriteReach(bool stopped) {
  const std::lock_guard reach_lock(reach_mutex_);
  std::unique_lock lock(mutex_);
  stored::Reach reach = ReachOf(synced_.contents, salt_, synced_.end);
  const LogOffset end = synced_.end;
  lock.unlock();
  reach.set_stopped(stopped);
  TRY(reach_.Write(std::move(reach)));
  lock.lock();
  recorded_ = end;
  return Ok();
}

Status Store::RecordReach() {
  {
    const std::lock_guard lock(mutex_);
    if (!failure_.ok() || synced_.end == recorded_) return failure_;
  }
  return NoteFailure(WriteReach(false));
}

Status Store::Close() {
  TRY(Sync());
  return NoteFailure(WriteReach(true));
}

Status Store::Seal(uint64_t commit_index) {
  const std::lock_guard write_lock(write_mutex_);
  // So that the owner of an idle log learns of a failure that a Sweep met.
  TRY(failure());
  if (!writer_.has_news_of_sync() && commit_index <= contents().commit_index) return Ok();
  return WriteRecord({.commit_index = commit_index}, false);
}

Result<std::vector<StoredEntry>> Store::Read(uint64_t first, uint64_t last,
                                             uint64_t max_bytes) const {
  std::vector<StoredEntry> entries;
  for (uint64_t bytes = 0; first <= last && bytes < max_bytes;) {
    std::unique_lock lock(mutex_);
    const LogIndex::Stretch stretch = index_.Find(first, last, max_bytes - bytes);
    lock.unlock();
    auto rows = ReadStretch(log_, salt_, stretch, first);
    if (!rows.ok()) return Damaged(path(), rows.status());
    for (auto row = rows->begin(); row != rows->end() && bytes < max_bytes; ++row, ++first) {
      bytes += row->ByteSizeLong();
      entries.push_back(TakeRow(*row));
    }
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

Status Store::Sweep(uint64_t first_kept) {
  // A Change that clears the log may start it anew among the indexes that are to go.
  const std::lock_guard clear_lock(clear_mutex_);
  std::vector<uint64_t> needless;
  {
    const std::lock_guard lock(mutex_);
    needless = needless_generations_;
    first_kept = std::min(first_kept, contents_.snapshot.index + 1);
  }
  TRY(Sync());
  TRY(MakeSpares(first_kept));
  TRY(const auto database, Writable());
  for (const uint64_t generation : needless) {
    TRY(database->DropGenerations(generation, generation + 1));
    const std::lock_guard lock(mutex_);
    std::erase(needless_generations_, generation);
  }
  // Last, since a new file needs room itself.
  TRY(LeaveFileIfNeedless(first_kept));
  return MakeSpares(first_kept);
}

Status Store::LeaveFileIfNeedless(uint64_t first_kept) {
  const std::lock_guard write_lock(write_mutex_);
  std::unique_lock lock(mutex_);
  if (contents_.last_index >= first_kept || !index_.NewestFileBeginsBefore(first_kept)) return Ok();
  lock.unlock();
  TRY(failure());
  Status prepared = PrepareFile(false);
  if (IsShortage(prepared)) return prepared;
  TRY(NoteFailure(prepared));
  return WriteRecord({}, true);
}

Status Store::MakeSpares(uint64_t first_kept) {
  std::unique_lock lock(mutex_);
  const std::vector<uint64_t> files = index_.DropFilesBefore(first_kept);
  const uint64_t oldest = index_.oldest_file();
  lock.unlock();
  if (files.empty() && !has_strays_) return Ok();
  // The sync keeps a crash from leaving one that has been written over under its old name.
  const auto renamed = [&](uint64_t file) {
    return disk_.env()->RenameFile(log_.PathOf(file), log_.PathOfSpare(file)).ok();
  };
  if (has_strays_ || !std::ranges::all_of(files, renamed) || !log_.Sync().ok()) {
    const std::lock_guard write_lock(write_mutex_);
    Status deleted = DeleteSparesAndFilesBefore(oldest);
    has_strays_ = !deleted.ok();
    return deleted;
  }
  lock.lock();
  spares_.insert(spares_.end(), files.begin(), files.end());
  return Ok();
}

Status Store::DeleteSparesAndFilesBefore(uint64_t file) {
  std::unique_lock lock(mutex_);
  spares_.clear();
  lock.unlock();
  return log_.KeepOnly(file);
}

std::optional<uint64_t> Store::TakeSpare() {
  const std::lock_guard lock(mutex_);
  if (spares_.empty()) return std::nullopt;
  const uint64_t spare = spares_.back();
  spares_.pop_back();
  return spare;
}

bool Store::DropSpare() {
  const std::optional<uint64_t> spare = TakeSpare();
  return spare && disk_.env()->DeleteFile(log_.PathOfSpare(*spare)).ok();
}

}  // namespace holdfast
