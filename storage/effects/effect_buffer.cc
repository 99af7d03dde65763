#include "storage/effects/effect_buffer.h"

#include <algorithm>
#include <string_view>

namespace holdfast {

std::string JoinEffects(std::span<EffectBuffer> buffers) {
  struct Piece {
    uint64_t after_fence;
    std::string_view bytes;
  };
  size_t total = 0;
  for (const EffectBuffer& buffer : buffers) total += buffer.bytes.size();

  std::vector<Piece> pieces;
  for (EffectBuffer& buffer : buffers) {
    if (buffer.bytes.size() == total) return std::move(buffer.bytes);
    const std::string_view bytes = buffer.bytes;
    EffectBuffer::Fence last{0, 0};
    for (const EffectBuffer::Fence& fence : buffer.fences) {
      pieces.push_back({last.number, bytes.substr(last.at, fence.at - last.at)});
      last = fence;
    }
    pieces.push_back({last.number, bytes.substr(last.at)});
  }
  std::sort(pieces.begin(), pieces.end(),
            [](const Piece& a, const Piece& b) { return a.after_fence < b.after_fence; });
  std::string joined;
  joined.reserve(total);
  for (const Piece& piece : pieces) joined.append(piece.bytes);
  return joined;
}

}  // namespace holdfast
