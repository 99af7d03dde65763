#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "base/result.h"
#include "base/worker.h"

namespace holdfast {

// The thread that does what an operator asks for, one thing after another. Any thread may call it.
class OperationQueue {
 public:
  using Done = std::function<void(Status)>;
  // May call `started` to report success before it is over.
  using Operation = std::function<Status(const std::function<void()>& started)>;

  // Those that came earlier wait until now.
  void Start();
  void Stop();
  void Post(Operation operation, Done done);

 private:
  void Round();

  std::mutex mutex_;
  std::deque<std::pair<Operation, Done>> queue_;
  bool stopped_ = false;
  Worker worker_;
};

// Makes a call that reports to a callback, and blocks until it has.
Status AwaitDone(const std::function<void(OperationQueue::Done)>& call);

}  // namespace holdfast
