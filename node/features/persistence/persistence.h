#pragma once

#include "node/features/persistence/saver.h"
#include "node/features/persistence/shutdown.h"

namespace holdfast {

class Dispatcher;

// Snapshots on request, and the stop that may take a last one. Each part says who may call it.
class Persistence {
 public:
  Persistence(Dispatcher& dispatcher, GroupHandle& group);

  Saver& saver() { return saver_; }
  const Saver& saver() const { return saver_; }
  Shutdown& shutdown() { return shutdown_; }

 private:
  Saver saver_;
  Shutdown shutdown_;
};

}  // namespace holdfast
