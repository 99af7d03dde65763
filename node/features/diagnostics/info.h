#pragma once

#include <string>

#include "node/command/command.h"

namespace holdfast {

class Diagnostics;

// The text of INFO for the sections named. Any thread; it waits for no shard.
std::string InfoText(const Diagnostics& diagnostics, Args sections, bool on_sentinel_port);

}  // namespace holdfast
