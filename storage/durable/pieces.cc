#include "storage/durable/pieces.h"

#include <lz4.h>

#include "proto/stored.pb.h"

namespace holdfast {
namespace {

Result<stored::Piece> Parse(std::string_view bytes) {
  stored::Piece piece;
  if (!piece.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      piece.raw_size() > kMaxRawPieceBytes || !stored::Piece::Codec_IsValid(piece.codec())) {
    return Error("a piece of the snapshot is malformed");
  }
  return piece;
}

}  // namespace

std::string CutPiece(std::string_view& chunk) {
  const std::string_view raw = chunk.substr(0, kMaxRawPieceBytes);
  chunk.remove_prefix(raw.size());
  stored::Piece piece;
  const int raw_size = static_cast<int>(raw.size());
  piece.set_raw_size(raw_size);
  piece.set_continued(!chunk.empty());
  std::string& data = *piece.mutable_data();
  data.resize(raw.size());
  const int size = LZ4_compress_default(raw.data(), data.data(), raw_size, raw_size);
  if (size > 0) {
    piece.set_codec(stored::Piece::LZ4);
    data.resize(size);
  } else {
    data = raw;
  }
  return piece.SerializeAsString();
}

Result<uint64_t> RawSizeOfPiece(std::string_view piece) {
  TRY(const stored::Piece parsed, Parse(piece));
  return parsed.raw_size();
}

Result<bool> ExpandPiece(std::string_view piece, std::string& chunk) {
  TRY(const stored::Piece parsed, Parse(piece));
  if (parsed.codec() == stored::Piece::NONE) {
    chunk += parsed.data();
    return !parsed.continued();
  }
  const size_t start = chunk.size();
  const int raw_size = static_cast<int>(parsed.raw_size());
  chunk.resize(start + raw_size);
  const int size = LZ4_decompress_safe(parsed.data().data(), chunk.data() + start,
                                       static_cast<int>(parsed.data().size()), raw_size);
  if (size != raw_size) return Error("a piece of the snapshot does not decompress");
  return !parsed.continued();
}

}  // namespace holdfast
