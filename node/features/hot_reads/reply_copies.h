#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/relaxed.h"
#include "node/command/batch/batch.h"
#include "node/command/batch/batch_shortcut.h"
#include "node/engine/per_shard.h"
#include "node/features/hot_reads/copied_keys.h"

namespace holdfast {

class Call;

// One thread's copies of the replies to the reads that it runs most. Only that thread may call it,
// but for `answered`.
class alignas(64) ReplyCopies final : private BatchShortcut {
 public:
  static constexpr size_t kMaxReplyBytes = 4096;

  ReplyCopies(Dispatcher& dispatcher, PerShard<CopiedKeys>& shards)
      : dispatcher_(dispatcher), shards_(shards) {}

  // The call has just given `reply`, and stands for `weight` like it.
  void Saw(Call& call, std::string_view reply, uint64_t weight);

  Relaxed<uint64_t> answered;

 private:
  static constexpr size_t kPlaces = 64;

  struct Candidate {
    uint64_t request = 0;
    int64_t since_ms = 0;
    uint64_t reads = 0;
  };
  struct Copy {
    const Command* command = nullptr;
    std::vector<std::string> words;  // After the command's name.
    int db = 0;
    bool resp3 = false;
    std::string reply;
    std::shared_ptr<const std::atomic<bool>> unchanged;
    int64_t expiry = 0;  // Of the key, or of a part of it.
    Hold hold;
    bool leading = false;
    uint64_t term = 0;
  };

  void Keep(Call& call, std::string_view reply, Copy& copy);
  bool Answer(Batch& batch) override;
  const Copy* Find(const Work& work, const Batch& batch, const Batch::Step& step) const;

  Dispatcher& dispatcher_;
  PerShard<CopiedKeys>& shards_;
  int64_t newest_ms_ = 0;
  std::array<Candidate, kPlaces> candidates_;
  std::array<Copy, kPlaces> copies_;
};

}  // namespace holdfast
