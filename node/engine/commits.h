#pragma once

#include <atomic>
#include <functional>

#include "base/result.h"
#include "node/engine/commit_marks.h"

namespace holdfast {

class Engine;
class Work;

// Lets the server's own changes, for which no client's reply is held, wait for their commit. Any
// thread may call it.
class Commits {
 public:
  explicit Commits(Engine& engine) : engine_(engine) {}

  // `then` runs on worker 0, and is told whether the hold committed or was lost.
  void After(const Hold& hold, std::function<void(bool committed)> then);
  // Runs `change` on the primary with every shard, and blocks until all that it saw or did has
  // committed. After an error of the wait, it may yet. Not for a worker's thread.
  Status Run(const std::function<Status(Work&)>& change);
  static Status Unconfirmed();

  // Ends the waits of Run.
  void Stop() { stopping_ = true; }

 private:
  Engine& engine_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace holdfast
