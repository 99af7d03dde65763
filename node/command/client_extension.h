#pragma once

#include <atomic>
#include <mutex>
#include <utility>

namespace holdfast {

class Client;
class Work;
struct Key;

// A feature's state in one client. It lives as long as the client, and belongs to the same threads.
class ClientExtension {
 public:
  virtual ~ClientExtension() = default;

  // RESET, or the connection closes: the node should keep nothing more for the client.
  virtual void End(Client& /*client*/) {}

 private:
  friend class ClientExtensions;

  const void* type_ = nullptr;
  ClientExtension* next_ = nullptr;
};

// At most one extension of each type. A client that uses no such feature has none. Several shards
// may run one client's commands at once, so any thread may call it.
class ClientExtensions {
 public:
  ClientExtensions() = default;
  ClientExtensions(const ClientExtensions&) = delete;
  ClientExtensions& operator=(const ClientExtensions&) = delete;
  ~ClientExtensions() {
    for (ClientExtension* next = first(); next != nullptr;) delete std::exchange(next, next->next_);
  }

  template <typename T>
  T* Find() const {
    ClientExtension* each = first();
    while (each != nullptr && each->type_ != &kTypeTag<T>) each = each->next_;
    return static_cast<T*>(each);
  }
  template <typename T, typename... Arguments>
  T& FindOrAdd(Arguments&&... arguments) {
    const std::lock_guard lock(mutex_);
    if (T* found = Find<T>()) return *found;
    T* added = new T(std::forward<Arguments>(arguments)...);
    added->type_ = &kTypeTag<T>;
    added->next_ = first();
    first_.store(added, std::memory_order_release);
    return *added;
  }

  void End(Client& client) const {
    for (ClientExtension* each = first(); each != nullptr; each = each->next_) each->End(client);
  }

 private:
  // Only its address counts.
  template <typename T>
  static constexpr char kTypeTag = 0;

  ClientExtension* first() const { return first_.load(std::memory_order_acquire); }

  std::atomic<ClientExtension*> first_ = nullptr;
  std::mutex mutex_;
};

// Hears of each key that a client's read-only commands look at, from the work that has its shard.
class ReadObserver {
 public:
  virtual ~ReadObserver() = default;
  virtual void Read(Work& work, const Client& client, const Key& key) = 0;
};

}  // namespace holdfast
