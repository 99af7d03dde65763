#pragma once

#include <cstdint>

#include "node/engine/commit_marks.h"
#include "node/net/output_queue.h"
#include "node/resp/reply.h"

namespace holdfast {

class Stats;

// A connection's way out: the replies that are being written, and behind them those that wait for
// their holds or for the socket. On its worker's thread.
class ReplyWriter {
 public:
  ReplyWriter(Socket& socket, const CommitMarks& marks, Stats& stats)
      : socket_(socket), marks_(marks), stats_(stats) {}

  // Replies since the last Send. A batch may be writing them on another thread.
  Reply& staged() { return staged_; }
  const Reply& staged() const { return staged_; }
  void HoldStaged(const Hold& hold) { staged_hold_.Add(hold); }
  // Whether there are staged replies, and none is ahead of them.
  bool staged_are_next() const { return !staged_.empty() && queue_.size() == 0; }
  const OutputQueue& queue() const { return queue_; }

  // Sends what may go, of the staged replies too if `with_staged`. After kSocketFull it only queues
  // them, and says kEmpty, until NoteWritable.
  OutputQueue::State Send(bool with_staged) {
    if (queue_.size() != 0 || (with_staged && !staged_.empty())) return SendSome(with_staged);
    if (with_staged) staged_hold_ = {};
    return OutputQueue::State::kEmpty;
  }
  bool awaits_writable() const { return awaits_writable_; }
  void NoteWritable() { awaits_writable_ = false; }

  // Drops the replies that are unsent, and all that follow.
  void DropAll();
  bool drops() const { return drops_; }
  // Sends what may go without waiting, and drops the rest.
  void Finish(bool with_staged);

 private:
  OutputQueue::State SendSome(bool with_staged);
  OutputQueue::State SendWith(Reply& ready, const Hold& hold);

  Socket& socket_;
  const CommitMarks& marks_;
  Stats& stats_;
  Reply staged_;
  Hold staged_hold_;
  OutputQueue queue_;
  bool awaits_writable_ = false;
  bool drops_ = false;
};

}  // namespace holdfast
