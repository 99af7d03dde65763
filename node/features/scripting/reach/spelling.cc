#include "node/features/scripting/reach/spelling.h"

#include <algorithm>

namespace holdfast {
namespace {

constexpr size_t kMaxPieces = 8;

}  // namespace

void Spelling::Append(const Spelling& tail) {
  using enum Piece::Kind;
  for (const Piece& piece : tail.pieces) {
    open = open || pieces.size() == kMaxPieces ||
           (piece.kind == kAnyKey && std::ranges::count(pieces, kAnyKey, &Piece::kind) != 0) ||
           pieces.back().text.size() + piece.text.size() > kMaxTextBytes;
    if (open) return;
    if (piece.kind == kText && pieces.back().kind == kText) {
      pieces.back().text += piece.text;
    } else {
      pieces.push_back(piece);
    }
  }
  open = open || tail.open;
}

}  // namespace holdfast
