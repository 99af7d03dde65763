#include "node/features/acl/user.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>

#include "base/text/ascii.h"

namespace holdfast {
namespace {

constexpr size_t kHashDigits = size_t{2} * SHA256_DIGEST_LENGTH;

}  // namespace

std::string PasswordHash(std::string_view password) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const uint8_t*>(password.data()), password.size(),
         reinterpret_cast<uint8_t*>(digest.data()));
  return absl::BytesToHexString(digest);
}

std::string RequirePassHash(std::string_view password) {
  return password.empty() ? "" : PasswordHash(password);
}

User::User(std::string user_name, const CommandTable& table, bool channels_open)
    : name(std::move(user_name)), selectors{Selector(table, channels_open)} {}

std::optional<User::BadRule> User::Apply(Args rules, const CommandTable& table,
                                         bool channels_open) {
  for (size_t at = 0; at < rules.size(); ++at) {
    std::string rule(rules[at]);
    for (const size_t first = at; rule.starts_with('(') && !rule.ends_with(')');) {
      if (++at == rules.size())
        return BadRule{std::string(rules[first]), "Unmatched parenthesis in acl selector", true,
                       at};
      rule.append(" ").append(rules[at]);
    }
    if (const Status applied = ApplyRule(rule, table, channels_open); !applied.ok()) {
      return BadRule{std::move(rule), std::string(applied.message()), false, at + 1};
    }
  }
  unrestricted = selectors.front().AllowsAll();
  return std::nullopt;
}

Status User::ApplyRule(std::string_view rule, const CommandTable& table, bool channels_open) {
  if (rule.empty()) return Ok();
  if (std::string_view("><#!").find(rule[0]) != std::string_view::npos)
    return ChangePasswords(rule);
  if (IsWord(rule, "on") || IsWord(rule, "off")) {
    enabled = IsWord(rule, "on");
  } else if (IsWord(rule, "nopass") || IsWord(rule, "resetpass")) {
    no_password = IsWord(rule, "nopass");
    password_hashes.clear();
  } else if (IsWord(rule, "sanitize-payload") || IsWord(rule, "skip-sanitize-payload")) {
    skips_sanitizing = !IsWord(rule, "sanitize-payload");
  } else if (IsWord(rule, "reset")) {
    *this = User(name, table, channels_open);
  } else if (IsWord(rule, "clearselectors")) {
    selectors.erase(selectors.begin() + 1, selectors.end());
  } else if (rule[0] == '(') {
    Selector& selector = selectors.emplace_back(table, channels_open);
    const std::vector<std::string> words =
        absl::StrSplit(std::string(rule.substr(1, rule.size() - 2)), ' ', absl::SkipEmpty());
    for (const std::string& word : words) {
      TRY(selector.Apply(word));
      // In ACL LIST and in a file, it would close the selector.
      if (word.ends_with(')')) return Error("Syntax error: a rule in a selector cannot end in ')'");
    }
  } else {
    return selectors.front().Apply(rule);
  }
  return Ok();
}

Status User::ChangePasswords(std::string_view rule) {
  const bool in_clear = rule[0] == '>' || rule[0] == '<';
  const std::string hash = in_clear ? PasswordHash(rule.substr(1)) : std::string(rule.substr(1));
  if (hash.size() != kHashDigits ||
      hash.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return Error(
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal "
        "characters");
  }
  if (rule[0] == '>' || rule[0] == '#') {
    if (std::ranges::count(password_hashes, hash) == 0) password_hashes.push_back(hash);
    no_password = false;
  } else if (std::erase(password_hashes, hash) == 0) {
    return Error("The password you are trying to remove from the user does not exist");
  }
  return Ok();
}

void User::SetOnlyPassword(const std::string& hash) {
  no_password = hash.empty();
  password_hashes.assign(no_password ? 0 : 1, hash);
}

bool User::HasPassword(std::string_view hash) const {
  return std::ranges::any_of(password_hashes, [&](const std::string& known) {
    return hash.size() == kHashDigits && CRYPTO_memcmp(known.data(), hash.data(), kHashDigits) == 0;
  });
}

std::optional<Denial> User::Check(const Command& command, Args args) const {
  Denial most_telling;
  for (const Selector& selector : selectors) {
    const std::optional<Denial> denial = selector.Check(command, args);
    if (!denial) return std::nullopt;
    most_telling = std::max(most_telling, *denial);
  }
  return most_telling;
}

bool User::ReadsEveryKeyIn(const Command& command, Args args) const {
  return std::ranges::any_of(selectors, [&](const Selector& selector) {
    return selector.AllowsEveryKey(KeyAccess::kReads) && !selector.Check(command, args);
  });
}

bool User::AllowsChannel(std::string_view channel, bool is_pattern) const {
  return std::any_of(selectors.begin(), selectors.end(), [&](const Selector& selector) {
    return selector.AllowsChannel(channel, is_pattern);
  });
}

std::vector<std::string_view> User::Flags() const {
  std::vector<std::string_view> flags = {enabled ? "on" : "off"};
  if (no_password) flags.emplace_back("nopass");
  flags.emplace_back(skips_sanitizing ? "skip-sanitize-payload" : "sanitize-payload");
  return flags;
}

std::string User::Describe() const {
  std::string text;
  for (const std::string_view flag : Flags()) text += fmt::format("{} ", flag);
  for (const std::string& hash : password_hashes) text += fmt::format("#{} ", hash);
  text += selectors.front().Describe();
  for (size_t i = 1; i < selectors.size(); ++i)
    text += fmt::format(" ({})", selectors[i].Describe());
  return text;
}

}  // namespace holdfast
