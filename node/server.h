#pragma once

#include "node/config/settings.h"
#include "storage/result.h"

namespace holdfast {

// Runs a node on this process's main thread until it is shut down.
Status RunServer(Settings settings);

}  // namespace holdfast
