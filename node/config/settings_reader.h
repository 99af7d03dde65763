// Builds Settings from the lines of files and from flags. For one thread at a time.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "node/config/settings.h"
#include "storage/result.h"

namespace holdfast {

// The lines of a file, without line ends or a byte order mark.
std::vector<std::string_view> ConfigLines(std::string_view text);

// The name and values on a line; none for a comment or a blank line.
Result<std::vector<std::string>> ConfigWords(std::string_view line);

class SettingsReader {
 public:
  explicit SettingsReader(const Resources& resources);

  // An error names the file, or `source`, and the line.
  Status ReadFile(const std::string& path);
  Status ReadText(std::string_view text, std::string_view source);

  // Applies a name and its values. The last value of a setting wins, but `save` rules add up.
  Status Apply(std::vector<std::string> words);

  // Fills in the defaults that depend on other settings.
  CommandLine Finish() &&;

 private:
  Status Include(const std::string& pattern);
  Status AddUser(std::vector<std::string> words);
  Status AddSaveRules(std::string_view text);
  Status Skip(const std::string& name, std::string_view value);
  void NoteIgnored(std::string_view name);

  CommandLine result_;
  bool save_given_ = false;
  int include_depth_ = 0;
  int files_read_ = 0;
};

}  // namespace holdfast
