#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/result.h"
#include "storage/disk.h"

namespace holdfast {

class Tables;

// Keeps the database of a store's snapshots open, for reading or for writing, and lends it to the
// snapshots' readers and writers. One thread at a time.
class SnapshotTables {
 public:
  SnapshotTables(Disk& disk, std::string folder);

  // Closes it first, and so fails while it is lent. If it cannot be written, it is left open for
  // reading where that is possible.
  Status Open(bool for_writing);
  bool writable() const;
  bool lent() const { return tables_.use_count() > 1; }
  // Opens it for reading if it is closed.
  Result<std::shared_ptr<Tables>> Lend();
  // It is writable.
  Status DropAllBut(uint64_t generation);

 private:
  Disk& disk_;
  const std::string folder_;
  std::shared_ptr<Tables> tables_;
};

}  // namespace holdfast
