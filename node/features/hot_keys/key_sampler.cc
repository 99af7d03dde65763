#include "node/features/hot_keys/key_sampler.h"

#include <algorithm>

#include "base/clock.h"
#include "node/config/live_settings.h"
#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "node/features/hot_keys/requested_keys.h"

namespace holdfast {
namespace {

int64_t WindowMs(const Settings& settings) { return settings.hotkeys_window_seconds * 1000; }

}  // namespace

KeySampler::KeySampler(Engine& engine) : engine_(engine), shards_(engine.shard_count()) {}

std::vector<HotKey> KeySampler::Hottest(const User* viewer) {
  // Any key may be drawn once or twice by chance.
  constexpr int64_t kEnoughSamples = 4;
  const auto settings = engine_.settings().Get();
  const int64_t ratio = settings->hotkeys_sample_ratio;
  const auto least = static_cast<double>(ratio > 1 ? kEnoughSamples * ratio : 0);
  std::vector<HotKey> keys;
  for (KeyRates& rates : shards_) rates.AppendTo(keys, least, MonotonicMs(), WindowMs(*settings));
  HideKeysFrom(viewer, keys);
  std::ranges::sort(keys, std::greater(), &HotKey::per_second);
  return keys;
}

int64_t KeySampler::Sample(Call& call) {
  // While sampling is off it still looks now and then, in case this call's settings are out of
  // date.
  constexpr int64_t kGapWhileOff = 1'000'000;
  const int64_t ratio = call.settings().hotkeys_sample_ratio;
  if (ratio == 0) return kGapWhileOff;
  ShardWorker& worker = call.work().worker();
  if (const Command& command = call.command(); command.HasKeys() && !RunsOthers(command)) {
    ForEachRequestedKey(call, [&](const Key& key) {
      const int shard = shards_.size() == 1 ? 0 : engine_.ShardOfSlot(key.slot());
      shards_[shard].Add(key, static_cast<double>(ratio), command.Has(kWrite), worker.coarse_ms(),
                         WindowMs(call.settings()));
    });
  }
  // Gaps of random length, so that no rhythm in the requests hides a key.
  return 1 + static_cast<int64_t>(worker.random().Below(2 * ratio - 1));
}

}  // namespace holdfast
