#include "storage/durable/disk.h"

#include <fmt/core.h>
#include <rocksdb/env.h>

#include <filesystem>

namespace holdfast {

rocksdb::Env* Disk::env() { return rocksdb::Env::Default(); }

Result<uint64_t> Disk::FreeBytes(const std::string& path) {
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(path, error);
  if (!error) return space.available;
  return Error(fmt::format("cannot measure the free space of {}: {}", path, error.message()));
}

Status Disk::SyncDirectory(const std::string& path) {
  std::unique_ptr<rocksdb::Directory> directory;
  TRY(FromRocks(env()->NewDirectory(path, &directory)));
  return FromRocks(directory->Fsync());
}

Status FromRocks(const rocksdb::Status& status) {
  return status.ok() ? Ok() : Error(status.ToString());
}

}  // namespace holdfast
