#pragma once

#include <atomic>
#include <compare>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "storage/durable/log/entry.h"
#include "storage/durable/log/folder.h"
#include "storage/durable/log/index.h"

namespace rocksdb {
class Directory;
class RandomRWFile;
}  // namespace rocksdb

namespace holdfast {

namespace stored {
class Record;
}

// Only grows as the log is written, even when entries are replaced.
struct LogOffset {
  uint64_t file = 0;
  uint32_t offset = 0;

  auto operator<=>(const LogOffset&) const = default;
};

// Where the sound part of a file ends.
struct LogEnd {
  uint64_t file = 0;
  uint64_t mark = 0;
  uint32_t offset = 0;
  uint32_t synced = 0;    // So much is known to be durable.
  uint32_t torn_end = 0;  // No frame of a torn tail begins past here.
  uint64_t next_index = 0;
  uint64_t commit_index = 0;
};

// Adds records to the newest file of the log. Writing over blocks that a file has already spares
// the file system a commit of its journal, which halves the time of a sync. So files are used
// again, and one that has to grow is filled with zeros ahead of small records.
//
// A power loss may garble a sector that is being written, so one that was synced is never written
// again: a sync first pads the log to the end of its sector.
//
// Sync may run while another thread appends. All else comes alone. After a failure, only Resume may
// follow, from an end that was recovered from the files anew.
class LogWriter {
 public:
  explicit LogWriter(const LogFolder& folder);
  ~LogWriter();

  // Makes all before `end` durable, and wipes what lies after it.
  Status Resume(const LogEnd& end);
  // Instead of Resume, for a log that is to begin with this file.
  void BeginAt(uint64_t file);
  // Opens all that StartFile needs. `spare` names a file to write over. The log may go on after a
  // failure of this.
  Status PrepareFile(std::optional<uint64_t> spare);
  // Syncs the file, and makes the record durable as the first of the prepared one. The record has
  // the state.
  Result<LogIndex::Place> StartFile(stored::Record& record, std::span<const StoredEntry> entries);
  // Here and above, the entries are added to a record that has none.
  Result<LogIndex::Place> Append(const stored::Record& record,
                                 std::span<const StoredEntry> entries);
  Status Sync();

  LogOffset synced() const { return {file_, synced_}; }
  bool file_is_full() const;
  // Whether a full file can take more, while the next cannot be opened.
  bool file_can_grow() const;
  // Whether more is synced than the newest record says.
  bool has_news_of_sync() const { return synced_ > told_synced_; }

 private:
  struct OpenFile {
    std::string path;
    std::unique_ptr<rocksdb::RandomRWFile> handle;
    uint64_t size = 0;
  };

  Result<OpenFile> Open(std::string path) const;
  Status StoreAgainIfDropped(uint32_t from);
  // These two need append_mutex_.
  Result<LogIndex::Place> Put(const stored::Record& record, std::span<const StoredEntry> entries);
  Status Pad();

  const LogFolder& folder_;
  std::unique_ptr<rocksdb::Directory> directory_;
  OpenFile opened_;
  OpenFile prepared_;
  uint64_t file_ = 0;
  uint64_t mark_ = 0;
  std::atomic<uint32_t> end_ = 0;
  std::atomic<uint32_t> synced_ = 0;
  std::atomic<uint32_t> told_synced_ = 0;

  std::mutex append_mutex_;
  uint64_t next_index_ = 0;
  uint64_t commit_index_ = 0;
  std::string frame_;
};

}  // namespace holdfast
