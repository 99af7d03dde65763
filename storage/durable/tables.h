// RocksDB as the store uses it. Only files of this folder include this header.
#pragma once

#include <rocksdb/db.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "storage/durable/disk.h"
#include "storage/result.h"

namespace holdfast {

Status FromRocks(const rocksdb::Status& status);
Status Damaged(std::string_view path, std::string_view how);

// Keys sort as their numbers do.
std::string LogKey(uint64_t index);
std::string PieceKey(uint64_t generation, uint64_t piece);

// An open database with its three column families. Any thread may call it.
class Tables {
 public:
  enum class Access : uint8_t { kRead, kWrite, kCreate };

  // With kRead no file changes.
  static Result<std::shared_ptr<Tables>> Open(Disk& disk, const std::string& path, Access access);
  Tables() = default;
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;
  ~Tables();

  rocksdb::DB& db() { return *db_; }
  rocksdb::ColumnFamilyHandle* meta() { return families_[0]; }
  rocksdb::ColumnFamilyHandle* log() { return families_[1]; }
  rocksdb::ColumnFamilyHandle* snapshots() { return families_[2]; }

  // The iterator keeps the files that it sees, even once they are dropped.
  std::unique_ptr<rocksdb::Iterator> Seek(rocksdb::ColumnFamilyHandle* family,
                                          const std::string& key);
  // Deletes the files that lie wholly in [begin, end), and rewrites nothing.
  Status DropFiles(rocksdb::ColumnFamilyHandle* family, const std::string& begin,
                   const std::string& end);
  // Moves the write-ahead log into tables.
  Status Flush();
  // Waits a little for the log's new tables to come where DropFiles can reach them.
  bool AwaitLogTables();

 private:
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<rocksdb::ColumnFamilyHandle*> families_;
};

}  // namespace holdfast
