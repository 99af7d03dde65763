#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/features/acl/selector.h"

namespace holdfast {

// SHA-256, in hexadecimal.
std::string PasswordHash(std::string_view password);
// The same, but empty for an empty `requirepass`.
std::string RequirePassHash(std::string_view password);

// One user's passwords and permissions. A value: a change makes a new one, which clients pick up.
struct User {
  // A rule that does not apply, and why.
  struct BadRule {
    std::string rule;
    std::string why;
    bool unclosed = false;  // It opens a selector that no later word closes.
    size_t next = 0;        // The word after it.
  };

  // One that is off and may do nothing. `channels_open` is acl-pubsub-default.
  User(std::string user_name, const CommandTable& table, bool channels_open);

  // A selector in parentheses may run over several words. On failure the user is half changed.
  std::optional<BadRule> Apply(Args rules, const CommandTable& table, bool channels_open);
  // Empty is `nopass`.
  void SetOnlyPassword(const std::string& hash);

  bool Accepts(std::string_view password) const { return AcceptsHash(PasswordHash(password)); }
  bool AcceptsHash(std::string_view hash) const {
    return enabled && (no_password || HasPassword(hash));
  }
  bool HasPassword(std::string_view hash) const;
  std::optional<Denial> Check(const Command& command, Args args) const;
  // Whether a selector allows both the request and the reading of any key.
  bool ReadsEveryKeyIn(const Command& command, Args args) const;
  bool AllowsChannel(std::string_view channel, bool is_pattern) const;

  std::vector<std::string_view> Flags() const;
  // The rules that make a new user into this one, with spaces between.
  std::string Describe() const;

  std::string name;
  bool enabled = false;
  bool no_password = false;
  bool unrestricted = false;
  int64_t changed_ms = 0;         // When its group last changed it, in Unix time; or 0.
  bool skips_sanitizing = false;  // Kept for Redis's sake. Payloads are always validated here.
  std::vector<std::string> password_hashes;
  std::vector<Selector> selectors;  // The user's own comes first.

 private:
  Status ApplyRule(std::string_view rule, const CommandTable& table, bool channels_open);
  Status ChangePasswords(std::string_view rule);
};

}  // namespace holdfast
