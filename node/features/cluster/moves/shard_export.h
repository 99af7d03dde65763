#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "node/engine/shard.h"
#include "node/engine/shard_extension.h"
#include "storage/keyspace/slot_export.h"

namespace holdfast {

// One shard's part of an outgoing move, which it keeps up with the shard's writes. For the work
// that has the shard.
class ShardExport final : public ShardExtension {
 public:
  using ShardExtension::ShardExtension;

  void Begin(const SlotSet& slots, size_t max_backlog) {
    stream_.emplace(shard().keyspace(), slots, max_backlog);
    HearTurnEnds(true);
  }
  void End() {
    HearTurnEnds(false);
    stream_.reset();
  }
  // Between the two.
  SlotExport& stream() { return *stream_; }

 private:
  void TurnEnds(Work& /*work*/, std::string_view effects) override {
    if (stream_ && !effects.empty()) stream_->Follow(effects);
  }

  std::optional<SlotExport> stream_;
};

}  // namespace holdfast
