#include "tools/cli/transfer/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace holdfast::cli {
namespace {

constexpr uint64_t kReadBytes = 256 << 10;

Status Failed(std::string_view action, const std::string& name) {
  return Error(
      fmt::format("cannot {} {}: {}", action, name, std::generic_category().message(errno)));
}

Status NotRegular(const std::string& path) {
  return Error(fmt::format("{} is not a regular file", path));
}

}  // namespace

Result<std::unique_ptr<File>> File::Open(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK);
  if (descriptor < 0) return Failed("open", path);
  std::unique_ptr<File> file(new File(descriptor, path));
  struct stat facts {};
  if (fstat(descriptor, &facts) != 0) return Failed("read", path);
  if (!S_ISREG(facts.st_mode)) return NotRegular(path);
  file->size_ = facts.st_size;
  return file;
}

Result<std::unique_ptr<File>> File::Scratch(const std::string& folder) {
  std::string path = folder + "/holdfast-XXXXXX";
  const std::string name = "a temporary file in " + folder;
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) return Failed("create", name);
  unlink(path.c_str());
  return std::unique_ptr<File>(new File(descriptor, name));
}

Result<std::unique_ptr<File>> File::Draft(const std::string& path) {
  struct stat facts {};
  if (lstat(path.c_str(), &facts) == 0 && !S_ISREG(facts.st_mode)) return NotRegular(path);
  std::string draft = path + ".unfinished-XXXXXX";
  const int descriptor = mkstemp(draft.data());
  if (descriptor < 0) return Failed("create", path);
  std::unique_ptr<File> file(new File(descriptor, path));
  file->draft_ = std::move(draft);
  return file;
}

File::~File() {
  close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

Status File::Read(uint64_t offset, size_t count, std::string& out) const {
  out.resize(std::min<uint64_t>(count, size_ - std::min(offset, size_)));
  for (size_t done = 0; done < out.size();) {
    const ssize_t got =
        pread(descriptor_, out.data() + done, out.size() - done, static_cast<off_t>(offset + done));
    if (got < 0) return Failed("read", name_);
    if (got == 0) return Error(fmt::format("{} shrank while it was read", name_));
    done += got;
  }
  return Ok();
}

Status File::Write(uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t put = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (put < 0) return Failed("write", name_);
    bytes.remove_prefix(put);
    offset += put;
  }
  size_ = std::max(size_, offset);
  return Ok();
}

Status File::Commit() {
  if (fsync(descriptor_) != 0 || rename(draft_.c_str(), name_.c_str()) != 0) {
    return Failed("write", name_);
  }
  draft_.clear();
  return SyncFolder(FolderOf(name_));
}

Result<std::string_view> FileSource::Take(size_t limit) {
  if (rest_.empty()) {
    TRY(file_.Read(read_, std::min(kReadBytes, end_ - read_), buffer_));
    read_ += buffer_.size();
    rest_ = buffer_;
  }
  const std::string_view taken = rest_.substr(0, limit);
  rest_.remove_prefix(taken.size());
  return taken;
}

std::string FolderOf(const std::string& path) {
  const std::string folder = std::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

Status SyncFolder(const std::string& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY);
  if (descriptor < 0) return Failed("open", folder);
  Status status = fsync(descriptor) == 0 ? Ok() : Failed("sync", folder);
  close(descriptor);
  return status;
}

}  // namespace holdfast::cli
