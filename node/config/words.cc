#include "node/config/words.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace holdfast {
namespace {

// Takes from `rest` what follows a backslash inside double quotes.
char TakeEscape(std::string_view& rest) {
  constexpr std::string_view kLetters = "nrtba";
  constexpr std::string_view kMeanings = "\n\r\t\b\a";
  const char letter = rest.front();
  rest.remove_prefix(1);
  unsigned char byte = 0;
  if (letter == 'x' && rest.size() >= 2 &&
      std::from_chars(rest.data(), rest.data() + 2, byte, 16).ptr == rest.data() + 2) {
    rest.remove_prefix(2);
    return static_cast<char>(byte);
  }
  const size_t known = kLetters.find(letter);
  return known == std::string_view::npos ? letter : kMeanings[known];
}

// Takes from `rest` all up to the closing quote, which must end the word.
Status TakeQuoted(std::string_view& rest, char quote, std::string& word) {
  while (!rest.empty()) {
    const char next = rest.front();
    rest.remove_prefix(1);
    if (next == quote) {
      if (rest.empty() || absl::ascii_isspace(rest.front())) return Ok();
      return Error("a closing quote must be followed by a space");
    }
    const bool escapes = next == '\\' && !rest.empty() && (quote == '"' || rest.front() == quote);
    word += escapes ? TakeEscape(rest) : next;
  }
  return Error("unbalanced quotes");
}

}  // namespace

Result<std::vector<std::string>> SplitWords(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  while (!line.empty()) {
    const char next = line.front();
    line.remove_prefix(1);
    if (absl::ascii_isspace(next)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (next == '"' || next == '\'') {
      TRY(TakeQuoted(line, next, words.back()));
    } else {
      words.back() += next;
    }
  }
  return words;
}

std::string QuoteWord(std::string_view word) {
  const auto is_plain = [](char c) { return absl::ascii_isgraph(c) && c != '"' && c != '\''; };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return std::string(word);
  std::string quoted = "\"";
  for (const char c : word) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += absl::ascii_isprint(c) ? std::string(1, c)
                                     : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return quoted + '"';
}

}  // namespace holdfast
