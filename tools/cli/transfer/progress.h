// Telling the operator how a long job is going, on standard error. One thread at a time.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace holdfast::cli {

// A line that is rewritten in place on a terminal, and is otherwise printed now and then.
class StatusLine {
 public:
  StatusLine();
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { Clear(); }

  bool Due() const { return std::chrono::steady_clock::now() >= next_; }
  void Show(std::string_view text);
  // Does nothing unless it is due.
  void ShowBar(std::string_view label, uint64_t done_bytes, uint64_t total_bytes);
  // Makes way for other output.
  void Clear();

 private:
  std::chrono::milliseconds Interval() const;

  const bool terminal_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace holdfast::cli
