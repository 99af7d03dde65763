#include "replication/membership/incoming_snapshot.h"

#include <chrono>

namespace holdfast {

Status IncomingSnapshot::Run(Link& link, consensus::Term term,
                             const std::function<Status()>& receive) {
  std::unique_lock lock(mutex_);
  if (link_ != nullptr && term > term_) {
    link_->Cancel();
    // It may be stuck on the disk instead. The sender tries again.
    ended_.wait_for(lock, std::chrono::seconds(1), [this] { return link_ == nullptr; });
  }
  if (link_ != nullptr) return Error("it is receiving another snapshot");
  link_ = &link;
  term_ = term;
  lock.unlock();
  Status received = receive();
  lock.lock();
  link_ = nullptr;
  ended_.notify_all();
  return received;
}

bool IncomingSnapshot::running() const {
  const std::lock_guard lock(mutex_);
  return link_ != nullptr;
}

}  // namespace holdfast
