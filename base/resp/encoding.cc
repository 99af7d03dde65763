#include "base/resp/encoding.h"

#include <fmt/format.h>

namespace holdfast::resp {
namespace {

void AppendHeader(std::string& out, char type, size_t size) {
  const fmt::format_int digits(size);
  out += type;
  out.append(digits.data(), digits.size()).append("\r\n");
}

template <typename Word>
std::string Encode(std::span<const Word> words) {
  std::string out;
  AppendArrayHeader(out, words.size());
  for (const Word& word : words) AppendBulk(out, word);
  return out;
}

}  // namespace

void AppendArrayHeader(std::string& out, size_t size) { AppendHeader(out, '*', size); }

size_t AppendBulk(std::string& out, std::string_view bytes) {
  AppendHeader(out, '$', bytes.size());
  const size_t start = out.size();
  out.append(bytes).append("\r\n");
  return start;
}

std::string EncodeRequest(std::span<const std::string_view> words) { return Encode(words); }
std::string EncodeRequest(std::span<const std::string> words) { return Encode(words); }

}  // namespace holdfast::resp
