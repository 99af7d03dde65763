#pragma once

#include <optional>

#include "tools/cli/remote.h"
#include "tools/cli/transfer/importer.h"

namespace holdfast::cli {

struct FollowOptions {
  bool merging = false;     // Other imports may be writing to the target.
  bool until_safe = false;  // It ends by itself once it is safe to cut over.
  // The operator vouches that no client writes to the source. SIGUSR1 says the same.
  bool writers_stopped = false;
  std::optional<Remote> sentinel;  // One of those that watch the source.
};

// Keeps the importer's target equal to a live Redis or Valkey until SIGINT or SIGTERM. It follows
// failovers, and succeeds only if the source's primary then takes no writes and is beyond doubt,
// and the target has all of its writes. The process has one thread.
Status FollowSource(const Remote& source, Importer& importer, const FollowOptions& options);

}  // namespace holdfast::cli
