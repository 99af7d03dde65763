#include "node/config/small_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>

namespace holdfast {
namespace {

constexpr size_t kMaxMebibytes = 16;

struct FileCloser {
  void operator()(FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<FILE, FileCloser>;

Status FileFailure(std::string_view action, const std::string& path) {
  const std::string cause = std::generic_category().message(errno);
  return Error(fmt::format("cannot {} '{}': {}", action, path, cause));
}

bool CopyAccess(const std::string& path, int descriptor) {
  struct stat old {};
  if (stat(path.c_str(), &old) != 0) return errno == ENOENT;
  if (fchown(descriptor, old.st_uid, old.st_gid) != 0 && errno != EPERM) return false;
  return fchmod(descriptor, old.st_mode & ALLPERMS) == 0;
}

}  // namespace

Result<std::string> ReadSmallFile(const std::string& path) {
  const OpenFile file(std::fopen(path.c_str(), "re"));
  if (!file) return FileFailure("read", path);
  std::string contents;
  std::array<char, 4096> block{};
  while (const size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    contents.append(block.data(), size);
    if (contents.size() > kMaxMebibytes << 20) {
      return Error(fmt::format("'{}' is larger than {} MiB", path, kMaxMebibytes));
    }
  }
  if (std::ferror(file.get()) != 0) return FileFailure("read", path);
  return contents;
}

Status ReplaceSmallFile(const std::string& path, std::string_view contents) {
  std::error_code error;
  const auto target =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) return Error(fmt::format("cannot write '{}': {}", path, error.message()));
  std::string draft = target.string() + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) return FileFailure("write next to", path);
  const OpenFile file(fdopen(descriptor, "w"));
  if (!file || !CopyAccess(path, descriptor) ||
      std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
      std::fflush(file.get()) != 0 || fsync(descriptor) != 0 ||
      std::rename(draft.c_str(), target.c_str()) != 0) {
    Status failure = FileFailure("write", path);
    unlink(draft.c_str());
    return failure;
  }
  const OpenFile folder(std::fopen(target.parent_path().c_str(), "re"));
  if (!folder || fsync(fileno(folder.get())) != 0) return FileFailure("sync the folder of", path);
  return Ok();
}

}  // namespace holdfast
