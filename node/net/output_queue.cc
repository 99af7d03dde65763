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
  if (replies.empty() || !chunks_.empty() || replies.mark().pins != 0 || !marks.Allow(hold)) {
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

OutputQueue::State OutputQueue::SendQueued(Socket& socket, const CommitMarks& marks) {
  while (!chunks_.empty()) {
    pieces_.clear();
    for (const Chunk& chunk : chunks_) {
      if (pieces_.size() >= kPiecesPerWrite && &chunk != &chunks_.front()) break;
      if (!marks.Allow(chunk.hold)) break;
      chunk.replies.Pieces(pieces_);
    }
    if (pieces_.empty()) return State::kHeld;

    std::span<std::string_view> unsent = pieces_;
    size_t skip = front_sent_;
    for (; skip >= unsent.front().size(); unsent = unsent.subspan(1)) skip -= unsent.front().size();
    unsent.front().remove_prefix(skip);
    unsent = unsent.first(std::min(unsent.size(), kPiecesPerWrite));
    size_t offered = 0;
    for (const std::string_view piece : unsent) offered += piece.size();

    const std::optional<size_t> written = socket.Write(unsent);
    if (!written) return State::kBroken;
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
  }
}

void OutputQueue::Clear() {
  chunks_.clear();
  front_sent_ = size_ = 0;
}

}  // namespace holdfast
