// Reading the log's files, which changes none of them. Any thread may call these.
#pragma once

#include <cstdint>
#include <vector>

#include "proto/stored.pb.h"
#include "storage/durable/log/folder.h"
#include "storage/durable/log/index.h"
#include "storage/durable/log/writer.h"

namespace holdfast {

struct RecoveredLog {
  stored::State state;
  uint64_t last_index = 0;
  uint64_t commit_index = 0;
  LogIndex index;
  LogEnd end;
};

// Leaves out a torn tail. An error means that something which had been synced is lost.
Result<RecoveredLog> RecoverLog(const LogFolder& folder);

// The entries of the stretch from `first` on, without a gap.
Result<std::vector<stored::Entry>> ReadStretch(const LogFolder& folder, std::string_view salt,
                                               const LogIndex::Stretch& stretch, uint64_t first);

}  // namespace holdfast
