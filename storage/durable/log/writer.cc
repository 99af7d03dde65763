#include "storage/durable/log/writer.h"

#include <rocksdb/env.h>

#include <algorithm>
#include <utility>

#include "storage/durable/log/frame.h"

namespace holdfast {
namespace {

constexpr uint32_t kFileBytes = 8 << 20;
// A start reads a file at once.
constexpr uint32_t kMaxFileBytes = 256 << 20;
// Zeros double what is written, so they go only ahead of records that leave the disk's bandwidth
// unused.
constexpr size_t kSmallFrameBytes = 16 << 10;
constexpr uint64_t kMinZerosAhead = 256 << 10;
constexpr uint64_t kMaxZerosAhead = 1 << 20;
// Linux may cache a write as one folio, and then goes over all its blocks at each write or sync.
constexpr size_t kZerosAtOnce = 64 << 10;
constexpr size_t kKeptFrameBytes = 2 << 20;

}  // namespace

LogWriter::LogWriter(const LogFolder& folder) : folder_(folder) {}

LogWriter::~LogWriter() = default;

bool LogWriter::file_is_full() const { return end_ >= kFileBytes; }

bool LogWriter::file_can_grow() const { return end_ < kMaxFileBytes; }

Result<LogWriter::OpenFile> LogWriter::Open(std::string path) const {
  rocksdb::Env& env = *folder_.disk().env();
  OpenFile file{.path = std::move(path)};
  TRY(FromRocks(env.GetFileSize(file.path, &file.size)));
  TRY(FromRocks(env.NewRandomRWFile(file.path, &file.handle, {})));
  return file;
}

Status LogWriter::Resume(const LogEnd& end) {
  TRY(opened_, Open(folder_.PathOf(end.file)));
  file_ = end.file;
  mark_ = end.mark;
  next_index_ = end.next_index;
  commit_index_ = end.commit_index;
  // A later crash could otherwise join a frame of the torn tail to the records that follow now.
  const std::string zeros(end.torn_end - end.offset, '\0');
  TRY(FromRocks(opened_.handle->Write(end.offset, zeros)));
  end_ = end.offset;
  synced_ = told_synced_ = end.synced;
  TRY(StoreAgainIfDropped(end.synced));
  TRY(Sync());
  return folder_.Sync();
}

// After a failed sync the kernel still shows what it has not stored, and would not try again. Only
// what the disk lacks is written, since the rest may have been acknowledged.
Status LogWriter::StoreAgainIfDropped(uint32_t from) {
  TRY(const std::string shown, folder_.Read(file_, from, end_ - from));
  TRY(FromSync(opened_.handle->Sync()));
  const Status dropped = folder_.DropFromCache(file_);
  const Result<std::string> stored =
      dropped.ok() ? folder_.Read(file_, from, end_ - from) : dropped;
  const size_t same = stored.ok() ? std::ranges::mismatch(shown, *stored).in1 - shown.begin() : 0;
  return FromRocks(opened_.handle->Write(from + same, std::string_view(shown).substr(same)));
}

void LogWriter::BeginAt(uint64_t file) {
  opened_ = {};
  file_ = file - 1;
  end_ = synced_ = 0;
}

Status LogWriter::PrepareFile(std::optional<uint64_t> spare) {
  rocksdb::Env& env = *folder_.disk().env();
  TRY(FromRocks(env.NewDirectory(folder_.path(), &directory_)));
  const std::string draft = folder_.PathOfSpare(spare.value_or(file_ + 1));
  if (!spare) TRY(FromRocks(rocksdb::WriteStringToFile(&env, "", draft)));
  TRY(prepared_, Open(draft));
  return Ok();
}

Result<LogIndex::Place> LogWriter::StartFile(stored::Record& record,
                                             std::span<const StoredEntry> entries) {
  TRY(Sync());
  const OpenFile former = std::exchange(opened_, std::move(prepared_));
  const FramePlace former_end{mark_, end_};
  record.set_previous_end(former_end.offset);

  mark_ = MarkOfFile(record.state().salt(), ++file_);
  end_ = synced_ = 0;
  TRY(const LogIndex::Place place, Append(record, entries));
  TRY(Sync());
  TRY(FromRocks(folder_.disk().env()->RenameFile(opened_.path, folder_.PathOf(file_))));
  TRY(FromSync(std::exchange(directory_, nullptr)->Fsync()));
  if (former.handle == nullptr) return place;

  // So that the loss of the new file is noticed. Nothing else depends on it, so it needs no sync.
  stored::Record pointer;
  pointer.set_continued(true);
  EncodeFrame(pointer, former_end, former_end.offset, frame_);
  TRY(FromRocks(former.handle->Write(former_end.offset, frame_)));
  return place;
}

Result<LogIndex::Place> LogWriter::Append(const stored::Record& record,
                                          std::span<const StoredEntry> entries) {
  const std::lock_guard lock(append_mutex_);
  TRY(const LogIndex::Place place, Put(record, entries));
  next_index_ = record.first_index() + entries.size();
  commit_index_ = record.commit_index();
  return place;
}

Result<LogIndex::Place> LogWriter::Put(const stored::Record& record,
                                       std::span<const StoredEntry> entries) {
  const uint32_t offset = end_;
  told_synced_ = synced_.load();
  const auto pieces = EncodeFrame(record, {mark_, offset}, told_synced_, frame_, entries);
  uint32_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  if (offset + size > opened_.size && size < kSmallFrameBytes && record.padding().empty()) {
    const uint64_t end = opened_.size + std::clamp(opened_.size, kMinZerosAhead, kMaxZerosAhead);
    for (const std::string zeros(kZerosAtOnce, '\0'); opened_.size < end;
         opened_.size += zeros.size()) {
      TRY(FromRocks(opened_.handle->Write(opened_.size, zeros)));
    }
  }
  for (uint64_t at = offset; const std::string_view piece : pieces) {
    TRY(FromRocks(opened_.handle->Write(at, piece)));
    at += piece.size();
  }
  end_ = offset + size;
  opened_.size = std::max<uint64_t>(opened_.size, end_);
  if (frame_.capacity() > kKeptFrameBytes) std::string().swap(frame_);
  return LogIndex::Place{record.first_index(), file_, offset, size};
}

Status LogWriter::Pad() {
  if (end_ % kSectorBytes == 0) return Ok();
  stored::Record filler;
  filler.set_first_index(next_index_);
  filler.set_commit_index(commit_index_);
  PadToSector(filler, end_);
  return Put(filler, {}).status();
}

Status LogWriter::Sync() {
  std::unique_lock lock(append_mutex_);
  if (end_ == synced_) return Ok();
  TRY(Pad());
  const uint32_t end = end_;
  lock.unlock();
  TRY(FromSync(opened_.handle->Sync()));
  synced_ = end;
  return Ok();
}

}  // namespace holdfast
