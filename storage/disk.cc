#include "storage/disk.h"

#include <rocksdb/env.h>
#include <rocksdb/io_status.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "storage/coded_file_system.h"

namespace holdfast {
namespace {

namespace fs = std::filesystem;

ErrorCode CodeOf(const rocksdb::Status& status) {
  if (status.IsNoSpace()) return ErrorCode::kNoSpace;
  const bool retryable = rocksdb::status_to_io_status(rocksdb::Status(status)).GetRetryable();
  return retryable ? ErrorCode::kShortage : ErrorCode::kOther;
}

bool OnOneDevice(const fs::path& a, const fs::path& b) {
  struct stat of_a {};
  struct stat of_b {};
  return ::stat(a.c_str(), &of_a) == 0 && ::stat(b.c_str(), &of_b) == 0 &&
         of_a.st_dev == of_b.st_dev;
}

}  // namespace

rocksdb::Env* Disk::env() { return &CodedFileSystem(); }

Result<uint64_t> Disk::FreeBytes(const std::string& path) {
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(path, error);
  if (!error) return space.available;
  return FromSystem(error).Within("cannot measure the free space of " + path);
}

Status Disk::SyncDirectory(const std::string& path) {
  std::unique_ptr<rocksdb::Directory> directory;
  TRY(FromRocks(env()->NewDirectory(path, &directory)));
  return FromSync(directory->Fsync());
}

Status Disk::CreateDirectories(const std::string& path) {
  std::error_code error;
  const fs::path whole = fs::weakly_canonical(fs::absolute(path, error), error);
  TRY(FromSystem(error).Within("cannot create " + path));
  fs::path parent = whole.root_path();
  for (const fs::path& name : whole.relative_path()) {
    if (!fs::is_directory(parent / name, error)) {
      TRY(FromRocks(env()->CreateDirIfMissing(parent / name)).Within("cannot create " + path));
    }
    parent /= name;
  }
  // Those that were there too, since mkdir and mv sync nothing. One that this user may not list
  // cannot be synced.
  for (fs::path child = whole; child != whole.root_path(); child = parent) {
    parent = child.parent_path();
    if (!OnOneDevice(child, parent)) break;
    if (::access(parent.c_str(), R_OK) == 0) TRY(SyncDirectory(parent));
  }
  return Ok();
}

Status FromRocks(const rocksdb::Status& status) {
  return status.ok() ? Ok() : Error(CodeOf(status), status.ToString());
}

Status FromSystem(const std::error_code& error) {
  return error ? Error(CodeOfErrno(error.value()), error.message()) : Ok();
}

Status FromSync(const rocksdb::Status& status) {
  return status.ok() ? Ok() : Error(ErrorCode::kFailedSync, "a sync failed: " + status.ToString());
}

bool IsMissing(const rocksdb::Status& status) {
  return status.IsNotFound() || status.IsPathNotFound();
}

bool IsOutOfSpace(const Status& failure) { return failure.code() == ErrorCode::kNoSpace; }

bool IsShortage(const Status& failure) { return failure.code() == ErrorCode::kShortage; }

bool IsFailedSync(const Status& failure) { return failure.code() == ErrorCode::kFailedSync; }

}  // namespace holdfast
