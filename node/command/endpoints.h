#pragma once

#include <string>

namespace holdfast {

// The two ends of an accepted connection.
struct Endpoints {
  std::string remote;  // "address:port"
  std::string local;
  int fd = -1;
  bool unix_socket = false;
  bool loopback = false;  // The client is on this machine.
  bool tls = false;
  bool primary_only = false;  // It came to `primary-port`.
};

}  // namespace holdfast
