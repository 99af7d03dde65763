#pragma once

#include <string>

#include "node/command/command.h"

namespace holdfast {

class Node;

// The text of INFO for the sections named. Any thread; it waits for no shard.
std::string InfoText(Node& node, Args sections, bool on_sentinel_port);

}  // namespace holdfast
