// The files in which a node keeps hints for its next start. `USAGE` has a pass over all keys, and
// the hints that came during and after it. Until that pass is whole, the file before it stays as
// `USAGE.old`. Nothing is synced, and a file counts up to its first bad frame. A frame is
//
//   XXH3 of the rest (8 bytes), the batch's size (4), when it was made (8), the batch
//
// Times are in milliseconds, by a clock that stands still while the node is down. An empty batch
// begins the file, and another ends the pass.
//
// Every call blocks on the disk. One thread at a time for each object.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <string_view>

#include "base/result.h"

namespace holdfast {

// Ages count back from the newest frame.
class StoredHints {
 public:
  explicit StoredHints(std::filesystem::path folder);

  // Of the oldest file: a key without a hint was made after that. Nothing if there is no file.
  std::optional<int64_t> age_ms() const;
  // The oldest first, until `visit` returns false.
  void Read(const std::function<bool(std::string_view batch, int64_t age_ms)>& visit) const;

 private:
  friend class HintAppender;

  std::filesystem::path folder_;
  std::optional<int64_t> first_ms_;
  int64_t last_ms_ = 0;
  uint64_t old_bytes_ = 0;
  // The rest is of `USAGE`.
  uint64_t bytes_ = 0;
  uint64_t pass_bytes_ = 0;  // Up to the end of its pass, or 0 if that is not whole.
};

// After an error it is of no more use.
class HintAppender {
 public:
  // Goes on where the files end.
  static Result<HintAppender> Open(const std::filesystem::path& folder);
  static void RemoveFiles(const std::filesystem::path& folder);

  bool has_whole_pass() const { return stored_.pass_bytes_ != 0; }
  // What follows the pass has outgrown it.
  bool full() const;

  Status BeginPass();
  Status Append(std::string_view batch, int64_t age_ms);
  Status EndPass();

 private:
  explicit HintAppender(StoredHints stored);

  Status OpenFile();

  StoredHints stored_;
  int64_t clock_offset_ms_;
  std::ofstream file_;
};

}  // namespace holdfast
