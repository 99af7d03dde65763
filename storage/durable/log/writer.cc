#include "storage/durable/log/writer.h"

#include <rocksdb/env.h>

#include <algorithm>

#include "storage/durable/log/frame.h"

namespace holdfast {
namespace {

constexpr uint32_t kFileBytes = 8 << 20;
// Zeros double what is written, so they go only ahead of records that leave the disk's bandwidth
// unused.
constexpr size_t kSmallFrameBytes = 16 << 10;
constexpr size_t kZerosAheadBytes = 256 << 10;
constexpr size_t kKeptFrameBytes = 2 << 20;

}  // namespace

LogWriter::LogWriter(const LogFolder& folder) : folder_(folder) {}

LogWriter::~LogWriter() = default;

bool LogWriter::file_is_full() const { return end_ >= kFileBytes; }

Status LogWriter::Open(const std::string& path) {
  rocksdb::Env& env = *folder_.disk().env();
  TRY(FromRocks(env.GetFileSize(path, &file_size_)));
  return FromRocks(env.NewRandomRWFile(path, &opened_, {}));
}

Status LogWriter::Resume(const LogEnd& end) {
  TRY(Open(folder_.PathOf(end.file)));
  file_ = end.file;
  mark_ = end.mark;
  // A later crash could otherwise join a frame of the torn tail to the records that follow now.
  TRY(FromRocks(opened_->Write(end.offset, std::string(end.litter_end - end.offset, '\0'))));
  // After a failed sync the kernel still shows what it has not stored, and would not try again.
  TRY(const std::string unsure, folder_.Read(file_, end.synced, end.offset - end.synced));
  TRY(FromRocks(opened_->Write(end.synced, unsure)));
  end_ = end.offset;
  synced_ = told_synced_ = end.synced;
  TRY(Sync());
  return folder_.Sync();
}

Result<LogIndex::Place> LogWriter::StartFile(stored::Record& record,
                                             std::optional<uint64_t> spare) {
  TRY(Sync());
  const auto former = std::move(opened_);
  const FramePlace former_end{mark_, end_};
  record.set_previous_end(former_end.offset);

  rocksdb::Env& env = *folder_.disk().env();
  mark_ = MarkOfFile(record.state().salt(), ++file_);
  end_ = synced_ = 0;
  const std::string draft = folder_.PathOfSpare(spare.value_or(file_));
  if (!spare) TRY(FromRocks(rocksdb::WriteStringToFile(&env, "", draft)));
  TRY(Open(draft));
  TRY(const LogIndex::Place place, Append(record));
  TRY(Sync());
  TRY(FromRocks(env.RenameFile(draft, folder_.PathOf(file_))));
  TRY(folder_.Sync());
  if (former == nullptr) return place;

  // So that the loss of the new file is noticed. Nothing else depends on it, so it needs no sync.
  stored::Record pointer;
  pointer.set_continued(true);
  EncodeFrame(pointer, former_end, former_end.offset, frame_);
  TRY(FromRocks(former->Write(former_end.offset, frame_)));
  return place;
}

Result<LogIndex::Place> LogWriter::Append(const stored::Record& record) {
  const uint32_t offset = end_;
  told_synced_ = synced_;
  EncodeFrame(record, {mark_, offset}, told_synced_, frame_);
  const auto size = static_cast<uint32_t>(frame_.size());
  if (offset + size > file_size_ && size < kSmallFrameBytes) {
    TRY(FromRocks(opened_->Write(file_size_, std::string(kZerosAheadBytes, '\0'))));
    file_size_ += kZerosAheadBytes;
  }
  TRY(FromRocks(opened_->Write(offset, frame_)));
  end_ = offset + size;
  file_size_ = std::max<uint64_t>(file_size_, end_);
  if (frame_.capacity() > kKeptFrameBytes) std::string().swap(frame_);
  return LogIndex::Place{record.first_index(), file_, offset, size};
}

Status LogWriter::Sync() {
  const uint32_t end = end_;
  if (end == synced_) return Ok();
  TRY(FromRocks(opened_->Sync()));
  synced_ = end;
  return Ok();
}

}  // namespace holdfast
