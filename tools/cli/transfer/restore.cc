#include <fmt/chrono.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "node/clock.h"
#include "node/config/words.h"
#include "node/locks/fencing.h"
#include "replication/address.h"
#include "replication/stored_form.h"
#include "storage/text/number.h"
#include "storage/types/type.h"
#include "tools/cli/subcommand.h"
#include "tools/cli/transfer/backup_file.h"

namespace holdfast::cli {
namespace {

namespace fs = std::filesystem;

// How far this machine's clock may be behind those of the old group.
constexpr int64_t kClockMarginUs = 3600'000'000;
// Leaves room for as many tokens again.
constexpr int64_t kMaxTokenFloor = INT64_MAX / 2;

struct Wishes {
  SlotSet slots;
  int64_t min_token = 0;
};

// The old group may have gone on granting locks after the backup, at most one a microsecond in a
// slot. So its tokens are no further ahead of the clock than they were then.
int64_t TokenFloor(int64_t highest, int64_t backup_ms) {
  const int64_t backup_us = backup_ms * 1000;
  return std::max(UnixUs(), backup_us) + std::max<int64_t>(highest - backup_us, 0) + kClockMarginUs;
}

// Locks are left out: their owners would get the old tokens again.
Result<BackupHeading> CopyData(const File& backup, const Wishes& wishes, PieceWriter& writer) {
  ChunkBuilder chunks([&](std::string_view chunk) { return writer.AddChunk(chunk); });
  int64_t highest = 0;
  const auto copy = [&](const Effect& effect, std::string_view bytes) {
    if (effect.db == kFencingDb && effect.key == FencingCounterKey(effect.slot).name) {
      FieldReader value(effect.payload);
      ReadExpiry(value);
      highest = std::max(highest, value.Signed());
    }
    if (effect.db == kFencingDb || effect.db == kLockDb) return Ok();
    return effect.db == kSystemDb || wishes.slots.Has(effect.slot) ? chunks.Add(bytes) : Ok();
  };
  TRY(BackupHeading heading, ReadBackup(backup, copy));

  std::string floor;
  PutField(floor, std::max(TokenFloor(highest, heading.unix_ms), wishes.min_token));
  for (const uint16_t slot : wishes.slots) {
    std::string counter;
    PutSetString(counter, FencingCounterKey(slot), floor, kNever);
    TRY(chunks.Add(counter));
  }
  TRY(chunks.Flush());
  heading.slots &= wishes.slots;
  return heading;
}

// The snapshot stands for the first entry of a log, and the second founds the group.
Result<BackupHeading> FillDirectory(const File& backup, const Wishes& wishes, const fs::path& dir) {
  Disk disk;
  TRY(const std::unique_ptr<Store> store, Store::Open(disk, dir, RandomId()));
  TRY(store->OpenForWriting());
  TRY(const std::unique_ptr<PieceWriter> writer, store->WriteSnapshot());
  TRY(const BackupHeading heading, CopyData(backup, wishes, *writer));
  TRY(SnapshotInfo snapshot, writer->Finish());
  const consensus::Configuration alone{{{store->contents().identity.node_id, "", true}}};
  snapshot.index = snapshot.term = 1;
  snapshot.membership = EncodeConfiguration(alone);
  snapshot.unix_s = heading.unix_ms / 1000;
  TRY(store->Write({.vote = StoredVote{.term = 1}, .snapshot = snapshot, .clear_log = true}));
  TRY(store->Write(Founding(store->contents(), RandomId(), alone)));
  TRY(store->Sync());
  return heading;
}

// The data appears whole or not at all.
Result<BackupHeading> Restore(const File& backup, const Wishes& wishes, const fs::path& dir) {
  const fs::path data = dir / DataDirectory::kName;
  if (fs::exists(data) && !fs::is_empty(data)) {
    return Error(fmt::format("{} has data already; restore into another --dir", dir.string()));
  }
  const fs::path draft = dir / fmt::format("unfinished-restore-{}", getpid());
  Result<BackupHeading> heading = FillDirectory(backup, wishes, draft);
  std::error_code error;
  if (heading.ok()) fs::rename(draft / DataDirectory::kName, data, error);
  std::error_code ignored;
  fs::remove_all(draft, ignored);
  if (error) return Error(fmt::format("cannot create {}: {}", data.string(), error.message()));
  if (heading.ok()) TRY(SyncFolder(dir));
  return heading;
}

Result<Wishes> WishesFrom(const Arguments& arguments) {
  const std::optional<SlotSet> slots = SlotSet::Parse(arguments.options.at("slots"));
  if (!slots || slots->empty()) return Error("--slots takes ranges, as in 0-99,200-299");
  const int64_t min_token = ParseInteger(arguments.options.at("min-token")).value_or(-1);
  if (min_token < 0 || min_token > kMaxTokenFloor) {
    return Error(fmt::format("--min-token takes a number from 0 to {}", kMaxTokenFloor));
  }
  return Wishes{*slots, min_token};
}

std::string TimeOf(const BackupHeading& heading) {
  return fmt::format("{:%Y-%m-%d %H:%M:%S} UTC", fmt::gmtime(heading.unix_ms / 1000));
}

Status Run(const Arguments& arguments) {
  const std::string& dir = arguments.options.at("dir");
  if (dir.empty() != arguments.options.contains("check")) {
    return Error("give either --dir or --check");
  }
  TRY(const Wishes wishes, WishesFrom(arguments));
  TRY(const std::unique_ptr<File> backup, File::Open(arguments.words.front()));
  if (dir.empty()) {
    const auto ignore = [](const Effect&, std::string_view) { return Ok(); };
    TRY(const BackupHeading heading, ReadBackup(*backup, ignore));
    fmt::print("{} is a sound backup from {}.\n{}", backup->name(), TimeOf(heading),
               NoteOfSlots(heading.slots));
    return Ok();
  }
  TRY(const BackupHeading heading, Restore(*backup, wishes, dir));
  fmt::print(
      "Restored the backup from {}, as the only member of a new group.\n{}"
      "Start it with `holdfast-server --dir {}`, and grow it with `holdfast member add`.\n",
      TimeOf(heading), NoteOfSlots(heading.slots), QuoteWord(dir));
  return Ok();
}

}  // namespace

Subcommand RestoreSubcommand() {
  return {.name = "restore",
          .usage = "FILE",
          .summary = "Make a backup into the data directory of a new group's first node.",
          .min_words = 1,
          .max_words = 1,
          .options = {{"dir", "", "the new node's --dir"},
                      {"check", nullptr, "only check the file"},
                      {"slots", "0-16383", "restore only these, for one group of a new cluster"},
                      {"min-token", "0", "every later fencing token will be above this"}},
          .run = Run};
}

}  // namespace holdfast::cli
