#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

// The words of some requests, one after another. They point into the input, or into `unquoted`.
struct Words {
  std::vector<std::string_view> views;
  std::list<std::string> unquoted;
};

// Splits a connection's input into requests: arrays of bulk strings, or inline commands. It
// allocates nothing for a length or count that is merely declared, and its time is linear in the
// input however that is cut up. One thread at a time.
class RequestParser {
 public:
  static constexpr size_t kMaxLineBytes = size_t{64} << 10;
  static constexpr int64_t kMaxWords = int64_t{1} << 24;

  struct Limits {
    uint64_t word_bytes = uint64_t{512} << 20;
    // If not, a request has at most 10 words of 16 KB.
    bool authenticated = true;
  };

  enum class Outcome : uint8_t { kRequest, kIncomplete, kMalformed };

  // Parses the request at the front of `input`. On kRequest, appends its words, which may be none,
  // and sets `size`. After kIncomplete, the next input must begin with the same bytes.
  Outcome Parse(std::string_view input, const Limits& limits, Words& words, size_t& size);

  // After kMalformed: the error for the client.
  const std::string& error() const { return error_; }
  // After kIncomplete: the request has at least this many bytes.
  size_t needed() const { return needed_; }

 private:
  Outcome ParseArray(std::string_view input, const Limits& limits, Words& words, size_t& size);
  Outcome ParseInline(std::string_view input, Words& words, size_t& size);
  // Goes over `words_left_` bulk strings from `at_`. `out` may be null.
  Outcome ReadWords(std::string_view input, const Limits& limits,
                    std::vector<std::string_view>* out);
  // Reads the number after the type byte at `at`, and moves `at` past its line.
  Outcome ReadNumber(std::string_view input, size_t& at, int64_t& number, bool is_count);
  Outcome Malformed(std::string_view why);

  // How far an incomplete request has been checked.
  size_t at_ = 0;
  int64_t words_left_ = 0;
  size_t needed_ = 0;
  std::string error_;
};

}  // namespace holdfast
