#include "node/features/hot_reads/copied_keys.h"

#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

namespace holdfast {

std::shared_ptr<const std::atomic<bool>> CopiedKeys::Unchanged(const Key& key) {
  HearKeys(true);
  std::shared_ptr<std::atomic<bool>>& flag = flags_[key.hash];
  if (flag == nullptr) flag = std::make_shared<std::atomic<bool>>(true);
  return flag;
}

void CopiedKeys::Changed(Work& /*work*/, const Key& key) {
  if (const auto found = flags_.extract(key.hash)) *found.mapped() = false;
}

bool CopiedKeys::Step(Work& work) {
  if (const int64_t now_ms = work.worker().coarse_ms(); now_ms >= end_ms_) {
    end_ms_ = now_ms + kLifeMs;
    EndAll();
  }
  return false;
}

void CopiedKeys::EndAll() {
  for (const auto& [hash, flag] : flags_) *flag = false;
  flags_.clear();
  HearKeys(false);
}

}  // namespace holdfast
