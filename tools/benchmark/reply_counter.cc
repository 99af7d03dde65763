#include "tools/benchmark/reply_counter.h"

#include <algorithm>
#include <charconv>

#include "tools/benchmark/pattern.h"

namespace holdfast {

Status ReplyCounter::Feed(std::string_view bytes) {
  while (!bytes.empty()) {
    if (to_skip_ > 0) {
      const size_t skipped = std::min<uint64_t>(to_skip_, bytes.size());
      bytes.remove_prefix(skipped);
      to_skip_ -= skipped;
    } else {
      const size_t size = bytes.find('\n') + 1;
      if (size == 0) break;
      TRY(TakeLine(cut_line_.empty() ? bytes.substr(0, size) : cut_line_.append(bytes, 0, size)));
      cut_line_.clear();
      bytes.remove_prefix(size);
    }
    if (to_skip_ == 0 && awaited_ == 0) ++replies_;
  }
  cut_line_ += bytes;
  return Ok();
}

Status ReplyCounter::TakeLine(std::string_view line) {
  const bool first = awaited_ == 0;
  if (!first) --awaited_;
  const char kind = line.front();
  if (kind == '-') return WrongReply(line, 0);
  int64_t size = 0;
  std::from_chars(line.data() + 1, line.data() + line.size(), size);
  bool blank = kind == '_';
  if (kind == '$' || kind == '=') {
    blank = size < 0;
    if (!blank) to_skip_ = size + 2;
  } else if (kind == '*' || kind == '~' || kind == '>' || kind == '%') {
    blank = size <= 0;
    if (!blank) awaited_ += kind == '%' ? 2 * size : size;
  }
  if (first && blank) ++blanks_;
  return Ok();
}

}  // namespace holdfast
