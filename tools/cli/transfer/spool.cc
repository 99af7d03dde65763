#include "tools/cli/transfer/spool.h"

#include <utility>

namespace holdfast::cli {
namespace {

// Space is given back a file at a time.
constexpr uint64_t kFileBytes = 64 << 20;

}  // namespace

void Spool::Restart(Snapshot snapshot) {
  const std::lock_guard lock(mutex_);
  snapshot_ = std::move(snapshot);
  files_.clear();
  read_ = unread_ = 0;
  grown_.notify_one();
}

Status Spool::Append(std::string_view stream) {
  const std::lock_guard lock(mutex_);
  if (files_.empty() || files_.back()->size() >= kFileBytes) {
    TRY(std::unique_ptr<File> file, File::Scratch(folder_));
    files_.push_back(std::move(file));
  }
  TRY(files_.back()->Append(stream));
  unread_ += stream.size();
  grown_.notify_one();
  return Ok();
}

std::optional<Spool::Snapshot> Spool::TakeSnapshot() {
  const std::lock_guard lock(mutex_);
  return std::exchange(snapshot_, std::nullopt);
}

Result<std::string_view> Spool::Take(size_t limit) {
  const std::lock_guard lock(mutex_);
  if (snapshot_ || unread_ == 0) return std::string_view();
  if (read_ == files_.front()->size()) {
    files_.pop_front();
    read_ = 0;
  }
  TRY(files_.front()->Read(read_, limit, taken_));
  read_ += taken_.size();
  unread_ -= taken_.size();
  return std::string_view(taken_);
}

void Spool::AwaitMore(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  grown_.wait_for(lock, timeout, [&] { return snapshot_ || unread_ != 0; });
}

}  // namespace holdfast::cli
