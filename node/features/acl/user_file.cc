#include "node/features/acl/user_file.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "base/text/ascii.h"
#include "node/config/error_list.h"
#include "node/config/settings.h"
#include "node/config/settings_reader.h"
#include "node/config/small_file.h"
#include "node/features/acl/user.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

constexpr std::string_view kSpaces = " \t\r\n\v\f";

std::shared_ptr<const User> DefaultUser(const std::string& password_hash,
                                        const CommandTable& table) {
  constexpr std::string_view kRules[] = {"on", "~*", "&*", "+@all"};
  auto user = std::make_shared<User>("default", table, false);
  user->Apply(kRules, table, false);
  user->SetOnlyPassword(password_hash);
  return user;
}

std::vector<std::string> WordsOf(const std::string& line) {
  return absl::StrSplit(line, absl::ByAnyChar(kSpaces.data()), absl::SkipEmpty());
}

// Reads on after an error, so that `errors` has them all.
struct UserReader {
  // `words` is a name and its rules.
  void Add(const std::vector<std::string_view>& words, const std::string& origin);
  Status ReadFile();

  const Settings& settings;
  const CommandTable& table;
  Users users = {};
  ErrorList errors = {};
};

void UserReader::Add(const std::vector<std::string_view>& words, const std::string& origin) {
  const Status named = words.empty() ? Error("a user needs a name") : CheckUserName(words[0]);
  if (!named.ok()) return errors.Add(named, origin);
  const bool channels_open = settings.acl_pubsub_default == ChannelDefault::kAllChannels;
  auto user = std::make_shared<User>(std::string(words[0]), table, channels_open);
  Args rules = Args(words).subspan(1);
  while (const auto bad = user->Apply(rules, table, channels_open)) {
    // A word after a password may be the rest of it.
    const auto has_password = [](std::string_view word) {
      return word.find_first_of("><") != std::string_view::npos;
    };
    const size_t at = words.size() - rules.size() + bad->next - 1;
    const bool is_rule = bad->rule.find_first_of("+-~%&(#!") == 0;
    const bool secret = has_password(bad->rule) ||
                        (!is_rule && std::ranges::any_of(Args(words).first(at), has_password));
    errors.Add(
        Error(fmt::format("user {}, rule {}: {}", Quoted(words[0]),
                          secret ? fmt::format("number {}", at) : Quoted(bad->rule), bad->why)),
        origin);
    rules = rules.subspan(bad->next);
  }
  if (!users.emplace(words[0], std::move(user)).second) {
    errors.Add(Error(fmt::format("Duplicate user '{}' found", Escaped(words[0]))), origin);
  }
}

Status UserReader::ReadFile() {
  const std::string path = PathInDir(settings, settings.aclfile);
  TRY(const std::string text, ReadSmallFile(path));
  if (text.find('\0') != std::string::npos)
    return Error(path + " holds zero bytes: save it as UTF-8");
  int number = 0;
  for (const std::string_view line : ConfigLines(text)) {
    ++number;
    const std::vector<std::string> words = WordsOf(std::string(line));
    if (words.empty() || words[0].starts_with('#')) continue;
    const std::string origin = fmt::format("{}:{}", path, number);
    IsWord(words[0], "user") ? Add({words.begin() + 1, words.end()}, origin)
                             : errors.Add(Error("a line should start with `user`"), origin);
  }
  return Ok();
}

}  // namespace

Status CheckUserName(std::string_view name) {
  if (name.empty()) return Error("Usernames can't be empty");
  if (name.find_first_of(kSpaces) == std::string_view::npos &&
      name.find('\0') == std::string_view::npos)
    return Ok();
  return Error("Usernames can't contain spaces or null characters");
}

Result<Users> ReadUsers(const Settings& settings, const CommandTable& table,
                        const std::optional<std::string>& password_hash) {
  UserReader reader{settings, table};
  if (!settings.aclfile.empty()) reader.errors.Add(reader.ReadFile());
  for (size_t i = 0; i < settings.users.size(); ++i) {
    reader.Add({settings.users[i].begin(), settings.users[i].end()},
               i < settings.user_origins.size() ? settings.user_origins[i] : "");
  }
  TRY(reader.errors.status());
  reader.users.emplace(
      "default", DefaultUser(password_hash.value_or(RequirePassHash(settings.requirepass)), table));
  return std::move(reader.users);
}

std::vector<std::vector<std::string>> UserLines(const Users& users, const Settings& settings,
                                                const CommandTable& table) {
  const std::string plain_default =
      DefaultUser(RequirePassHash(settings.requirepass), table)->Describe();
  std::vector<std::vector<std::string>> lines;
  for (const auto& [name, user] : users) {
    // A line for it would override a later change of `requirepass`.
    if (name == "default" && user->Describe() == plain_default) continue;
    lines.push_back(WordsOf(name + " " + user->Describe()));
  }
  return lines;
}

Status WriteUserFile(const Users& users, const Settings& settings) {
  std::string text;
  for (const auto& [name, user] : users)
    text += fmt::format("user {} {}\n", name, user->Describe());
  return ReplaceSmallFile(PathInDir(settings, settings.aclfile), text);
}

}  // namespace holdfast
