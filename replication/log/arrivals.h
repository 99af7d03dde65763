#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "replication/log/driver.h"
#include "replication/state_machine.h"

namespace holdfast {

// Tells a replica's state machine of each entry before the node acknowledges it, and again once it
// is applied, so that reads of its keys can wait in between. Any thread may call it.
class Arrivals {
 public:
  explicit Arrivals(StateMachine& machine) : machine_(machine) {}

  // The driver's `received` and `changed` hooks.
  void Received(std::span<const StoredEntry> entries);
  void Observe(const LogView& view);
  // The machine has been given the entries of this history up to `index`.
  void Applied(uint64_t history, consensus::Index index);

 private:
  // The machine knows an arrival by a number, since an index may come again with other effects.
  struct Pending {
    uint64_t number;
    consensus::Index index;
  };

  // These need mutex_.
  void Take(const StoredEntry& entry);
  void Announce(consensus::Index index, std::optional<std::string_view> effects);
  void LimitTo(consensus::Index last);
  void Settle();

  StateMachine& machine_;
  std::mutex mutex_;  // After the driver's lock.
  uint64_t history_ = 0;
  consensus::Index seen_ = 0;
  consensus::Index applied_ = 0;
  uint64_t last_number_ = 0;
  std::deque<Pending> pending_;  // In the order of both fields.
  // Of the cut that is arriving. Nothing if its start was missed, or it is too long to gather.
  std::optional<std::string> fragments_;
};

}  // namespace holdfast
