// A planned change of primary. One thread at a time may call these, and they block.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "replication/mesh.h"

namespace holdfast {

// On the primary: stops admitting work, lets it commit, and passes the lead to the member at
// `target` or, if that is empty, to the best successor. Calls `started` once the request is found
// sound. Returns when another node leads, or when this one serves again.
Status HandOver(Driver& driver, Primary& primary, const std::string& target,
                const std::function<void()>& started);

// On a replica: asks the primary to do so.
Status AskForHandover(Driver& driver, Presence& presence, Mesh& mesh, const std::string& target);

// The primary's side of that. `hand_over` returns once it has started.
Status ServeHandover(Link& link, const std::function<Status(const std::string&)>& hand_over);

}  // namespace holdfast
