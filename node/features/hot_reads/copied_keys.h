#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <unordered_map>

#include "node/engine/shard_extension.h"

namespace holdfast {

// The keys of one shard whose replies some thread has copied. Only work with the shard may call it.
class CopiedKeys final : private ShardExtension {
 public:
  // No copy lasts much longer, so that real reads keep the key's usage up to date.
  static constexpr int64_t kLifeMs = 100;

  explicit CopiedKeys(Shard& shard) : ShardExtension(shard) {}

  // A flag for any thread to read. It is cleared before the end of the turn that changes the key.
  std::shared_ptr<const std::atomic<bool>> Unchanged(const Key& key);

 private:
  void Changed(Work& work, const Key& key) override;
  void Replacing(Work& /*work*/, int /*db*/, std::optional<int> /*swapped_with*/) override {
    EndAll();
  }
  bool Step(Work& work) override;
  void EndAll();

  std::unordered_map<uint64_t, std::shared_ptr<std::atomic<bool>>> flags_;  // By a key's hash.
  int64_t end_ms_ = 0;
};

}  // namespace holdfast
