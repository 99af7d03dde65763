#pragma once

#include <string>

namespace holdfast {

class Node;
struct Vitals;

// In Prometheus's text format. It names no key, and waits for no shard.
std::string MetricsText(Node& node, const Vitals& vitals);

}  // namespace holdfast
