// A Store's contents as its files hold them, and as a change leaves them. Any thread may call
// these.
#pragma once

#include <optional>
#include <string>

#include "storage/durable/log/reading.h"
#include "storage/durable/rows.h"
#include "storage/durable/store.h"

namespace holdfast {

stored::State StateOf(const Store::Contents& contents, const std::string& salt);
// For a log that is synced up to `end`.
stored::Reach ReachOf(const Store::Contents& contents, const std::string& salt, LogOffset end);

Store::Contents ContentsOf(const RecoveredLog& log);
// Nothing if the log is whole.
std::optional<Store::Damage> DamageOf(const RecoveredLog& log,
                                      const std::optional<stored::Reach>& reach);

// Stops the process if the change would leave a gap in the log, or replace what has committed.
Store::Contents AfterChange(Store::Contents contents, const Store::Change& change);

}  // namespace holdfast
