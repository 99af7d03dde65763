#include "storage/durable/snapshot_tables.h"

#include <utility>

#include "storage/durable/tables.h"

namespace holdfast {

SnapshotTables::SnapshotTables(Disk& disk, std::string folder)
    : disk_(disk), folder_(std::move(folder)) {}

Status SnapshotTables::Open(bool for_writing) {
  if (lent()) return Error("a snapshot is still in use");
  tables_.reset();
  auto opened =
      Tables::Open(disk_, folder_, for_writing ? Tables::Access::kWrite : Tables::Access::kRead);
  Status outcome = opened.status();
  if (!opened.ok() && for_writing) opened = Tables::Open(disk_, folder_, Tables::Access::kRead);
  if (opened.ok()) tables_ = *std::move(opened);
  return outcome;
}

bool SnapshotTables::writable() const { return tables_ && tables_->writable(); }

Result<std::shared_ptr<Tables>> SnapshotTables::Lend() {
  if (!tables_) TRY(Open(false));
  return tables_;
}

Status SnapshotTables::DropAllBut(uint64_t generation) {
  TRY(tables_->DropGenerations(0, generation));
  return tables_->DropGenerations(generation + 1, UINT64_MAX);
}

}  // namespace holdfast
