#include "storage/types/bitmap.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

namespace holdfast {
namespace {

uint64_t WordAt(std::string_view bytes, size_t at) {
  uint64_t word = 0;
  std::memcpy(&word, bytes.data() + at, sizeof(word));
  return word;
}

uint8_t MaskOf(uint64_t position) { return 0x80 >> (position % 8); }

bool BitAt(std::string_view bytes, uint64_t position) {
  return position / 8 < bytes.size() && (bytes[position / 8] & MaskOf(position)) != 0;
}

// Sets each of the first bytes of `target` to `combine(itself, source's byte)`.
template <typename Combine>
void Blend(std::string& target, std::string_view source, Combine combine) {
  char* out = target.data();
  size_t i = 0;
  for (; source.size() - i >= sizeof(uint64_t); i += sizeof(uint64_t)) {
    const uint64_t word = combine(WordAt({out, source.size()}, i), WordAt(source, i));
    std::memcpy(out + i, &word, sizeof(word));
  }
  for (; i < source.size(); ++i) out[i] = static_cast<char>(combine(out[i], source[i]));
}

template <typename Combine>
std::string Fold(size_t size, std::span<const std::string_view> sources, Combine combine) {
  std::string result(size, '\0');
  for (const std::string_view source : sources) Blend(result, source, combine);
  return result;
}

void Intersect(std::string& target, std::span<const std::string_view> sources) {
  size_t shortest = target.size();
  for (const std::string_view source : sources) {
    Blend(target, source, std::bit_and());
    shortest = std::min(shortest, source.size());
  }
  std::fill_n(target.data() + shortest, target.size() - shortest, '\0');
}

constexpr auto kWithout = [](auto bits, auto others) { return bits & ~others; };

std::string InExactlyOne(size_t size, std::span<const std::string_view> sources) {
  std::string seen(size, '\0');
  std::string repeated(size, '\0');
  for (const std::string_view source : sources) {
    for (size_t i = 0; i < source.size(); ++i) {
      repeated[i] = static_cast<char>(repeated[i] | (seen[i] & source[i]));
    }
    Blend(seen, source, std::bit_or());
  }
  Blend(seen, repeated, kWithout);
  return seen;
}

}  // namespace

uint64_t CountBits(std::string_view bytes, uint64_t first, uint64_t last) {
  uint64_t count = 0;
  for (uint64_t at = first; at <= last;) {
    const bool whole_word = at % 8 == 0 && last - at >= 63;
    count += whole_word ? std::popcount(WordAt(bytes, at / 8)) : int{BitAt(bytes, at)};
    at += whole_word ? 64 : 1;
  }
  return count;
}

std::optional<uint64_t> FindBit(std::string_view bytes, bool bit, uint64_t first, uint64_t last) {
  const uint64_t word_without = bit ? 0 : UINT64_MAX;
  for (uint64_t at = first; at <= last;) {
    if (at % 8 == 0 && last - at >= 63 && WordAt(bytes, at / 8) == word_without) {
      at += 64;
    } else if (BitAt(bytes, at) == bit) {
      return at;
    } else {
      ++at;
    }
  }
  return std::nullopt;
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
    patch[at / 8] = static_cast<char>(kWithout(patch[at / 8], MaskOf(at)) | (bit ? MaskOf(at) : 0));
  }
  return patch;
}

std::string CombineBits(BitOperation operation, std::span<const std::string_view> sources) {
  size_t size = 0;
  for (const std::string_view source : sources) size = std::max(size, source.size());
  const std::string_view first = sources[0];
  const auto others = sources.subspan(1);
  std::string result;
  switch (operation) {
    case BitOperation::kAnd:
      result.assign(size, '\xFF');
      Intersect(result, sources);
      return result;
    case BitOperation::kOr:
      return Fold(size, sources, std::bit_or());
    case BitOperation::kXor:
      return Fold(size, sources, std::bit_xor());
    case BitOperation::kNot:
      return Fold(size, sources, [](auto /*zero*/, auto bits) { return ~bits; });
    case BitOperation::kFirstAlone:
      result = Fold(size, sources.first(1), std::bit_or());
      for (const std::string_view other : others) Blend(result, other, kWithout);
      return result;
    case BitOperation::kOthersAlone:
      result = Fold(size, others, std::bit_or());
      Blend(result, first, kWithout);
      return result;
    case BitOperation::kFirstAndOthers:
      result = Fold(size, others, std::bit_or());
      Intersect(result, sources.first(1));
      return result;
    case BitOperation::kExactlyOne:
      return InExactlyOne(size, sources);
  }
  return result;
}

}  // namespace holdfast
