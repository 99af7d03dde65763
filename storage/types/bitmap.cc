#include "storage/types/bitmap.h"

#include <algorithm>
#include <array>
#include <bit>

#include "storage/types/parts/vector_loops.h"

namespace holdfast {
namespace {

uint8_t MaskOf(uint64_t position) { return 0x80 >> (position % 8); }

bool BitAt(std::string_view bytes, uint64_t position) {
  return position / 8 < bytes.size() && (bytes[position / 8] & MaskOf(position)) != 0;
}

// The bits of a position's byte that are before it, and those that are after it.
uint8_t BitsBefore(uint64_t position) { return static_cast<uint8_t>(0xFF00 >> position % 8); }
uint8_t BitsAfter(uint64_t position) { return MaskOf(position) - 1; }

// Combines one stretch of some sources. A result that is shorter than the stretch goes on in zeros.
class Combiner {
 public:
  Combiner(size_t offset, std::span<char> out) : offset_(offset), out_(out) {}

  // The result is in `out`, or in a source.
  std::string_view Run(BitOperation operation, std::span<const std::string_view> sources) const {
    const std::string_view first = StretchOf(sources[0]);
    const auto any_other = [&] { return Fold(ByteOperation::kOr, sources.subspan(1)); };
    switch (operation) {
      case BitOperation::kAnd:
        return Fold(ByteOperation::kAnd, sources);
      case BitOperation::kOr:
        return Fold(ByteOperation::kOr, sources);
      case BitOperation::kXor:
        return Fold(ByteOperation::kXor, sources);
      case BitOperation::kNot:
        return Blend(ByteOperation::kNotFirst, first, first, out_.data());
      case BitOperation::kFirstAlone:
        return Fold(ByteOperation::kFirstAlone, sources);
      case BitOperation::kOthersAlone:
        return Blend(ByteOperation::kFirstAlone, any_other(), first, out_.data());
      case BitOperation::kFirstAndOthers:
        return Blend(ByteOperation::kAnd, any_other(), first, out_.data());
      case BitOperation::kExactlyOne:
        return sources.size() <= 2 ? Fold(ByteOperation::kXor, sources) : InExactlyOne(sources);
    }
    return {};
  }

 private:
  std::string_view StretchOf(std::string_view source) const {
    return source.substr(std::min(offset_, source.size()), out_.size());
  }

  // `a` may start at `out`.
  static std::string_view Blend(ByteOperation operation, std::string_view a, std::string_view b,
                                char* out) {
    const size_t common = std::min(a.size(), b.size());
    CombineBytes(operation, a.data(), b.data(), {out, common});
    if (operation == ByteOperation::kAnd) return {out, common};
    const bool a_goes_on = operation == ByteOperation::kFirstAlone || a.size() >= b.size();
    const std::string_view longer = a_goes_on ? a : b;
    if (longer.data() != out) longer.copy(out + common, longer.size() - common, common);
    return {out, longer.size()};
  }

  std::string_view Fold(ByteOperation operation, std::span<const std::string_view> sources) const {
    std::string_view result = StretchOf(sources[0]);
    for (const std::string_view source : sources.subspan(1)) {
      result = Blend(operation, result, StretchOf(source), out_.data());
    }
    return result;
  }

  std::string_view InExactlyOne(std::span<const std::string_view> sources) const {
    std::array<char, kMaxCombinedBytes> again_room;
    std::array<char, kMaxCombinedBytes> repeated_room;
    std::string_view seen = StretchOf(sources[0]);
    std::string_view repeated;
    for (const std::string_view source : sources.subspan(1)) {
      const std::string_view bits = StretchOf(source);
      const std::string_view again = Blend(ByteOperation::kAnd, seen, bits, again_room.data());
      repeated = Blend(ByteOperation::kOr, repeated, again, repeated_room.data());
      seen = Blend(ByteOperation::kOr, seen, bits, out_.data());
    }
    return Blend(ByteOperation::kFirstAlone, seen, repeated, out_.data());
  }

  size_t offset_;
  std::span<char> out_;
};

}  // namespace

uint64_t CountBits(std::string_view bytes, uint64_t first, uint64_t last) {
  bytes = bytes.substr(first / 8, last / 8 - first / 8 + 1);
  return CountOnes(bytes) - std::popcount<uint8_t>(bytes.front() & BitsBefore(first)) -
         std::popcount<uint8_t>(bytes.back() & BitsAfter(last));
}

std::optional<uint64_t> FindBit(std::string_view bytes, bool bit, uint64_t first, uint64_t last) {
  const char without = bit ? '\0' : '\xFF';
  size_t at = first / 8;
  auto matches = static_cast<uint8_t>((bytes[at] ^ without) & ~BitsBefore(first));
  if (matches == 0) {
    at += 1 + CountLeading(bytes.substr(at + 1, last / 8 - at), without);
    if (at > last / 8) return std::nullopt;
    matches = static_cast<uint8_t>(bytes[at] ^ without);
  }
  const uint64_t found = at * 8 + std::countl_zero(matches);
  return found <= last ? std::optional(found) : std::nullopt;
}

uint64_t ReadBits(std::string_view bytes, uint64_t offset, int width) {
  uint64_t value = 0;
  for (int i = 0; i < width; ++i) value = value << 1 | uint64_t{BitAt(bytes, offset + i)};
  return value;
}

std::string WithBits(std::string_view bytes, uint64_t offset, int width, uint64_t value) {
  const size_t size = (offset % 8 + width + 7) / 8;
  std::string patch(bytes.substr(std::min<uint64_t>(offset / 8, bytes.size()), size));
  patch.resize(size);
  for (int i = 0; i < width; ++i) {
    const uint64_t at = offset % 8 + i;
    const bool bit = (value >> (width - 1 - i) & 1) != 0;
    patch[at / 8] = static_cast<char>((patch[at / 8] & ~MaskOf(at)) | (bit ? MaskOf(at) : 0));
  }
  return patch;
}

void CombineBits(BitOperation operation, std::span<const std::string_view> sources, size_t offset,
                 std::span<char> out) {
  const std::string_view result = Combiner(offset, out).Run(operation, sources);
  if (result.data() != out.data()) result.copy(out.data(), result.size());
  std::fill_n(out.data() + result.size(), out.size() - result.size(), '\0');
}

}  // namespace holdfast
