#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "storage/durable/disk.h"
#include "storage/result.h"

namespace holdfast {

// The numbered files of the log, and the spares that wait to become one. Immutable.
class LogFolder {
 public:
  LogFolder(Disk& disk, std::string path) : disk_(disk), path_(std::move(path)) {}

  Disk& disk() const { return disk_; }
  std::string PathOf(uint64_t file) const;
  // A spare is named after the file that it was, or is about to be.
  std::string PathOfSpare(uint64_t file) const;

  Status Create() const;
  // Makes its names durable.
  Status Sync() const;
  // Zero if there is none.
  Result<uint64_t> NewestFile() const;
  // Up to `size` bytes, or fewer at the end of the file.
  Result<std::string> Read(uint64_t file, uint64_t offset = 0, uint64_t size = UINT64_MAX) const;
  // Deletes every spare, and the files before this one.
  Status DeleteAllBefore(uint64_t file) const;

 private:
  Disk& disk_;
  const std::string path_;
};

}  // namespace holdfast
