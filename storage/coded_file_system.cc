#include "storage/coded_file_system.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <cerrno>
#include <memory>
#include <utility>

namespace holdfast {
namespace {

using rocksdb::FileOptions;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;
using Debug = rocksdb::IODebugContext;
using Path = const std::string&;

thread_local ErrorCode last_failure = ErrorCode::kOther;

template <typename Call>
IOStatus Coded(const Call& call) {
  errno = 0;
  IOStatus status = call();
  const ErrorCode code = CodeOfErrno(errno);
  if (!status.IsIOError() || status.subcode() != IOStatus::kNone) return status;
  last_failure = code;
  if (code == ErrorCode::kNoSpace) return IOStatus::NoSpace(status.getState());
  status.SetRetryable(code == ErrorCode::kShortage);
  return status;
}

template <typename Wrapper, typename File, typename Call>
IOStatus Opened(std::unique_ptr<File>* file, const Call& open) {
  IOStatus status = Coded(open);
  if (status.ok()) *file = std::make_unique<Wrapper>(std::move(*file));
  return status;
}

struct SequentialFile : rocksdb::FSSequentialFileOwnerWrapper {
  using FSSequentialFileOwnerWrapper::FSSequentialFileOwnerWrapper;
  IOStatus Read(size_t size, const IOOptions& io, Slice* read, char* into, Debug* debug) override {
    return Coded([&] { return target()->Read(size, io, read, into, debug); });
  }
};

struct RandomAccessFile : rocksdb::FSRandomAccessFileOwnerWrapper {
  using FSRandomAccessFileOwnerWrapper::FSRandomAccessFileOwnerWrapper;
  IOStatus Read(uint64_t at, size_t size, const IOOptions& io, Slice* read, char* into,
                Debug* debug) const override {
    return Coded([&] { return target()->Read(at, size, io, read, into, debug); });
  }
};

// A network file system may report a quota only at the sync or the close.
struct WritableFile : rocksdb::FSWritableFileOwnerWrapper {
  using FSWritableFileOwnerWrapper::Append;
  using FSWritableFileOwnerWrapper::FSWritableFileOwnerWrapper;
  IOStatus Append(const Slice& data, const IOOptions& io, Debug* debug) override {
    return Coded([&] { return target()->Append(data, io, debug); });
  }
  IOStatus RangeSync(uint64_t at, uint64_t size, const IOOptions& io, Debug* debug) override {
    return Coded([&] { return target()->RangeSync(at, size, io, debug); });
  }
  IOStatus Sync(const IOOptions& io, Debug* debug) override {
    return Coded([&] { return target()->Sync(io, debug); });
  }
  IOStatus Close(const IOOptions& io, Debug* debug) override {
    return Coded([&] { return target()->Close(io, debug); });
  }
};

struct RandomRwFile : rocksdb::FSRandomRWFileOwnerWrapper {
  using FSRandomRWFileOwnerWrapper::FSRandomRWFileOwnerWrapper;
  IOStatus Write(uint64_t at, const Slice& data, const IOOptions& io, Debug* debug) override {
    return Coded([&] { return target()->Write(at, data, io, debug); });
  }
};

// Covers the calls that take a descriptor or space.
struct Files : rocksdb::FileSystemWrapper {
  Files() : FileSystemWrapper(FileSystem::Default()) {}
  const char* Name() const override { return "CodedFileSystem"; }

  IOStatus NewSequentialFile(Path path, const FileOptions& how,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             Debug* debug) override {
    return Opened<SequentialFile>(
        file, [&] { return target()->NewSequentialFile(path, how, file, debug); });
  }
  IOStatus NewRandomAccessFile(Path path, const FileOptions& how,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               Debug* debug) override {
    return Opened<RandomAccessFile>(
        file, [&] { return target()->NewRandomAccessFile(path, how, file, debug); });
  }
  IOStatus NewWritableFile(Path path, const FileOptions& how,
                           std::unique_ptr<rocksdb::FSWritableFile>* file, Debug* debug) override {
    return Opened<WritableFile>(file,
                                [&] { return target()->NewWritableFile(path, how, file, debug); });
  }
  IOStatus ReopenWritableFile(Path path, const FileOptions& how,
                              std::unique_ptr<rocksdb::FSWritableFile>* file,
                              Debug* debug) override {
    return Opened<WritableFile>(
        file, [&] { return target()->ReopenWritableFile(path, how, file, debug); });
  }
  IOStatus NewRandomRWFile(Path path, const FileOptions& how,
                           std::unique_ptr<rocksdb::FSRandomRWFile>* file, Debug* debug) override {
    return Opened<RandomRwFile>(file,
                                [&] { return target()->NewRandomRWFile(path, how, file, debug); });
  }
  IOStatus NewDirectory(Path path, const IOOptions& io,
                        std::unique_ptr<rocksdb::FSDirectory>* folder, Debug* debug) override {
    return Coded([&] { return target()->NewDirectory(path, io, folder, debug); });
  }
  IOStatus GetChildren(Path path, const IOOptions& io, std::vector<std::string>* names,
                       Debug* debug) override {
    return Coded([&] { return target()->GetChildren(path, io, names, debug); });
  }
  IOStatus GetChildrenFileAttributes(Path path, const IOOptions& io,
                                     std::vector<rocksdb::FileAttributes>* files,
                                     Debug* debug) override {
    return Coded([&] { return target()->GetChildrenFileAttributes(path, io, files, debug); });
  }
  IOStatus LockFile(Path path, const IOOptions& io, rocksdb::FileLock** lock,
                    Debug* debug) override {
    return Coded([&] { return target()->LockFile(path, io, lock, debug); });
  }
  IOStatus CreateDir(Path path, const IOOptions& io, Debug* debug) override {
    return Coded([&] { return target()->CreateDir(path, io, debug); });
  }
  IOStatus CreateDirIfMissing(Path path, const IOOptions& io, Debug* debug) override {
    return Coded([&] { return target()->CreateDirIfMissing(path, io, debug); });
  }
  IOStatus RenameFile(Path from, Path to, const IOOptions& io, Debug* debug) override {
    return Coded([&] { return target()->RenameFile(from, to, io, debug); });
  }
  IOStatus LinkFile(Path from, Path to, const IOOptions& io, Debug* debug) override {
    return Coded([&] { return target()->LinkFile(from, to, io, debug); });
  }
};

}  // namespace

ErrorCode CodeOfErrno(int number) {
  switch (number) {
    case ENOSPC:
    case EDQUOT:
      return ErrorCode::kNoSpace;
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOBUFS:
    case EAGAIN:
    case EINTR:
      return ErrorCode::kShortage;
    default:
      return ErrorCode::kOther;
  }
}

ErrorCode TakeFileErrorCode() { return std::exchange(last_failure, ErrorCode::kOther); }

rocksdb::Env& CodedFileSystem() {
  // Never destroyed, like RocksDB's own, since its threads may outlast main.
  static rocksdb::Env* const env = rocksdb::NewCompositeEnv(std::make_shared<Files>()).release();
  return *env;
}

}  // namespace holdfast
