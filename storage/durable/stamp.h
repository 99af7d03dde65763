// Stamps tell a torn tail from damage. Each write carries one, which names the newest write that
// was synced before it. A crash cannot take a synced write, so if replay ends before one that any
// stamp names, the disk has lost data. Any thread may call these.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "storage/durable/disk.h"
#include "storage/result.h"

namespace holdfast {

std::string MakeStamp(std::string_view salt, uint64_t synced_serial);

// The highest serial that a stamp in the write-ahead files of `path` names. It searches their raw
// bytes, and so sees past the damage at which RocksDB's reader gives up.
Result<uint64_t> NewestStamp(Disk& disk, const std::string& path, std::string_view salt);

}  // namespace holdfast
