#include "storage/durable/snapshot_files.h"

#include <fmt/core.h>
#include <lz4.h>
#include <rocksdb/sst_file_writer.h>

#include "proto/stored.pb.h"
#include "storage/durable/tables.h"

namespace holdfast {
namespace {

constexpr size_t kMaxPieceBytes = 1 << 20;
constexpr uint64_t kMaxTableBytes = 256 << 20;

stored::Piece Compress(std::string_view raw) {
  stored::Piece piece;
  const int raw_size = static_cast<int>(raw.size());
  piece.set_raw_size(raw_size);
  std::string& data = *piece.mutable_data();
  data.resize(raw.size());
  const int size = LZ4_compress_default(raw.data(), data.data(), raw_size, raw_size);
  if (size > 0) {
    piece.set_codec(stored::Piece::LZ4);
    data.resize(size);
  } else {
    data = raw;
  }
  return piece;
}

Result<stored::Piece> Parse(std::string_view bytes) {
  stored::Piece piece;
  if (!piece.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      piece.raw_size() > kMaxPieceBytes || !stored::Piece::Codec_IsValid(piece.codec())) {
    return Error("a piece of the snapshot is malformed");
  }
  return piece;
}

Status Expand(const stored::Piece& piece, std::string& chunk) {
  if (piece.codec() == stored::Piece::NONE) {
    chunk += piece.data();
    return Ok();
  }
  const size_t start = chunk.size();
  const int raw_size = static_cast<int>(piece.raw_size());
  chunk.resize(start + raw_size);
  const int size = LZ4_decompress_safe(piece.data().data(), chunk.data() + start,
                                       static_cast<int>(piece.data().size()), raw_size);
  return size == raw_size ? Ok() : Error("a piece of the snapshot does not decompress");
}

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
    stored::Piece piece = Compress(chunk.substr(0, kMaxPieceBytes));
    chunk.remove_prefix(piece.raw_size());
    piece.set_continued(!chunk.empty());
    TRY(Put(piece.SerializeAsString(), piece.raw_size()));
  } while (!chunk.empty());
  return Ok();
}

Status PieceWriter::AddPiece(std::string_view piece) {
  TRY(const stored::Piece parsed, Parse(piece));
  return Put(piece, parsed.raw_size());
}

Status PieceWriter::Put(std::string_view piece, uint64_t raw_size) {
  if (!table_) {
    const rocksdb::Options options = database_->db().GetOptions(database_->snapshots());
    table_ = std::make_unique<rocksdb::SstFileWriter>(rocksdb::EnvOptions(options), options,
                                                      database_->snapshots(), false);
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
  if (files_.empty()) return info_;
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  options.write_global_seqno = false;
  options.snapshot_consistency = false;
  TRY(FromRocks(database_->db().IngestExternalFile(database_->snapshots(), files_, options)));
  return info_;
}

PieceReader::PieceReader(std::shared_ptr<Tables> database, SnapshotInfo info)
    : database_(std::move(database)),
      info_(std::move(info)),
      rows_(database_->Seek(database_->snapshots(), PieceKey(info_.generation, 0))) {}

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
    TRY(const stored::Piece piece, Parse(*bytes));
    TRY(Expand(piece, chunk));
    if (!piece.continued()) return chunk;
  }
}

}  // namespace holdfast
