#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "storage/keyspace/keyspace.h"
#include "tests/node/engine/simulation/key_model.h"

namespace holdfast::simulation {

// Reads log entries and snapshots without an engine, into one keyspace. One thread at a time.
class ReplayedKeys final : private KeyObserver {
 public:
  ReplayedKeys() : keyspace_(1, 0, *this, fence_counter_) {}

  Status Replay(std::string_view effects);
  void Clear() { keyspace_.Clear(); }
  // The effects that create the key. Empty if it does not exist.
  std::string EffectsOf(const Key& key) const;
  Contents Read(const KeyNames& names) const;

 private:
  void Changed(const Key& /*key*/) override {}
  void Happened(KeyEvent /*event*/, const Key& /*key*/) override {}
  void Replacing(int /*db*/, std::optional<int> /*swapped_with*/) override {}

  std::atomic<uint64_t> fence_counter_ = 0;
  Keyspace keyspace_;
};

}  // namespace holdfast::simulation
