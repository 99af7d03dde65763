#pragma once

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>

#include "storage/disk.h"
#include "tests/storage/durable/unsynced_names.h"

namespace holdfast {

// Real files, on a disk that can lose power, fill up, stall or fail a sync. Any thread may call it.
class FaultyDisk : public Disk {
 public:
  rocksdb::Env* env() override { return env_.get(); }
  Result<uint64_t> FreeBytes(const std::string& /*path*/) override {
    return full ? 0 : free_bytes.load();
  }

  // From now on every change fails.
  void CutPower() {
    const std::lock_guard lock(mutex_);
    powered_ = false;
  }
  // Once nothing has the files open: each keeps what was synced, and the first `share` of the rest.
  // Some sectors that were being written are garbled, and some names that were not synced are lost.
  void RestorePower(double share) {
    RestorePower(share, [&](size_t sector, size_t count) {
      return static_cast<double>(sector + 1) <= share * static_cast<double>(count);
    });
  }
  // Likewise, but `reached` tells which of a log file's unsynced sectors the disk has.
  void RestorePower(double share, const std::function<bool(size_t, size_t)>& reached) {
    const std::lock_guard lock(mutex_);
    for (const auto& [name, synced] : synced_) {
      if (!std::filesystem::exists(name) || overwritten_.contains(name)) continue;
      const auto unsynced = static_cast<double>(std::filesystem::file_size(name) - synced);
      std::filesystem::resize_file(name, synced + static_cast<uint64_t>(unsynced * share));
    }
    for (const auto& [name, sectors] : overwritten_) {
      std::fstream file(name, std::ios::in | std::ios::out | std::ios::binary);
      for (size_t number = 0; const auto& [offset, bytes] : *sectors) {
        if (reached(number++, sectors->size())) continue;
        file.seekp(offset) << bytes;
        if (!tears_sectors || random_() % 2 == 0) continue;
        // With the rest of its page, which the kernel wrote too.
        file.seekp(offset / kPageBytes * kPageBytes) << std::string(kPageBytes, '?');
      }
    }
    names_.Lose([&] { return random_() % 4 != 0; });
    synced_.clear();
    overwritten_.clear();
    powered_ = true;
  }

  void EndStall() {
    stalled = false;
    stalled.notify_all();
  }

  std::atomic<uint64_t> free_bytes = uint64_t{1} << 40;
  std::atomic<bool> full = false;
  std::atomic<bool> tears_sectors = true;
  std::atomic<bool> out_of_descriptors = false;
  // Counts down with each change, and the power goes at the one that takes it to zero.
  std::atomic<int> changes_to_power_loss = -1;
  std::atomic<bool> fail_next_log_write = false;
  std::atomic<bool> fail_next_log_sync = false;
  rocksdb::IOStatus sync_error = rocksdb::IOStatus::IOError("Input/output error");
  std::atomic<bool> no_room_for_next_log_file = false;
  // Counts down, and the sync that takes it to zero fails.
  std::atomic<int> manifest_syncs_to_failure = -1;
  std::atomic<bool> ignore_log_syncs = false;
  std::atomic<bool> stalled = false;
  std::atomic<int> log_syncs = 0;
  std::atomic<uint64_t> bytes_written = 0;

 private:
  using IOStatus = rocksdb::IOStatus;
  using IOOptions = rocksdb::IOOptions;
  using Debug = rocksdb::IODebugContext;

  // By offset: what a sector held at the last sync, if it has been written since.
  using Sectors = std::map<int64_t, std::string>;
  static constexpr int64_t kBlockBytes = 512;
  static constexpr int64_t kPageBytes = 4096;

  template <typename Change>
  IOStatus IfPowered(Change change) {
    const std::lock_guard lock(mutex_);
    if (--changes_to_power_loss == 0) powered_ = false;
    return powered_ ? change() : IOStatus::IOError("no power");
  }
  // As CodedFileSystem reports one.
  static IOStatus Shortage(const char* cause) {
    IOStatus status = IOStatus::IOError(cause);
    status.SetRetryable(true);
    return status;
  }
  static IOStatus NoDescriptor() { return Shortage("Too many open files"); }

  class Folder : public rocksdb::FSDirectory {
   public:
    Folder(std::string path, FaultyDisk& disk) : path_(std::move(path)), disk_(disk) {}

    IOStatus Fsync(const IOOptions& /*options*/, Debug* /*debug*/) override {
      return disk_.IfPowered([&] {
        disk_.names_.Synced(path_);
        return IOStatus::OK();
      });
    }
    IOStatus Close(const IOOptions& /*options*/, Debug* /*debug*/) override {
      return IOStatus::OK();
    }

   private:
    const std::string path_;
    FaultyDisk& disk_;
  };

  class File : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    File(std::unique_ptr<rocksdb::FSWritableFile> file, std::string name, FaultyDisk& disk)
        : FSWritableFileOwnerWrapper(std::move(file)), name_(std::move(name)), disk_(disk) {}

    IOStatus Append(const rocksdb::Slice& data, const IOOptions& options, Debug* debug) override {
      if (disk_.full) return IOStatus::NoSpace(name_, "No space left on device");
      return disk_.IfPowered([&] {
        size_ += data.size();
        disk_.bytes_written += data.size();
        return target()->Append(data, options, debug);
      });
    }
    IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                    const rocksdb::DataVerificationInfo& /*info*/, Debug* debug) override {
      return Append(data, options, debug);
    }
    IOStatus Sync(const IOOptions& /*options*/, Debug* /*debug*/) override {
      if (name_.find("MANIFEST") != std::string::npos && --disk_.manifest_syncs_to_failure == 0) {
        return IOStatus::IOError("Input/output error");
      }
      return disk_.IfPowered([&] {
        disk_.synced_[name_] = size_;
        return IOStatus::OK();
      });
    }
    IOStatus Fsync(const IOOptions& options, Debug* debug) override { return Sync(options, debug); }
    IOStatus RangeSync(uint64_t /*offset*/, uint64_t /*size*/, const IOOptions& /*options*/,
                       Debug* /*debug*/) override {
      return IOStatus::OK();
    }

   private:
    const std::string name_;
    FaultyDisk& disk_;
    uint64_t size_ = 0;
  };

  // Or one of those that record the log's reach.
  class LogFile : public rocksdb::FSRandomRWFileOwnerWrapper {
   public:
    LogFile(std::unique_ptr<rocksdb::FSRandomRWFile> file, std::shared_ptr<Sectors> sectors,
            bool of_log, FaultyDisk& disk)
        : FSRandomRWFileOwnerWrapper(std::move(file)),
          sectors_(std::move(sectors)),
          of_log_(of_log),
          disk_(disk) {}

    IOStatus Write(uint64_t offset, const rocksdb::Slice& data, const IOOptions& options,
                   Debug* debug) override {
      if (data.empty()) return IOStatus::OK();
      if (of_log_ && disk_.fail_next_log_write.exchange(false)) {
        return Shortage("Cannot allocate memory");
      }
      if (disk_.full) return IOStatus::NoSpace("No space left on device");
      return disk_.IfPowered([&] {
        const auto start = static_cast<int64_t>(offset / kBlockBytes * kBlockBytes);
        const auto end = static_cast<int64_t>(offset + data.size());
        std::string before(end - start + kBlockBytes, '\0');
        rocksdb::Slice read;
        IOStatus status =
            target()->Read(start, before.size(), options, &read, before.data(), debug);
        if (!status.ok()) return status;
        for (int64_t at = start; at < end; at += kBlockBytes) {
          sectors_->try_emplace(at, before, at - start, kBlockBytes);
        }
        disk_.bytes_written += data.size();
        return target()->Write(offset, data, options, debug);
      });
    }
    IOStatus Sync(const IOOptions& /*options*/, Debug* /*debug*/) override {
      if (of_log_) ++disk_.log_syncs;
      disk_.stalled.wait(true);
      if (of_log_ && disk_.fail_next_log_sync.exchange(false)) {
        return disk_.sync_error;
      }
      if (disk_.ignore_log_syncs) return IOStatus::OK();
      return disk_.IfPowered([&] {
        sectors_->clear();
        return IOStatus::OK();
      });
    }

   private:
    const std::shared_ptr<Sectors> sectors_;
    const bool of_log_;
    FaultyDisk& disk_;
  };

  class Files : public rocksdb::FileSystemWrapper {
   public:
    explicit Files(FaultyDisk& disk) : FileSystemWrapper(FileSystem::Default()), disk_(disk) {}
    const char* Name() const override { return "FaultyDisk"; }

    IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                             std::unique_ptr<rocksdb::FSWritableFile>* file,
                             Debug* debug) override {
      if (disk_.out_of_descriptors) return NoDescriptor();
      return disk_.IfPowered([&] {
        disk_.names_.WillCreate(name);
        IOStatus status = target()->NewWritableFile(name, options, file, debug);
        if (!status.ok()) return status;
        *file = std::make_unique<File>(std::move(*file), name, disk_);
        disk_.synced_[name] = 0;
        return status;
      });
    }
    IOStatus NewRandomRWFile(const std::string& name, const rocksdb::FileOptions& options,
                             std::unique_ptr<rocksdb::FSRandomRWFile>* file,
                             Debug* debug) override {
      if (disk_.out_of_descriptors) return NoDescriptor();
      if (disk_.no_room_for_next_log_file.exchange(false)) {
        return IOStatus::NoSpace("No space left on device");
      }
      return disk_.IfPowered([&] {
        IOStatus status = target()->NewRandomRWFile(name, options, file, debug);
        if (!status.ok()) return status;
        auto& sectors =
            disk_.overwritten_.try_emplace(name, std::make_shared<Sectors>()).first->second;
        *file = std::make_unique<LogFile>(std::move(*file), sectors,
                                          name.find("/log/") != std::string::npos, disk_);
        return status;
      });
    }
    IOStatus NewRandomAccessFile(const std::string& name, const rocksdb::FileOptions& options,
                                 std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                 Debug* debug) override {
      if (disk_.out_of_descriptors) return NoDescriptor();
      return target()->NewRandomAccessFile(name, options, file, debug);
    }
    IOStatus NewSequentialFile(const std::string& name, const rocksdb::FileOptions& options,
                               std::unique_ptr<rocksdb::FSSequentialFile>* file,
                               Debug* debug) override {
      if (disk_.out_of_descriptors) return NoDescriptor();
      return target()->NewSequentialFile(name, options, file, debug);
    }
    IOStatus NewDirectory(const std::string& name, const IOOptions& /*options*/,
                          std::unique_ptr<rocksdb::FSDirectory>* folder,
                          Debug* /*debug*/) override {
      if (disk_.out_of_descriptors) return NoDescriptor();
      *folder = std::make_unique<Folder>(name, disk_);
      return IOStatus::OK();
    }
    IOStatus CreateDir(const std::string& name, const IOOptions& options, Debug* debug) override {
      return CreateDirIfMissing(name, options, debug);
    }
    IOStatus CreateDirIfMissing(const std::string& name, const IOOptions& options,
                                Debug* debug) override {
      return disk_.IfPowered([&] {
        disk_.names_.WillCreate(name);
        return target()->CreateDirIfMissing(name, options, debug);
      });
    }
    IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                        Debug* debug) override {
      return disk_.IfPowered([&] {
        Inherit(from, to);
        disk_.names_.WillRename(from, to);
        return target()->RenameFile(from, to, options, debug);
      });
    }
    IOStatus LinkFile(const std::string& from, const std::string& to, const IOOptions& options,
                      Debug* debug) override {
      return disk_.IfPowered([&] {
        Inherit(from, to);
        disk_.names_.WillCreate(to);
        return target()->LinkFile(from, to, options, debug);
      });
    }
    IOStatus DeleteFile(const std::string& name, const IOOptions& options, Debug* debug) override {
      return disk_.IfPowered([&] {
        disk_.names_.WillDelete(name);
        return target()->DeleteFile(name, options, debug);
      });
    }

   private:
    void Inherit(const std::string& from, const std::string& to) {
      if (disk_.synced_.contains(from)) disk_.synced_[to] = disk_.synced_[from];
      if (auto moved = disk_.overwritten_.extract(from)) disk_.overwritten_[to] = moved.mapped();
    }

    FaultyDisk& disk_;
  };

  std::mutex mutex_;
  bool powered_ = true;
  std::minstd_rand random_;
  UnsyncedNames names_;
  std::map<std::string, uint64_t> synced_;
  std::map<std::string, std::shared_ptr<Sectors>> overwritten_;
  std::unique_ptr<rocksdb::Env> env_ = rocksdb::NewCompositeEnv(std::make_shared<Files>(*this));
};

}  // namespace holdfast
