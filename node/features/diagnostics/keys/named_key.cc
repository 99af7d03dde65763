#include "node/features/diagnostics/keys/named_key.h"

#include <fmt/core.h>

#include <algorithm>

#include "node/features/acl/user.h"

namespace holdfast {

std::string NamedKey::Shown() const {
  return length == start.size()
             ? start
             : fmt::format("{}... ({} more bytes)", start, length - start.size());
}

bool NamedKey::VisibleTo(const User& user) const {
  return std::any_of(user.selectors.begin(), user.selectors.end(), [&](const Selector& selector) {
    return length == start.size() ? selector.AllowsKey(start, KeyAccess::kReads)
                                  : selector.AllowsEveryKey(KeyAccess::kReads);
  });
}

}  // namespace holdfast
