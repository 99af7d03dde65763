#include "node/acl/user_file.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "node/acl/user.h"
#include "node/config/settings.h"
#include "node/config/small_file.h"
#include "node/log.h"
#include "storage/text/ascii.h"

namespace holdfast {
namespace {

constexpr std::string_view kSpaces = " \t\r\n\v\f";

std::shared_ptr<const User> DefaultUser(const Settings& settings, const CommandTable& table) {
  constexpr std::string_view kRules[] = {"on", "~*", "&*", "+@all"};
  auto user = std::make_shared<User>("default", table, false);
  user->Apply(kRules, table, false);
  user->SetOnlyPassword(settings.requirepass);
  return user;
}

std::vector<std::string> WordsOf(const std::string& line) {
  return absl::StrSplit(line, absl::ByAnyChar(kSpaces.data()), absl::SkipEmpty());
}

// `words` is a name and its rules.
Status AddUser(const std::vector<std::string_view>& words, const Settings& settings,
               const CommandTable& table, Users& users) {
  if (words.empty()) return Error("a user needs a name");
  TRY(CheckUserName(words[0]));
  const bool channels_open = settings.acl_pubsub_default == ChannelDefault::kAllChannels;
  auto user = std::make_shared<User>(std::string(words[0]), table, channels_open);
  if (const auto bad = user->Apply(Args(words).subspan(1), table, channels_open)) {
    const bool secret = bad->rule.find_first_of("><") != std::string::npos;
    return Error(fmt::format("user {}, rule {}: {}", Quoted(words[0]),
                             secret ? "with a password" : Quoted(bad->rule), bad->why));
  }
  if (!users.emplace(words[0], std::move(user)).second) {
    return Error(fmt::format("user {} is described twice", Quoted(words[0])));
  }
  return Ok();
}

Status ReadUserFile(const Settings& settings, const CommandTable& table, Users& users) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string path = PathInDir(settings, settings.aclfile);
  TRY(std::string text, ReadSmallFile(path));
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (text.find('\0') != std::string::npos)
    return Error(path + " holds zero bytes: save it as UTF-8");
  int number = 0;
  for (const auto line : absl::StrSplit(text, '\n')) {
    ++number;
    const std::vector<std::string> words = WordsOf(std::string(line));
    if (words.empty() || words[0].starts_with('#')) continue;
    const Status added = IsWord(words[0], "user")
                             ? AddUser({words.begin() + 1, words.end()}, settings, table, users)
                             : Error("a line should start with `user`");
    if (!added.ok()) return Error(fmt::format("{}:{}: {}", path, number, added.message()));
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

Result<Users> ReadUsers(const Settings& settings, const CommandTable& table) {
  if (!settings.aclfile.empty() && !settings.users.empty()) {
    return Error("users come from `aclfile` or from `user` lines, not from both");
  }
  Users users;
  if (!settings.aclfile.empty()) TRY(ReadUserFile(settings, table, users));
  for (const auto& words : settings.users)
    TRY(AddUser({words.begin(), words.end()}, settings, table, users));
  users.emplace("default", DefaultUser(settings, table));
  return users;
}

std::vector<std::vector<std::string>> UserLines(const Users& users, const Settings& settings,
                                                const CommandTable& table) {
  std::vector<std::vector<std::string>> lines;
  for (const auto& [name, user] : users) {
    // A line for it would override a later change of `requirepass`.
    if (name == "default" && user->Describe() == DefaultUser(settings, table)->Describe()) continue;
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
