#include "node/net/output_queue.h"

namespace holdfast {
namespace {

constexpr size_t kJoinBelowBytes = size_t{16} << 10;
constexpr size_t kPiecesPerWrite = 64;  // The most that Asio passes to the kernel.

}  // namespace

void OutputQueue::Add(Reply& replies, const Hold& hold) {
  if (replies.empty()) return;
  size_ += replies.size();
  // Small replies share a chunk unless that would keep the earlier ones waiting. Once the queue is
  // long they do anyway, so that its overhead stays in proportion.
  Chunk* last = chunks_.empty() ? nullptr : &chunks_.back();
  if (last != nullptr && last->replies.size() + replies.size() < kJoinBelowBytes &&
      (hold == last->hold || hold == Hold{} || chunks_.size() > kPiecesPerWrite)) {
    last->replies.Append(replies);
    last->hold.Add(hold);
    replies.Clear();
  } else {
    chunks_.push_back({std::move(replies), hold});
    chunks_.back().replies.set_limit(SIZE_MAX);
  }
}

OutputQueue::State OutputQueue::Send(Socket& socket, const CommitMarks& marks, Reply& replies,
                                     const Hold& hold) {
  if (replies.empty() || !chunks_.empty() || replies.mark().pins != 0 ||
      marks.FateOf(hold) != Fate::kCommitted) {
    Add(replies, hold);
    return SendQueued(socket, marks);
  }
  const std::string_view bytes = replies.CopiedSince({});
  const std::optional<size_t> written = socket.Write({&bytes, 1});
  if (!written) return State::kBroken;
  if (*written == bytes.size()) {
    sent_ += *written;
    replies.Clear();
    return State::kEmpty;
  }
  Add(replies, hold);
  Drop(*written);
  return State::kSocketFull;
}

void OutputQueue::ListPieces(const CommitMarks& marks) {
  pieces_.clear();
  for (const Chunk& chunk : chunks_) {
    if (pieces_.size() >= kPiecesPerWrite || marks.FateOf(chunk.hold) != Fate::kCommitted) break;
    chunk.replies.Pieces(pieces_);
    // Such a chunk is never added to, and listing it again for each write would be quadratic.
    if (&chunk == &chunks_.front()) list_lasts_ = pieces_.size() > kPiecesPerWrite;
  }
  next_piece_ = 0;
  if (!pieces_.empty()) SkipPieces(front_sent_);
}

void OutputQueue::SkipPieces(size_t bytes) {
  for (; next_piece_ < pieces_.size() && bytes >= pieces_[next_piece_].size(); ++next_piece_) {
    bytes -= pieces_[next_piece_].size();
  }
  if (bytes != 0) pieces_[next_piece_].remove_prefix(bytes);
}

OutputQueue::State OutputQueue::SendQueued(Socket& socket, const CommitMarks& marks) {
  while (!chunks_.empty()) {
    if (!list_lasts_) ListPieces(marks);
    if (pieces_.empty()) {
      return marks.FateOf(chunks_.front().hold) == Fate::kLost ? State::kLost : State::kHeld;
    }
    const std::span<const std::string_view> unsent = std::span(pieces_).subspan(
        next_piece_, std::min(pieces_.size() - next_piece_, kPiecesPerWrite));
    size_t offered = 0;
    for (const std::string_view piece : unsent) offered += piece.size();

    const std::optional<size_t> written = socket.Write(unsent);
    if (!written) return State::kBroken;
    if (list_lasts_) SkipPieces(*written);
    Drop(*written);
    if (*written < offered) return State::kSocketFull;
  }
  return State::kEmpty;
}

void OutputQueue::Drop(size_t written) {
  sent_ += written;
  size_ -= written;
  front_sent_ += written;
  while (!chunks_.empty() && front_sent_ >= chunks_.front().replies.size()) {
    front_sent_ -= chunks_.front().replies.size();
    chunks_.pop_front();
    list_lasts_ = false;
  }
}

void OutputQueue::Clear() {
  chunks_.clear();
  list_lasts_ = false;
  front_sent_ = size_ = 0;
}

}  // namespace holdfast
