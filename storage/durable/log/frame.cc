#include "storage/durable/log/frame.h"

#include <google/protobuf/io/coded_stream.h>
#include <xxhash.h>

#include <array>
#include <memory>

#include "base/byte_order.h"
#include "base/result.h"
#include "storage/disk.h"

namespace holdfast {
namespace {

// The mark, the checksum of all that follows it, the size of the frame, and `synced`.
constexpr size_t kChecksumAt = 8;
constexpr size_t kSizeAt = 16;
constexpr size_t kSyncedAt = 20;
constexpr size_t kHeaderBytes = 24;
// From this size on, a copy costs more than a write of its own.
constexpr size_t kLongPayloadBytes = 64 << 10;

// The first piece has the header.
uint64_t Checksum(std::span<const std::string_view> pieces, FramePlace place) {
  const uint64_t seed = place.mark + place.offset;
  const std::string_view first = pieces.front().substr(kSizeAt);
  if (pieces.size() == 1) return XXH3_64bits_withSeed(first.data(), first.size(), seed);
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  INVARIANT(XXH3_64bits_reset_withSeed(state.get(), seed) == XXH_OK);
  XXH3_64bits_update(state.get(), first.data(), first.size());
  for (const std::string_view piece : pieces.subspan(1)) {
    XXH3_64bits_update(state.get(), piece.data(), piece.size());
  }
  return XXH3_64bits_digest(state.get());
}

// What protobuf puts before a field of that many bytes.
std::string FieldHead(int field, size_t size) {
  using google::protobuf::io::CodedOutputStream;
  constexpr int kHasLength = 2;
  std::array<uint8_t, 16> head{};
  uint8_t* end = CodedOutputStream::WriteTagToArray(field << 3 | kHasLength, head.data());
  return {head.data(), CodedOutputStream::WriteVarint64ToArray(size, end)};
}

// Adds an entry to a serialised Record, up to where its payload begins.
void AppendEntryHead(const StoredEntry& entry, size_t payload_size, std::string& out) {
  const std::string head = RowWithoutPayload(entry).SerializeAsString() +
                           FieldHead(stored::Entry::kPayloadFieldNumber, payload_size);
  out += FieldHead(stored::Record::kEntriesFieldNumber, head.size() + payload_size);
  out += head;
}

void Overwrite(std::string& out, size_t at, uint64_t number, size_t size) {
  std::string bytes;
  AppendLittleEndian(bytes, number, size);
  bytes.copy(out.data() + at, size);
}

}  // namespace

uint64_t MarkOfFile(std::string_view salt, uint64_t file) {
  return XXH3_64bits_withSeed(salt.data(), salt.size(), file) | 1;
}

stored::Entry RowWithoutPayload(const StoredEntry& entry) {
  stored::Entry row;
  row.set_index(entry.index);
  row.set_term(entry.term);
  row.set_kind(entry.kind);
  return row;
}

std::vector<std::string_view> EncodeFrame(const stored::Record& record, FramePlace place,
                                          uint32_t synced, std::string& out,
                                          std::span<const StoredEntry> entries) {
  out.assign(kHeaderBytes, '\0');
  record.AppendToString(&out);
  std::vector<std::pair<size_t, std::string_view>> long_payloads;  // With their places in `out`.
  for (const StoredEntry& entry : entries) {
    const std::string_view payload = entry.payload ? *entry.payload : std::string_view();
    AppendEntryHead(entry, payload.size(), out);
    if (payload.size() < kLongPayloadBytes) {
      out += payload;
    } else {
      long_payloads.emplace_back(out.size(), payload);
    }
  }

  std::vector<std::string_view> pieces;
  size_t size = out.size();
  size_t from = 0;
  for (const auto& [at, payload] : long_payloads) {
    pieces.push_back(std::string_view(out).substr(from, at - from));
    pieces.push_back(payload);
    size += payload.size();
    from = at;
  }
  if (from < out.size()) pieces.push_back(std::string_view(out).substr(from));
  INVARIANT(place.offset + size <= INT32_MAX);
  Overwrite(out, 0, place.mark, 8);
  Overwrite(out, kSizeAt, size, 4);
  Overwrite(out, kSyncedAt, synced, 4);
  Overwrite(out, kChecksumAt, Checksum(pieces, place), 8);
  return pieces;
}

void PadToSector(stored::Record& record, uint32_t offset) {
  // From this size up to 16 KB, the field's tag and length take three bytes.
  constexpr size_t kLeastPadding = 128;
  const size_t end = offset + kHeaderBytes + record.ByteSizeLong() + 3 + kLeastPadding;
  const size_t rest = (kSectorBytes - end % kSectorBytes) % kSectorBytes;
  record.mutable_padding()->assign(kLeastPadding + rest, '\0');
}

std::optional<Frame> DecodeFrame(std::string_view bytes, FramePlace place) {
  if (bytes.size() < kHeaderBytes || MarkAt(bytes) != place.mark) return std::nullopt;
  Frame frame{.size = static_cast<uint32_t>(LittleEndian(bytes.substr(kSizeAt, 4))),
              .synced = static_cast<uint32_t>(LittleEndian(bytes.substr(kSyncedAt, 4)))};
  if (frame.size < kHeaderBytes || frame.size > bytes.size() || frame.synced > place.offset) {
    return std::nullopt;
  }
  bytes = bytes.substr(0, frame.size);
  if (LittleEndian(bytes.substr(kChecksumAt, 8)) != Checksum({&bytes, 1}, place))
    return std::nullopt;
  bytes.remove_prefix(kHeaderBytes);
  if (!frame.record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return std::nullopt;
  }
  return frame;
}

uint64_t MarkAt(std::string_view bytes) { return LittleEndian(bytes.substr(0, 8)); }

size_t FindMark(std::string_view file, FramePlace place) {
  std::string mark;
  AppendLittleEndian(mark, place.mark, 8);
  return file.find(mark, place.offset);
}

}  // namespace holdfast
