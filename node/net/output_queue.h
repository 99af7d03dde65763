#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "node/engine/commit_marks.h"
#include "node/net/socket.h"
#include "node/resp/reply.h"

namespace holdfast {

// A connection's replies on their way out, in order, each behind its hold. One thread.
class OutputQueue {
 public:
  // kLost: the next reply depends on a lost term. It can never be sent, and so nor can any other.
  enum class State : uint8_t { kEmpty, kHeld, kLost, kSocketFull, kBroken };

  // Bytes that are not yet sent.
  size_t size() const { return size_; }
  size_t chunks() const { return chunks_.size(); }
  uint64_t sent() const { return sent_; }

  // Takes the bytes of `replies`, leaving it empty.
  void Add(Reply& replies, const Hold& hold);
  // Like Add and then Send, without moving the bytes if they can all go at once.
  State Send(Socket& socket, const CommitMarks& marks, Reply& replies, const Hold& hold);
  void Clear();

 private:
  struct Chunk {
    Reply replies;
    Hold hold;
  };

  State SendQueued(Socket& socket, const CommitMarks& marks);
  // Lists the unsent bytes of the first chunks whose holds allow.
  void ListPieces(const CommitMarks& marks);
  void SkipPieces(size_t bytes);
  void Drop(size_t written);

  std::deque<Chunk> chunks_;
  size_t front_sent_ = 0;
  size_t size_ = 0;
  uint64_t sent_ = 0;
  std::vector<std::string_view> pieces_;
  size_t next_piece_ = 0;
  bool list_lasts_ = false;  // Until the first chunk is sent.
};

}  // namespace holdfast
