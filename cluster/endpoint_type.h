#pragma once

#include <cstdint>

namespace holdfast {

// How nodes are named to Cluster clients. With kUnknown, a client keeps the host that it is using.
enum class EndpointType : uint8_t { kIp, kHostname, kUnknown };

}  // namespace holdfast
