#include "base/operation_queue.h"

#include <future>
#include <memory>
#include <string_view>
#include <utility>

namespace holdfast {
namespace {

constexpr size_t kMaxQueued = 256;
constexpr std::string_view kShuttingDown = "the server is shutting down";

}  // namespace

void OperationQueue::Start() {
  worker_.Start("operations", std::chrono::hours(1), [this] { Round(); });
}

void OperationQueue::Stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  const auto unserved = std::exchange(queue_, {});
  lock.unlock();
  worker_.Stop();
  for (const auto& queued : unserved) queued.second(Error(kShuttingDown));
}

void OperationQueue::Post(Operation operation, Done done) {
  std::unique_lock lock(mutex_);
  if (stopped_ || queue_.size() >= kMaxQueued) {
    const Status refusal = Error(stopped_ ? kShuttingDown : "too many requests are waiting");
    lock.unlock();
    return done(refusal);
  }
  queue_.emplace_back(std::move(operation), std::move(done));
  worker_.Notify();
}

void OperationQueue::Round() {
  while (true) {
    std::unique_lock lock(mutex_);
    if (queue_.empty()) return;
    const Operation operation = std::move(queue_.front().first);
    Done done = std::move(queue_.front().second);
    queue_.pop_front();
    lock.unlock();
    const Status status = operation([&] { std::exchange(done, nullptr)(Ok()); });
    if (done) done(status);
  }
}

Status AwaitDone(const std::function<void(OperationQueue::Done)>& call) {
  const auto promise = std::make_shared<std::promise<Status>>();
  auto outcome = promise->get_future();
  call([promise](Status status) { promise->set_value(std::move(status)); });
  return outcome.get();
}

}  // namespace holdfast
