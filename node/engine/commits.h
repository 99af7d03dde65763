#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "base/result.h"

namespace holdfast {

class Node;
class Work;

// Lets the server's own changes, for which no client's reply is held, wait for their commit. Any
// thread may call it.
class Commits {
 public:
  explicit Commits(Node& node) : node_(node) {}

  // `then` runs on worker 0, and is told whether the epoch committed while this node still led.
  void After(uint64_t epoch, std::function<void(bool)> then) {
    Await(epoch, terms_, std::move(then));
  }
  // The same for all that a primary's work saw or did.
  void AfterWork(Work& work, std::function<void(bool)> then);
  // Runs `change` on the primary with every shard, and blocks until all that it saw or did has
  // committed. After an error of the wait, it may yet. Not for a shard's thread.
  Status Run(const std::function<Status(Work&)>& change);
  static Status Unconfirmed();

  // The node has stopped leading.
  void EndTerm() { ++terms_; }
  // Ends the waits of Run.
  void Stop() { stopping_ = true; }

 private:
  void Await(uint64_t epoch, uint64_t term, std::function<void(bool)> then);

  Node& node_;
  std::atomic<uint64_t> terms_ = 0;  // In which this node has led.
  std::atomic<bool> stopping_ = false;
};

}  // namespace holdfast
