#include "storage/durable/log/folder.h"

#include <fmt/core.h>
#include <rocksdb/env.h>

#include <algorithm>
#include <charconv>

namespace holdfast {
namespace {

// Zero for any other name.
uint64_t NumberOf(std::string_view name, std::string_view extension) {
  uint64_t number = 0;
  const char* end = std::from_chars(name.data(), name.data() + name.size(), number).ptr;
  return name.substr(end - name.data()) == extension ? number : 0;
}

}  // namespace

std::string LogFolder::PathOf(uint64_t file) const {
  return fmt::format("{}/{:08}.log", path_, file);
}

std::string LogFolder::PathOfSpare(uint64_t file) const {
  return fmt::format("{}/{:08}.spare", path_, file);
}

Status LogFolder::Create() const { return FromRocks(disk_.env()->CreateDir(path_)); }

Status LogFolder::Sync() const { return disk_.SyncDirectory(path_); }

Result<uint64_t> LogFolder::NewestFile() const {
  std::vector<std::string> names;
  TRY(FromRocks(disk_.env()->GetChildren(path_, &names)));
  uint64_t newest = 0;
  for (const std::string& name : names) newest = std::max(newest, NumberOf(name, ".log"));
  return newest;
}

Result<std::string> LogFolder::Read(uint64_t file, uint64_t offset, uint64_t size) const {
  const std::string path = PathOf(file);
  uint64_t file_size = 0;
  TRY(FromRocks(disk_.env()->GetFileSize(path, &file_size)));
  std::unique_ptr<rocksdb::RandomAccessFile> opened;
  TRY(FromRocks(disk_.env()->NewRandomAccessFile(path, &opened, {})));
  std::string bytes(std::min(size, file_size - std::min(offset, file_size)), '\0');
  rocksdb::Slice read;
  TRY(FromRocks(opened->Read(offset, bytes.size(), &read, bytes.data())));
  bytes.resize(read.size());
  return bytes;
}

Status LogFolder::DeleteAllBefore(uint64_t file) const {
  std::vector<std::string> names;
  TRY(FromRocks(disk_.env()->GetChildren(path_, &names)));
  for (const std::string& name : names) {
    const uint64_t number = NumberOf(name, ".log");
    if (NumberOf(name, ".spare") != 0 || (number != 0 && number < file)) {
      TRY(FromRocks(disk_.env()->DeleteFile(fmt::format("{}/{}", path_, name))));
    }
  }
  return Ok();
}

}  // namespace holdfast
