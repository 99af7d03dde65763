#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <mutex>

#include "node/engine/engine_observer.h"

namespace holdfast {

class Engine;

// Loading makes every key look as if it had just been written. This gives the keys back the usage
// that the node's files have, once the log has been replayed and before anything can be evicted.
// Any thread.
class UsageRestorer final : private EngineObserver {
 public:
  UsageRestorer(Engine& engine, std::filesystem::path folder);

  // Numbers the times that the data was loaded, from 1.
  uint64_t load() const { return load_; }
  bool done() const { return restored_load_ == load_; }
  // Once it is done: whether the files had hints for most of the keys.
  bool found_hints() const { return found_hints_; }
  // Unless it is done. It blocks, so it is not for a worker's thread.
  void Restore();
  // Ends that call early, and all later ones.
  void AskToStop() { stopping_ = true; }

 private:
  void PrepareToLead() override;
  void Unloaded() override { ++load_; }

  Engine& engine_;
  const std::filesystem::path folder_;
  std::mutex restoring_;
  std::atomic<uint64_t> load_ = 1;
  std::atomic<uint64_t> restored_load_ = 0;
  std::atomic<bool> found_hints_ = false;
  std::atomic<bool> stopping_ = false;
};

}  // namespace holdfast
