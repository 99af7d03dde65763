#include "storage/durable/tables.h"

#include <endian.h>
#include <fmt/core.h>
#include <rocksdb/convenience.h>
#include <rocksdb/table.h>

#include <chrono>
#include <thread>

namespace holdfast {
namespace {

constexpr size_t kWriteBufferBytes = 8 << 20;

// Every error also comes back from the call that met it, and a LOG file would be a change to a
// directory that a failed start must leave alone.
class NoLogger : public rocksdb::Logger {
 public:
  NoLogger() : Logger(rocksdb::InfoLogLevel::HEADER_LEVEL) {}
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

rocksdb::DBOptions DatabaseOptions(Disk& disk, Tables::Access access) {
  rocksdb::DBOptions options;
  options.env = disk.env();
  options.info_log = std::make_shared<NoLogger>();
  options.create_if_missing = access == Tables::Access::kCreate;
  options.create_missing_column_families = options.create_if_missing;
  // No mode tells a torn tail from damage, so this one replays what is sound and the stamps decide.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
  options.max_total_wal_size = 2 * kWriteBufferBytes;
  options.max_bgerror_resume_count = 0;
  options.max_open_files = 256;
  options.max_file_opening_threads = 1;
  options.max_manifest_file_size = 4 << 20;
  options.manifest_preallocation_size = 64 << 10;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.allow_concurrent_memtable_write = false;
  options.enable_write_thread_adaptive_yield = false;
  // Tables trickle to the disk, so that a sync of the log never queues behind a whole one.
  options.bytes_per_sync = 1 << 20;
  return options;
}

// Keys only grow, so tables never overlap: each moves to the second and last level as it is.
rocksdb::ColumnFamilyOptions FamilyOptions() {
  rocksdb::BlockBasedTableOptions table;
  table.no_block_cache = true;
  table.block_size = 64 << 10;
  table.format_version = 5;
  rocksdb::ColumnFamilyOptions options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kNoCompression;
  options.write_buffer_size = kWriteBufferBytes;
  options.arena_block_size = 256 << 10;
  options.max_write_buffer_number = 5;
  options.num_levels = 2;
  options.level0_file_num_compaction_trigger = 1;
  options.level0_slowdown_writes_trigger = 1000;
  options.level0_stop_writes_trigger = 2000;
  options.soft_pending_compaction_bytes_limit = 0;
  options.hard_pending_compaction_bytes_limit = 0;
  options.target_file_size_base = kWriteBufferBytes;
  options.ttl = 0;
  return options;
}

}  // namespace

Status FromRocks(const rocksdb::Status& status) {
  return status.ok() ? Ok() : Error(status.ToString());
}

Status Damaged(std::string_view path, std::string_view how) {
  return Error(fmt::format("the data in {} is damaged: {}", path, how));
}

std::string LogKey(uint64_t index) {
  const uint64_t big_endian = htobe64(index);
  return {reinterpret_cast<const char*>(&big_endian), sizeof big_endian};
}

std::string PieceKey(uint64_t generation, uint64_t piece) {
  return LogKey(generation) + LogKey(piece);
}

Result<std::shared_ptr<Tables>> Tables::Open(Disk& disk, const std::string& path, Access access) {
  const rocksdb::DBOptions options = DatabaseOptions(disk, access);
  const std::vector<rocksdb::ColumnFamilyDescriptor> families = {
      {rocksdb::kDefaultColumnFamilyName, FamilyOptions()},
      {"log", FamilyOptions()},
      {"snapshots", FamilyOptions()}};
  auto opened = std::make_shared<Tables>();
  rocksdb::DB* db = nullptr;
  TRY(FromRocks(access == Access::kRead
                    ? rocksdb::DB::OpenForReadOnly(options, path, families, &opened->families_, &db)
                    : rocksdb::DB::Open(options, path, families, &opened->families_, &db)));
  opened->db_.reset(db);
  return opened;
}

Tables::~Tables() {
  if (!db_) return;
  for (rocksdb::ColumnFamilyHandle* family : families_) db_->DestroyColumnFamilyHandle(family);
}

std::unique_ptr<rocksdb::Iterator> Tables::Seek(rocksdb::ColumnFamilyHandle* family,
                                                const std::string& key) {
  std::unique_ptr<rocksdb::Iterator> rows(db_->NewIterator({}, family));
  rows->Seek(key);
  return rows;
}

Status Tables::DropFiles(rocksdb::ColumnFamilyHandle* family, const std::string& begin,
                         const std::string& end) {
  const rocksdb::Slice from(begin);
  const rocksdb::Slice to(end);
  return FromRocks(rocksdb::DeleteFilesInRange(db_.get(), family, &from, &to, false));
}

Status Tables::Flush() {
  rocksdb::FlushOptions options;
  options.allow_write_stall = true;
  return FromRocks(db_->Flush(options, {log(), meta()}));
}

// DropFiles passes over level 0, and RocksDB has no call that waits for the move out of it.
bool Tables::AwaitLogTables() {
  std::string files;
  for (int tries = 0; tries < 100; ++tries) {
    if (db_->GetProperty(log(), "rocksdb.num-files-at-level0", &files) && files == "0") return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return false;
}

}  // namespace holdfast
