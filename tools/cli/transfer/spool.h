#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "tools/cli/transfer/file.h"

namespace holdfast::cli {

// What a source has sent and the target has yet to get. It is on disk, so that neither the tool's
// memory nor the source's output buffer grows while the target is slow. One thread fills it, and
// another reads the stream from it as a ByteSource.
class Spool final : public ByteSource {
 public:
  struct Snapshot {
    std::unique_ptr<File> file;
    uint64_t offset = 0;  // Where the stream goes on after it.
    uint64_t number = 0;  // The first is 1.
  };

  explicit Spool(std::string folder) : folder_(std::move(folder)) {}

  const std::string& folder() const { return folder_; }

  // Drops everything before it.
  void Restart(Snapshot snapshot);
  Status Append(std::string_view stream);

  // The stream looks empty while a snapshot waits to be taken.
  std::optional<Snapshot> TakeSnapshot();
  Result<std::string_view> Take(size_t limit) override;
  void AwaitMore(std::chrono::milliseconds timeout);

 private:
  const std::string folder_;
  std::string taken_;

  std::mutex mutex_;
  std::condition_variable grown_;
  std::optional<Snapshot> snapshot_;
  std::deque<std::unique_ptr<File>> files_;
  uint64_t read_ = 0;  // Of the first file.
  uint64_t unread_ = 0;
};

}  // namespace holdfast::cli
