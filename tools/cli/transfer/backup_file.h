// A backup is the line "HOLDFAST BACKUP 1", and then frames: a size (4 bytes, little-endian), that
// many bytes, and their XXH3 hash (8), seeded with the hash of the frame before. The first frame
// is the heading, the last is empty, and the others are a snapshot's pieces. One thread at a time.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tools/cli/transfer/file.h"
#include "tools/cli/transfer/live_snapshot.h"

namespace holdfast::cli {

struct BackupHeading {
  int64_t unix_ms = 0;
  SlotSet slots;
};

// Gathers effects into chunks of about the size that a node makes.
class ChunkBuilder {
 public:
  explicit ChunkBuilder(std::function<Status(std::string_view)> emit) : emit_(std::move(emit)) {}

  Status Add(std::string_view effect);
  Status Flush();

 private:
  const std::function<Status(std::string_view)> emit_;
  std::string chunk_;
};

Status WriteBackup(LiveSnapshot& snapshot, File& file);
// Checks all of the file, showing its progress. `visit` gets no byte that has failed its check.
Result<BackupHeading> ReadBackup(const File& file, const EffectVisitor& visit);

}  // namespace holdfast::cli
