#pragma once

#include <memory>
#include <string>

namespace holdfast {

class Diagnostics;
struct User;

// The JSON of /api/keys: each list whose command the user may run, with the keys that the user may
// read. All text that users chose is escaped to printable ASCII. For the HTTP port's thread.
std::string KeyListsJson(Diagnostics& diagnostics, const std::shared_ptr<const User>& user);

}  // namespace holdfast
