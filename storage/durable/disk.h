#pragma once

#include <cstdint>
#include <string>

#include "storage/result.h"

namespace rocksdb {
class Env;
class Status;
}  // namespace rocksdb

namespace holdfast {

// The way to the file system. Tests override it to lose power, stall, fail or fill up. Any thread
// may call it.
class Disk {
 public:
  virtual ~Disk() = default;

  virtual rocksdb::Env* env();
  // What an unprivileged process may still write below `path`.
  virtual Result<uint64_t> FreeBytes(const std::string& path);
  // Makes the names in it durable.
  Status SyncDirectory(const std::string& path);
};

Status FromRocks(const rocksdb::Status& status);

}  // namespace holdfast
