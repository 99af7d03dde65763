#pragma once

#include <string>

namespace holdfast {

class Diagnostics;
struct Vitals;

// In Prometheus's text format. It names no key, and waits for no shard. For the HTTP port's thread.
std::string MetricsText(Diagnostics& diagnostics, const Vitals& vitals);

}  // namespace holdfast
