#pragma once

#include <cstdint>
#include <vector>

#include "node/command/command_observer.h"
#include "node/features/hot_keys/key_rates.h"

namespace holdfast {

class Engine;

// Finds the node's most requested keys, from one request in `hotkeys-sample-ratio`. Any thread; it
// waits for no shard.
class KeySampler final : public CommandSampler {
 public:
  explicit KeySampler(Engine& engine);

  // The most requested first, whether or not they pass the threshold. With a `viewer`, it leaves
  // out the keys that this user may not read.
  std::vector<HotKey> Hottest(const User* viewer);

 private:
  int64_t Sample(Call& call) override;

  Engine& engine_;
  std::vector<KeyRates> shards_;
};

}  // namespace holdfast
