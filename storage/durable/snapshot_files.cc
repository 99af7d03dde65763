#include "storage/durable/snapshot_files.h"

#include <fmt/core.h>
#include <rocksdb/sst_file_writer.h>

#include "storage/durable/pieces.h"
#include "storage/durable/tables.h"

namespace holdfast {
namespace {

constexpr uint64_t kMaxTableBytes = 256 << 20;

}  // namespace

PieceWriter::PieceWriter(std::shared_ptr<Tables> database, std::string folder, uint64_t generation)
    : database_(std::move(database)), folder_(std::move(folder)), info_{.generation = generation} {}

PieceWriter::~PieceWriter() {
  table_.reset();
  // Those that were ingested are gone already.
  for (const std::string& file : files_) database_->db().GetEnv()->DeleteFile(file);
}

Status PieceWriter::AddChunk(std::string_view chunk) {
  do {
    const size_t before = chunk.size();
    const std::string piece = CutPiece(chunk);
    TRY(Put(piece, before - chunk.size()));
  } while (!chunk.empty());
  return Ok();
}

Status PieceWriter::AddPiece(std::string_view piece) {
  TRY(const uint64_t raw_size, RawSizeOfPiece(piece));
  return Put(piece, raw_size);
}

Status PieceWriter::Put(std::string_view piece, uint64_t raw_size) {
  if (!table_) {
    const rocksdb::Options options = database_->db().GetOptions();
    table_ = std::make_unique<rocksdb::SstFileWriter>(rocksdb::EnvOptions(options), options,
                                                      nullptr, false);
    files_.push_back(fmt::format("{}/{}-{}.sst", folder_, info_.generation, files_.size()));
    TRY(FromRocks(table_->Open(files_.back())));
  }
  TRY(FromRocks(table_->Put(PieceKey(info_.generation, info_.pieces++), piece)));
  info_.stored_bytes += piece.size();
  info_.raw_bytes += raw_size;
  return table_->FileSize() < kMaxTableBytes ? Ok() : CloseTable();
}

Status PieceWriter::CloseTable() {
  const auto table = std::move(table_);
  return table ? FromRocks(table->Finish()) : Ok();
}

Result<SnapshotInfo> PieceWriter::Finish() {
  TRY(CloseTable());
  if (!files_.empty()) TRY(database_->Ingest(files_));
  return info_;
}

PieceReader::PieceReader(std::shared_ptr<Tables> database, SnapshotInfo info)
    : database_(std::move(database)),
      info_(std::move(info)),
      rows_(database_->Seek(PieceKey(info_.generation, 0))) {}

PieceReader::~PieceReader() = default;

Result<std::optional<std::string>> PieceReader::NextPiece() {
  if (next_piece_ == info_.pieces) return std::nullopt;
  if (next_piece_ > 0) rows_->Next();
  TRY(FromRocks(rows_->status()));
  if (!rows_->Valid() || rows_->key() != PieceKey(info_.generation, next_piece_)) {
    return Error(fmt::format("piece {} of the snapshot is missing", next_piece_));
  }
  ++next_piece_;
  bytes_read_ += rows_->value().size();
  return rows_->value().ToString();
}

Result<std::optional<std::string>> PieceReader::NextChunk() {
  if (next_piece_ == info_.pieces) return std::nullopt;
  std::string chunk;
  while (true) {
    TRY(const std::optional<std::string> bytes, NextPiece());
    if (!bytes) return Error("the snapshot ends inside a chunk");
    TRY(const bool whole, ExpandPiece(*bytes, chunk));
    if (whole) return chunk;
  }
}

}  // namespace holdfast
