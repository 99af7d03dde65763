#include "tools/cli/differences.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "node/config/setting_table.h"
#include "node/logging/log.h"

namespace holdfast::cli {
namespace {

using namespace std::chrono_literals;
using Values = std::map<std::string, std::string>;

constexpr std::string_view kUser = "user ";
// Beside the shared settings. `requirepass` shows in the default user.
constexpr std::string_view kMustAgree[] = {"databases", "group-name", "protected-mode",
                                           "tls-auth-clients"};

bool Matters(const Setting& setting) {
  return (setting.use == SettingUse::kShared && setting.name != "requirepass") ||
         std::ranges::count(kMustAgree, setting.name) != 0;
}

Result<Values> AskValues(const Remote& node) {
  std::vector<std::string> request{"CONFIG", "GET"};
  for (const Setting* setting : AllSettings()) {
    if (Matters(*setting)) request.emplace_back(setting->name);
  }
  TRY(const Value settings, node.Call(request, 3s));
  Values values;
  for (size_t at = 0; at + 1 < settings.elements.size(); at += 2) {
    values[settings.elements[at].text] = settings.elements[at + 1].text;
  }
  request = {"ACL", "LIST"};
  TRY(const Value users, node.Call(request, 3s));
  for (const Value& line : users.elements) {
    values[line.text.substr(0, line.text.find(' ', kUser.size()))] = line.text;
  }
  return values;
}

// Empty if all agree.
std::string Describe(const std::string& name, const std::map<std::string, Values>& members) {
  const bool is_user = name.starts_with(kUser);
  std::map<std::string, std::vector<std::string>> holders;
  for (const auto& [address, values] : members) {
    const auto found = values.find(name);
    // A member of an earlier release may not know a setting.
    if (found != values.end() || is_user) {
      holders[found == values.end() ? "" : found->second].push_back(address);
    }
  }
  if (holders.size() < 2) return "";
  std::vector<std::string> parts;
  bool first_rules = true;
  for (const auto& [value, addresses] : holders) {
    const std::string shown = !is_user                            ? Quoted(value)
                              : value.empty()                     ? "missing"
                              : std::exchange(first_rules, false) ? "one set of passwords and rules"
                                                                  : "another";
    parts.push_back(fmt::format("{} on {}", shown, fmt::join(addresses, " and ")));
  }
  return fmt::format("{}: {}", Escaped(name), fmt::join(parts, "; "));
}

}  // namespace

Differences CompareMembers(const NodeReport& view) {
  Differences differences;
  const auto is_member = [](const ListedMember& member) { return member.kind != "read-replica"; };
  if (std::ranges::count_if(view.members, is_member) < 2) return differences;
  std::map<std::string, Values> members;
  std::set<std::string> names;
  for (const ListedMember& member : view.members) {
    if (!is_member(member)) continue;
    Result<Values> values = AskValues(member.self ? view.node : view.node.At(member.address));
    if (!values.ok()) {
      differences.notes.push_back(
          fmt::format("Settings were not compared with {}", Escaped(values.status().message())));
      continue;
    }
    for (const auto& [name, value] : *values) names.insert(name);
    members[FormatHostPort(member.address)] = *std::move(values);
  }
  for (const std::string& name : names) {
    std::string summary = Describe(name, members);
    if (!summary.empty()) differences.found.push_back({Escaped(name), std::move(summary)});
  }
  return differences;
}

}  // namespace holdfast::cli
