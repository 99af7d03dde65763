#include "tools/cli/transfer/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <utility>

#include "tools/cli/table.h"

namespace holdfast::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kEraseLine = "\r\x1b[K";
// A line that wraps cannot be erased.
constexpr size_t kTerminalColumns = 79;

}  // namespace

StatusLine::StatusLine()
    : terminal_(isatty(STDERR_FILENO) != 0),
      next_(std::chrono::steady_clock::now() + (terminal_ ? 0ms : Interval())) {}

std::chrono::milliseconds StatusLine::Interval() const { return terminal_ ? 100ms : 5s; }

void StatusLine::Show(std::string_view text) {
  if (terminal_) {
    fmt::print(stderr, "{}{}", kEraseLine, text.substr(0, kTerminalColumns));
  } else {
    fmt::print(stderr, "{}\n", text);
  }
  shown_ = terminal_;
  next_ = std::chrono::steady_clock::now() + Interval();
}

void StatusLine::ShowBar(std::string_view label, uint64_t done_bytes, uint64_t total_bytes) {
  constexpr uint64_t kWidth = 30;
  if (!Due()) return;
  const uint64_t percent =
      total_bytes == 0 ? 100 : std::min(done_bytes, total_bytes) * 100 / total_bytes;
  Show(fmt::format("{} [{:<{}}] {:3}% of {}", label, std::string(percent * kWidth / 100, '#'),
                   kWidth, percent, SizeText(total_bytes)));
}

void StatusLine::Clear() {
  if (std::exchange(shown_, false)) fmt::print(stderr, "{}", kEraseLine);
}

}  // namespace holdfast::cli
