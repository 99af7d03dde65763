#include "storage/durable/tables.h"

#include <rocksdb/convenience.h>
#include <rocksdb/file_system.h>
#include <rocksdb/table.h>

#include <filesystem>

#include "base/byte_order.h"
#include "base/descriptor_budget.h"
#include "storage/coded_file_system.h"

namespace holdfast {
namespace {

// Every error also comes back from the call that met it, and a LOG file would be a change to a
// directory that a failed start must leave alone.
class NoLogger : public rocksdb::Logger {
 public:
  NoLogger() : Logger(rocksdb::InfoLogLevel::HEADER_LEVEL) {}
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

// RocksDB renames a file to CURRENT before it has synced the name of the manifest that this points
// to. A power loss could keep the one and lose the other.
class OrderedRenames : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;
  const char* Name() const override { return "OrderedRenames"; }

  rocksdb::IOStatus RenameFile(const std::string& from, const std::string& to,
                               const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override {
    std::unique_ptr<rocksdb::FSDirectory> folder;
    rocksdb::IOStatus status =
        NewDirectory(std::filesystem::path(to).parent_path(), options, &folder, debug);
    if (status.ok()) status = folder->Fsync(options, debug);
    return status.ok() ? target()->RenameFile(from, to, options, debug) : status;
  }
};

// Tables never overlap, so each goes straight to the last level and nothing is ever compacted.
rocksdb::Options OptionsFor(rocksdb::Env& env, Tables::Access access) {
  rocksdb::BlockBasedTableOptions table;
  table.no_block_cache = true;
  table.block_size = 64 << 10;
  table.format_version = 5;
  table.checksum = rocksdb::kXXH3;

  rocksdb::Options options;
  options.env = &env;
  options.info_log = std::make_shared<NoLogger>();
  options.create_if_missing = access == Tables::Access::kCreate;
  options.max_bgerror_resume_count = 0;
  // The rest are for the log, and for the tables that are being written.
  options.max_open_files = static_cast<int>(DescriptorBudget::Current().for_store * 3 / 4);
  options.max_file_opening_threads = 1;
  options.max_manifest_file_size = 4 << 20;
  options.manifest_preallocation_size = 64 << 10;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  // Tables trickle to the disk, so that a sync of the log never queues behind a whole one.
  options.bytes_per_sync = 1 << 20;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kNoCompression;
  options.num_levels = 2;
  options.disable_auto_compactions = true;
  return options;
}

}  // namespace

std::string PieceKey(uint64_t generation, uint64_t piece) {
  std::string key;
  AppendBigEndian(key, generation, 8);
  AppendBigEndian(key, piece, 8);
  return key;
}

Result<std::shared_ptr<Tables>> Tables::Open(Disk& disk, const std::string& path, Access access) {
  auto opened = std::make_shared<Tables>();
  opened->env_ =
      rocksdb::NewCompositeEnv(std::make_shared<OrderedRenames>(disk.env()->GetFileSystem()));
  const rocksdb::Options options = OptionsFor(*opened->env_, access);
  rocksdb::DB* db = nullptr;
  TakeFileErrorCode();
  const rocksdb::Status status = access == Access::kRead
                                     ? rocksdb::DB::OpenForReadOnly(options, path, &db)
                                     : rocksdb::DB::Open(options, path, &db);
  // If it cannot open a file for its trial of the options, it blames those.
  if (status.IsInvalidArgument()) return Error(TakeFileErrorCode(), status.ToString());
  TRY(FromRocks(status));
  opened->db_.reset(db);
  opened->writable_ = access != Access::kRead;
  return opened;
}

std::unique_ptr<rocksdb::Iterator> Tables::Seek(const std::string& key) {
  std::unique_ptr<rocksdb::Iterator> rows(db_->NewIterator({}));
  rows->Seek(key);
  return rows;
}

Status Tables::Ingest(const std::vector<std::string>& files) {
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  options.write_global_seqno = false;
  options.snapshot_consistency = false;
  return NoteOutcome(db_->IngestExternalFile(files, options));
}

Status Tables::DropGenerations(uint64_t first, uint64_t end) {
  const std::string first_key = PieceKey(first, 0);
  const std::string end_key = PieceKey(end, 0);
  const rocksdb::Slice from(first_key);
  const rocksdb::Slice to(end_key);
  return NoteOutcome(
      rocksdb::DeleteFilesInRange(db_.get(), db_->DefaultColumnFamily(), &from, &to, false));
}

Status Tables::NoteOutcome(const rocksdb::Status& status) {
  if (!status.ok()) writable_ = false;
  return FromRocks(status);
}

}  // namespace holdfast
