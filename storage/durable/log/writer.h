#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "storage/durable/log/folder.h"
#include "storage/durable/log/index.h"

namespace rocksdb {
class RandomRWFile;
}

namespace holdfast {

namespace stored {
class Record;
}

// Where the sound part of a file ends.
struct LogEnd {
  uint64_t file = 0;
  uint64_t mark = 0;
  uint32_t offset = 0;
  uint32_t synced = 0;      // So much is known to be durable.
  uint32_t litter_end = 0;  // No frame of a torn tail begins past here.
};

// Adds records to the newest file of the log. Writing over blocks that a file has already spares
// the file system a commit of its journal, which halves the time of a sync. So files are used
// again, and one that has to grow is filled with zeros ahead of small records.
//
// Sync may run while another thread appends. All else comes alone. After a failure, only Resume may
// follow, from an end that was recovered from the files anew.
class LogWriter {
 public:
  explicit LogWriter(const LogFolder& folder);
  ~LogWriter();

  // Makes all before `end` durable, and wipes what lies after it.
  Status Resume(const LogEnd& end);
  // Syncs the file, and makes the record durable as the first of the next one. `spare` names a file
  // to write over. The record has the state.
  Result<LogIndex::Place> StartFile(stored::Record& record, std::optional<uint64_t> spare);
  Result<LogIndex::Place> Append(const stored::Record& record);
  Status Sync();

  bool file_is_full() const;
  // Whether more is synced than the newest record says.
  bool has_news_of_sync() const { return synced_ > told_synced_; }

 private:
  Status Open(const std::string& path);

  const LogFolder& folder_;
  std::unique_ptr<rocksdb::RandomRWFile> opened_;
  uint64_t file_ = 0;
  uint64_t mark_ = 0;
  uint64_t file_size_ = 0;
  std::atomic<uint32_t> end_ = 0;
  std::atomic<uint32_t> synced_ = 0;
  uint32_t told_synced_ = 0;
  std::string frame_;
};

}  // namespace holdfast
