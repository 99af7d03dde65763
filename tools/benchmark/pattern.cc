#include "tools/benchmark/pattern.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/resp/encoding.h"

namespace holdfast {

Result<Pattern> Pattern::OfRequest(std::string_view text, size_t value_size) {
  Pattern pattern;
  TRY(pattern.AddWords(text, true, value_size));
  return pattern;
}

Result<Pattern> Pattern::OfReply(std::string_view text, size_t value_size) {
  Pattern pattern;
  if (text.starts_with("* ") || text.starts_with("$ ")) {
    TRY(pattern.AddWords(text.substr(2), text.front() == '*', value_size));
  } else {
    pattern.bytes_ = text;
    if (text == ":") pattern.bytes_ += kAnyNumber;
    pattern.bytes_ += "\r\n";
  }
  return pattern;
}

Status Pattern::AddWords(std::string_view text, bool as_array, size_t value_size) {
  const std::vector<std::string> words = absl::StrSplit(std::string(text), ' ');
  if (as_array) resp::AppendArrayHeader(bytes_, words.size());
  for (const std::string& word : words) TRY(AddWord(word, value_size));
  return Ok();
}

Status Pattern::AddWord(std::string_view word, size_t value_size) {
  std::string filled;
  const size_t first_hole = holes_.size();
  for (size_t open = word.find('{'); open != std::string_view::npos; open = word.find('{')) {
    filled += word.substr(0, open);
    word.remove_prefix(open);
    const size_t close = word.find('}');
    if (close < 2 || close > 3 || !absl::ascii_isdigit(word[1]) ||
        std::string_view("}/%=").find(word[2]) == std::string_view::npos) {
      return Error(fmt::format("{} is not a hole", word));
    }
    const Hole hole = {filled.size(), static_cast<size_t>(word[1] - '0'), word[2]};
    holes_.push_back(hole);
    items_ = std::max(items_, hole.item + 1);
    filled.append(hole.part == '=' ? value_size : hole.part == '%' ? 1 : kDigits, 'v');
    word.remove_prefix(close + 1);
  }
  filled += word;
  const size_t start = resp::AppendBulk(bytes_, filled);
  for (size_t i = first_hole; i < holes_.size(); ++i) holes_[i].offset += start;
  return Ok();
}

void Pattern::AppendTo(std::string& out, const Items& items) const {
  out += bytes_;
  char* const start = out.data() + out.size() - bytes_.size();
  for (const Hole& hole : holes_) {
    uint32_t number = hole.part == '/' ? items[hole.item] / 10 : items[hole.item];
    for (size_t i = hole.part == '%' ? 1 : kDigits; i-- > 0; number /= 10) {
      start[hole.offset + i] = static_cast<char>('0' + number % 10);
    }
  }
}

Result<Exchange> Exchange::Of(std::string_view request, std::string_view reply, size_t value_size) {
  Exchange exchange;
  TRY(exchange.request, Pattern::OfRequest(request, value_size));
  TRY(exchange.reply, Pattern::OfReply(reply, value_size));
  return exchange;
}

void Match(std::string_view& received, std::string_view& awaited) {
  if (awaited.starts_with(received)) {
    awaited.remove_prefix(received.size());
    received = {};
  }
  while (!received.empty() && !awaited.empty()) {
    if (awaited.front() == Pattern::kAnyNumber) {
      (absl::ascii_isdigit(received.front()) ? received : awaited).remove_prefix(1);
    } else if (awaited.front() == received.front()) {
      received.remove_prefix(1);
      awaited.remove_prefix(1);
    } else {
      return;
    }
  }
}

Status WrongReply(std::string_view received, size_t first_wrong) {
  constexpr size_t kShownBytes = 200;
  const size_t line_end = received.substr(0, first_wrong).rfind('\n');
  received.remove_prefix(line_end == std::string_view::npos ? 0 : line_end + 1);
  return Error(fmt::format("wrong reply: {}",
                           received.substr(0, std::min(received.find('\r'), kShownBytes))));
}

}  // namespace holdfast
