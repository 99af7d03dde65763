#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace holdfast {

class Dispatcher;
class Locks;
struct User;

struct HeldLock {
  std::string name;
  bool shared = false;
  size_t holders = 0;
  size_t waiters = 0;
  // Of its first holder.
  std::string owner;
  int64_t token = 0;
  int64_t ttl_ms = 0;
};

// Asks the shards for their locks, from a thread that must not wait long for a busy one. One thread
// at a time.
class LockSurvey {
 public:
  static constexpr size_t kMaxLocks = 100;

  LockSurvey(Dispatcher& dispatcher, Locks& locks) : dispatcher_(dispatcher), locks_(locks) {}

  // The first locks by name that the user may inspect. Nothing if the shards are busy or loading.
  std::optional<std::vector<HeldLock>> Take(std::shared_ptr<const User> user);

 private:
  Dispatcher& dispatcher_;
  Locks& locks_;
  std::future<void> unfinished_;
};

}  // namespace holdfast
