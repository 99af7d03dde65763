#include "tools/benchmark/pattern.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/random.h"
#include "base/resp/encoding.h"

namespace holdfast {
namespace {

// Letters that do not compress. Each value is a stretch of them.
constexpr size_t kFillerStarts = size_t{1} << 16;
std::string_view Filler() {
  static const std::string letters = [] {
    std::string text(kFillerStarts + Pattern::kLongestValue, ' ');
    for (Random random(1); char& letter : text) {
      letter = static_cast<char>("aA"[random.Below(2)] + random.Below(26));
    }
    return text;
  }();
  return letters;
}

Status AppendUnescaped(std::string_view text, std::string& out) {
  std::string bytes;
  if (!absl::CUnescape(std::string(text), &bytes)) {
    return Error(fmt::format("{} has a bad escape", text));
  }
  out += bytes;
  return Ok();
}

}  // namespace

Result<Pattern> Pattern::OfRequest(std::string_view text, const Shape& shape) {
  Pattern pattern;
  TRY(pattern.AddWords(text, true, shape));
  return pattern;
}

Result<Pattern> Pattern::OfReply(std::string_view text, const Shape& shape) {
  Pattern pattern;
  if (text.starts_with("* ") || text.starts_with("$ ")) {
    TRY(pattern.AddWords(text.substr(2), text.front() == '*', shape));
  } else {
    pattern.bytes_ = text;
    if (text == ":") pattern.bytes_ += kAnyNumber;
    pattern.bytes_ += "\r\n";
  }
  return pattern;
}

Status Pattern::AddWords(std::string_view text, bool as_array, const Shape& shape) {
  const std::vector<std::string> words = absl::StrSplit(std::string(text), ' ');
  if (as_array) resp::AppendArrayHeader(bytes_, words.size());
  for (const std::string& word : words) TRY(AddWord(word, shape));
  return Ok();
}

Status Pattern::AddWord(std::string_view word, const Shape& shape) {
  std::string filled;
  shape_ = shape;
  const size_t first_hole = holes_.size();
  for (size_t open = word.find('{'); open != std::string_view::npos; open = word.find('{')) {
    TRY(AppendUnescaped(word.substr(0, open), filled));
    word.remove_prefix(open);
    const size_t close = word.find('}');
    if (close < 2 || close > 3 || !absl::ascii_isdigit(word[1]) ||
        std::string_view("}/%=#").find(word[2]) == std::string_view::npos) {
      return Error(fmt::format("{} is not a hole", word));
    }
    Hole hole = {filled.size(), static_cast<size_t>(word[1] - '0'), word[2], kDigits};
    items_ = std::max(items_, hole.item + 1);
    if (hole.part == '#') hole.item = Items().size() - 1;
    if (hole.part == '%') hole.digits = std::to_string(shape.elements - 1).size();
    holes_.push_back(hole);
    filled.append(hole.part == '=' ? shape.value_size : hole.digits, 'v');
    word.remove_prefix(close + 1);
  }
  TRY(AppendUnescaped(word, filled));
  const size_t start = resp::AppendBulk(bytes_, filled);
  for (size_t i = first_hole; i < holes_.size(); ++i) holes_[i].offset += start;
  return Ok();
}

void Pattern::AppendTo(std::string& out, const Items& items) const {
  out += bytes_;
  char* const start = out.data() + out.size() - bytes_.size();
  for (const Hole& hole : holes_) {
    uint32_t number = items[hole.item];
    if (hole.part == '=') {
      Filler().copy(start + hole.offset, shape_.value_size, number * 97 % kFillerStarts);
    }
    if (hole.part == '/') number /= shape_.elements;
    if (hole.part == '%') number %= shape_.elements;
    for (size_t i = hole.digits; i-- > 0; number /= 10) {
      start[hole.offset + i] = static_cast<char>('0' + number % 10);
    }
  }
}

Result<Exchange> Exchange::Of(std::string_view request, std::string_view reply,
                              const Shape& shape) {
  Exchange exchange;
  TRY(exchange.request, Pattern::OfRequest(request, shape));
  TRY(exchange.reply, Pattern::OfReply(reply, shape));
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
