#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace holdfast {

struct Settings;

// The settings that are in effect on this node. Any thread may call it, but the hooks are added
// before a second thread starts.
class LiveSettings {
 public:
  using NamesAndValues = std::span<const std::string_view>;  // The two in turn.
  // An error refuses the change.
  using Preparer =
      std::function<Status(const Settings& former, const Settings& changed, NamesAndValues asked)>;
  using Listener = std::function<void(const Settings& former, const Settings& changed)>;

  explicit LiveSettings(const Settings& settings);

  // A check changes nothing. A preparer may, so it should fail only if a check would have.
  void CheckChange(Preparer check) { checks_.push_back(std::move(check)); }
  void BeforeChange(Preparer preparer) { preparers_.push_back(std::move(preparer)); }
  void AfterChange(Listener listener) { listeners_.push_back(std::move(listener)); }

  std::shared_ptr<const Settings> Get() const;
  // Grows with each change, so that a thread can keep a copy.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }

  // Whether Change would succeed.
  Status Check(NamesAndValues asked);
  // On this node alone.
  Status Change(NamesAndValues asked);
  // Writes these to the node's file, one call at a time.
  Status Rewrite(const Settings& stored);

 private:
  // With `change_mutex_`.
  Result<Settings> Checked(const Settings& former, NamesAndValues asked) const;

  std::vector<Preparer> checks_;
  std::vector<Preparer> preparers_;
  std::vector<Listener> listeners_;
  std::mutex change_mutex_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Settings> settings_;
  alignas(64) std::atomic<uint64_t> version_ = 1;
};

}  // namespace holdfast
