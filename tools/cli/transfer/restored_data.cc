#include "tools/cli/transfer/restored_data.h"

#include <algorithm>

#include "base/clock.h"
#include "storage/effects/fencing_counter.h"
#include "storage/effects/type.h"

namespace holdfast::cli {
namespace {

// How far this machine's clock may be behind those of the old group.
constexpr int64_t kClockMarginUs = 3600'000'000;
// Far above what any group reaches from the highest floor, and low enough to add times to.
constexpr int64_t kMaxCounter = kMaxTokenFloor + kMaxTokenFloor / 2;

// The old group may have gone on granting locks after the backup, at most one a microsecond in a
// slot. So its tokens are no further ahead of the clock than they were then.
int64_t TokenFloor(int64_t highest, int64_t backup_ms) {
  const int64_t backup_us = backup_ms * 1000;
  return std::max(UnixUs(), backup_us) + std::max<int64_t>(highest - backup_us, 0) + kClockMarginUs;
}

}  // namespace

// Locks are left out: their owners would get the old tokens again.
Result<BackupHeading> ReadRestoredData(const File& backup, const RestoreOptions& options,
                                       const ChunkVisitor& emit) {
  ChunkBuilder chunks(emit);
  int64_t highest = 0;
  const auto copy = [&](const Effect& effect, std::string_view bytes) {
    if (effect.db == kFencingDb && effect.key == FencingCounterKey(effect.slot).name) {
      FieldReader value(effect.payload);
      ReadExpiry(value);
      highest = std::max(highest, value.Signed());
      if (highest > kMaxCounter)
        return Error("the backup has a fencing counter that is out of range");
    }
    if (effect.db == kFencingDb || effect.db == kLockDb) return Ok();
    // The old group's users and settings would overrule the new one's files.
    if (effect.db == kSystemDb && effect.key.starts_with(kSharedKeyPrefix)) return Ok();
    return effect.db == kSystemDb || options.slots.Has(effect.slot) ? chunks.Add(bytes) : Ok();
  };
  TRY(BackupHeading heading, ReadBackup(backup, copy));

  std::string floor;
  PutField(floor, std::max(TokenFloor(highest, heading.unix_ms), options.min_token));
  for (const uint16_t slot : options.slots) {
    std::string counter;
    PutSetString(counter, FencingCounterKey(slot), floor, kNever);
    TRY(chunks.Add(counter));
  }
  TRY(chunks.Flush());
  heading.slots &= options.slots;
  return heading;
}

}  // namespace holdfast::cli
