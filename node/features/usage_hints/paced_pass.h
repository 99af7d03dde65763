#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "base/clock.h"
#include "node/features/usage_hints/allowance.h"
#include "node/features/usage_hints/key_pass.h"

namespace holdfast {

// Passes, one after another, that keep to a rate. It blocks, so it is not for a worker's thread.
// One thread at a time.
class PacedPass {
 public:
  // Up to two seconds' worth may be spent at once.
  struct Rates {
    int64_t entries_per_shard;
    int64_t bytes;
  };
  enum class Pace : uint8_t { kLimited, kUnlimited };

  PacedPass(Engine& engine, KeyPass::Choice choice, Rates per_second)
      : engine_(engine),
        choice_(choice),
        entries_(per_second.entries_per_shard, 2 * per_second.entries_per_shard),
        bytes_(per_second.bytes, 2 * per_second.bytes) {}

  bool running() const { return pass_.has_value(); }
  void Begin() { pass_.emplace(engine_); }
  void Abandon() { pass_.reset(); }

  // Goes on for up to `ms`. Returns whether the pass has ended in this call.
  bool Advance(Pace pace, int64_t ms, const std::function<void(std::string batch)>& take) {
    const int64_t deadline = MonotonicMs() + ms;
    while (pass_ && MonotonicMs() < deadline &&
           (pace == Pace::kUnlimited || (entries_.AnyLeft() && bytes_.AnyLeft()))) {
      KeyPass::Collected collected = pass_->Collect(choice_);
      entries_.Spend(collected.entries);
      bytes_.Spend(collected.bytes);
      for (std::string& batch : collected.batches) take(std::move(batch));
      if (!pass_->done()) continue;
      pass_.reset();
      return true;
    }
    return false;
  }

 private:
  Engine& engine_;
  const KeyPass::Choice choice_;
  Allowance entries_;
  Allowance bytes_;
  std::optional<KeyPass> pass_;
};

}  // namespace holdfast
