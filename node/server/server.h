#pragma once

#include "base/result.h"
#include "node/config/settings.h"

namespace holdfast {

// Runs a node on this process's main thread until it is shut down.
Status RunServer(Settings settings);

}  // namespace holdfast
