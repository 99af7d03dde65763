#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "storage/keyspace/slot_set.h"

namespace holdfast {

class Engine;
class Work;

// Cuts the stream of a slot move into slices that the target's shards apply in parallel. One thread
// at a time.
class ImportStream {
 public:
  // Whole effects for each shard, by its number. None gets more than a moment's work.
  using Slice = std::vector<std::string>;

  explicit ImportStream(const SlotSet& slots) : slots_(slots) {}

  // `bytes` may end within an effect.
  void Append(std::string_view bytes);
  // Empty once no whole effect is left. An error if one is malformed, or of another slot.
  Result<Slice> Next(const Engine& engine);
  bool drained() const { return at_ == bytes_.size(); }
  const SlotSet& slots() const { return slots_; }

 private:
  SlotSet slots_;
  std::string bytes_;
  size_t at_ = 0;
};

// Applies one shard's part of a slice, and logs it as it is. Clients hear of no event.
Status ApplyImported(Work& work, std::string_view effects);

}  // namespace holdfast
