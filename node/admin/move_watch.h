#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "cluster/slot_map.h"

namespace holdfast {

class Cluster;

struct SeenMove {
  GroupId from = 0;
  GroupId to = 0;
  SlotSet slots;
  std::string_view phase;
  bool running = true;
  // Only the source counts them.
  uint64_t keys = 0;
  uint64_t total_keys = 0;
};

// The slot moves of this node's group, as its primary last described them. It never waits for the
// mover. Any thread.
class MoveWatch {
 public:
  // Asks anew, unless the last question is still open.
  void Refresh(Cluster& cluster, bool leading);
  std::vector<SeenMove> Latest() const;

 private:
  // An answer may come after the watch has gone.
  struct State {
    std::mutex mutex;
    bool asking = false;
    std::vector<SeenMove> moves;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace holdfast
