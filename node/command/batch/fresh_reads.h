#pragma once

#include <cstddef>
#include <cstdint>

#include "node/command/command.h"

namespace holdfast {

class Client;

// Keeps one client's reads on a replica behind the writes of their keys that reached the node
// before they did. Later writes do not count, so a key that changes all the time can be read. On
// the client's thread.
class FreshReads {
 public:
  // Whether any read may have to wait now. Ask before making the Gate, which turns reads away once
  // there is no primary to settle what they wait for.
  static bool Needed(const Client& client);

  // Whether this request has to wait until the node makes progress. `bytes_after` is how much of
  // the client's input has arrived behind it.
  bool Delays(const Client& client, const Command& command, Args args, size_t bytes_after);

 private:
  // The requests in the first `input_bytes_` of the input came before the arrival after this one.
  uint64_t last_arrival_ = 0;
  uint64_t input_bytes_ = 0;
};

}  // namespace holdfast
