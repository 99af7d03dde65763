#include "node/features/scripting/shebang.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/text/ascii.h"
#include "node/config/words.h"

namespace holdfast {
namespace {

constexpr std::string_view kShebang = "#!";

Result<uint8_t> ParseFlagList(std::string_view list) {
  uint8_t flags = 0;
  for (size_t at = 0; !list.empty() && at <= list.size();) {
    const std::string_view name = list.substr(at, list.find(',', at) - at);
    const std::optional<uint8_t> flag = FindScriptFlag(name);
    if (!flag) return Error(fmt::format("ERR Unexpected flag in script shebang: {}", name));
    flags |= *flag;
    at += name.size() + 1;
  }
  return flags;
}

}  // namespace

std::optional<uint8_t> FindScriptFlag(std::string_view name) {
  const auto* found = std::find(kScriptFlagNames.begin(), kScriptFlagNames.end(), name);
  if (found == kScriptFlagNames.end()) return std::nullopt;
  return 1 << (found - kScriptFlagNames.begin());
}

Result<uint8_t> ParseScriptFlags(std::string_view source) {
  if (!source.starts_with(kShebang)) return kUndeclared;
  const size_t end = source.find('\n');
  if (end == std::string_view::npos) return Error("ERR Invalid script shebang");
  const auto words = SplitWords(source.substr(0, end));
  if (!words.ok()) return Error("ERR Invalid engine in script shebang");
  if (words->front() != "#!lua") {
    return Error(fmt::format("ERR Unexpected engine in script shebang: {}", words->front()));
  }
  uint8_t flags = 0;
  for (size_t at = 1; at < words->size(); ++at) {
    constexpr std::string_view kOption = "flags=";
    const std::string_view word = (*words)[at];
    if (!word.starts_with(kOption)) {
      return Error(fmt::format("ERR Unknown lua shebang option: {}", word));
    }
    TRY(const uint8_t listed, ParseFlagList(word.substr(kOption.size())));
    flags |= listed;
  }
  return flags;
}

Result<std::string> ParseLibraryName(std::string_view source) {
  if (!source.starts_with(kShebang)) return Error("ERR Missing library metadata");
  const size_t end = source.find('\n');
  const auto words = SplitWords(source.substr(0, end));
  if (end == std::string_view::npos || !words.ok()) return Error("ERR Invalid library metadata");
  std::optional<std::string> name;
  for (size_t at = 1; at < words->size(); ++at) {
    constexpr std::string_view kOption = "name=";
    const std::string_view word = (*words)[at];
    if (!IsWord(word.substr(0, kOption.size()), kOption)) {
      return Error(fmt::format("ERR Invalid metadata value given: {}", word));
    }
    if (name) return Error("ERR Invalid metadata value, name argument was given multiple times");
    name = word.substr(kOption.size());
  }
  if (!name) return Error("ERR Library name was not given");
  TRY(CheckName(*name));
  const std::string engine = words->front().substr(kShebang.size());
  if (!IsWord(engine, "lua")) return Error(fmt::format("ERR Engine '{}' not found", engine));
  return *std::move(name);
}

Status CheckName(std::string_view name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (!name.empty() && std::all_of(name.begin(), name.end(), allowed)) return Ok();
  return Error(
      "ERR Library names can only contain letters, numbers, or underscores(_) and must be at "
      "least one character long");
}

std::string_view WithoutShebang(std::string_view source) {
  if (!source.starts_with(kShebang)) return source;
  return source.substr(std::min(source.find('\n'), source.size()));
}

}  // namespace holdfast
