#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace holdfast {

// Builds the text of INFO. One thread at a time.
class InfoWriter {
 public:
  void BeginSection(std::string_view title);

  template <typename T>
  void Add(std::string_view name, const T& value) {
    fmt::format_to(std::back_inserter(text_), "{}:{}\r\n", name, value);
  }
  void AddFlag(std::string_view name, bool value) { Add(name, int{value}); }
  void AddRatio(std::string_view name, double value) { Add(name, fmt::format("{:.2f}", value)); }
  // In whole seconds, or -1 for none.
  void AddSeconds(std::string_view name, std::optional<int64_t> ms) {
    Add(name, ms ? *ms / 1000 : -1);
  }
  // And a second field, with a unit.
  void AddBytes(std::string_view name, uint64_t bytes);
  void AddLines(std::string_view lines) { text_ += lines; }

  std::string Take() { return std::move(text_); }

 private:
  std::string text_;
};

}  // namespace holdfast
