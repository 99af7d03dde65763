#include "node/config/settings_reader.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <glob.h>

#include <algorithm>

#include "node/config/foreign_settings.h"
#include "node/config/setting_table.h"
#include "node/config/small_file.h"
#include "node/config/words.h"

namespace holdfast {
namespace {

constexpr int kMaxIncludeDepth = 16;
constexpr int kMaxFiles = 1024;

// A pattern may match nothing, but a plain path must exist.
std::vector<std::string> FilesMatching(const std::string& pattern) {
  if (pattern.find_first_of("*?[") == std::string::npos) return {pattern};
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

// An empty file is refused, since it would leave the server open.
Result<std::string> PasswordInFile(const std::string& path) {
  TRY(const std::string text, ReadSmallFile(path));
  const std::vector<std::string_view> lines = ConfigLines(text);
  if (lines.size() == 1 && !lines.front().empty()) return std::string(lines.front());
  return Error(fmt::format("'{}' must hold a password, on one line", path));
}

}  // namespace

std::vector<std::string_view> ConfigLines(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(end);
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

Result<std::vector<std::string>> ConfigWords(std::string_view line) {
  if (line.find('\0') != std::string_view::npos) {
    return Error("the line holds a NUL byte; save the file as UTF-8");
  }
  const size_t start = line.find_first_not_of(" \t");
  if (start == std::string_view::npos || line[start] == '#') return std::vector<std::string>();
  return SplitWords(line);
}

SettingsReader::SettingsReader(const Resources& resources)
    : result_{.settings = DefaultSettings(resources)} {}

Status SettingsReader::ReadFile(const std::string& path) {
  if (++files_read_ > kMaxFiles) return Error(fmt::format("more than {} files", kMaxFiles));
  TRY(const std::string text, ReadSmallFile(path));
  return ReadText(text, path);
}

Status SettingsReader::ReadText(std::string_view text, std::string_view source) {
  int number = 0;
  for (const std::string_view line : ConfigLines(text)) {
    ++number;
    auto words = ConfigWords(line);
    if (words.ok() && words->empty()) continue;
    const Status status = words.ok() ? Apply(*std::move(words)) : words.status();
    if (!status.ok()) return Error(fmt::format("{}:{}: {}", source, number, status.message()));
  }
  return Ok();
}

Status SettingsReader::Apply(std::vector<std::string> words) {
  const std::string name = LowerCaseSetting(words.front());
  words.erase(words.begin());
  if (name == "user") return AddUser(std::move(words));
  const std::string value = absl::StrJoin(words, " ");
  const Setting* setting = FindSetting(name);
  const bool names_file = name == "include" || name == "requirepass-file";
  if (setting == nullptr && !names_file) return Skip(name, value);

  if (words.empty()) return Error(fmt::format("'{}' needs a value", name));
  if (words.size() > 1 && (setting == nullptr || !setting->codec.many_words)) {
    return Error(fmt::format(
        "'{}' takes one value; quote a value with spaces, and give a comment its own line", name));
  }
  if (name == "include") return Include(value);
  if (setting == nullptr) {
    TRY(result_.settings.requirepass, PasswordInFile(value));
    return Ok();
  }
  if (setting->use == SettingUse::kInert) NoteIgnored(name);
  const Status status =
      name == "save" ? AddSaveRules(value) : setting->codec.parse(result_.settings, value);
  return status.ok() ? Ok() : Error(fmt::format("bad value for '{}': {}", name, status.message()));
}

CommandLine SettingsReader::Finish() && {
  if (!save_given_ && !result_.settings.appendonly) {
    result_.settings.save = *ParseSaveRules(kSaveRulesWithoutLog);
  }
  return std::move(result_);
}

Status SettingsReader::Include(const std::string& pattern) {
  if (include_depth_ == kMaxIncludeDepth) {
    return Error(fmt::format("includes nest more than {} deep", kMaxIncludeDepth));
  }
  ++include_depth_;
  for (const std::string& path : FilesMatching(pattern)) TRY(ReadFile(path));
  --include_depth_;
  return Ok();
}

Status SettingsReader::AddUser(std::vector<std::string> words) {
  // A flag may give the whole line as one value.
  if (words.size() == 1) {
    TRY(words, SplitWords(words.front()));
  }
  if (words.empty()) return Error("'user' needs a name");
  result_.settings.users.push_back(std::move(words));
  return Ok();
}

Status SettingsReader::AddSaveRules(std::string_view text) {
  TRY(const std::vector<SaveRule> rules, ParseSaveRules(text));
  std::vector<SaveRule>& all = result_.settings.save;
  if (rules.empty()) all.clear();
  all.insert(all.end(), rules.begin(), rules.end());
  save_given_ = true;
  return Ok();
}

Status SettingsReader::Skip(const std::string& name, std::string_view value) {
  const auto refused = RefusedSettings();
  const auto skipped = SkippedSettings();
  const auto risky = std::find_if(refused.begin(), refused.end(),
                                  [&](const RefusedSetting& row) { return row.name == name; });
  if (risky != refused.end()) {
    if (risky->harmless.empty() || risky->harmless != LowerCaseSetting(value)) {
      return Error(fmt::format("cannot honour '{}': {}", name, risky->reason));
    }
  } else if (std::find(skipped.begin(), skipped.end(), name) == skipped.end()) {
    constexpr size_t kShownBytes = 64;
    return Error(fmt::format("unknown setting '{}'", QuoteWord(name.substr(0, kShownBytes))));
  }
  NoteIgnored(name);
  return Ok();
}

void SettingsReader::NoteIgnored(std::string_view name) {
  std::vector<std::string>& names = result_.ignored;
  if (std::find(names.begin(), names.end(), name) == names.end()) names.emplace_back(name);
}

}  // namespace holdfast
