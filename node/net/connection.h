#pragma once

#include <memory>

#include "node/command/client.h"
#include "node/engine/event_loop.h"
#include "node/net/buffer_limits.h"
#include "node/net/reply_writer.h"
#include "node/net/request_reader.h"
#include "node/net/socket.h"

namespace holdfast {

class ConnectionPool;

// A client on a socket. It decides when to read, run and send: requests run a batch at a time, and
// replies leave in order once their holds allow. When replies back up it stops running requests but
// goes on reading them, so a client that writes everything before it reads cannot deadlock. If the
// client goes away, what it has sent still runs. On its worker's thread.
class Connection final : public Client, public Socket::Handler {
 public:
  // See ConnectionPool::Open.
  Connection(ConnectionPool& pool, const Endpoints& ends, bool on_sentinel_port,
             std::unique_ptr<Socket> socket);

  // Sends this error instead of serving the client.
  void TurnAway(const Status& error);
  void Proceed() override;
  void EverySecond() override;
  void Close() override;
  // Sends the replies that may go.
  void Flush();

 private:
  using Next = RequestReader::Next;
  enum class Sending : uint8_t { kNow, kInBurst };

  void OnRead(size_t size) override;
  void OnReadCancelled() override;
  void OnWritable() override;

  std::shared_ptr<Connection> Self() {
    return std::static_pointer_cast<Connection>(shared_from_this());
  }
  // Does all that can be done now, but may leave its replies to the worker's next burst.
  void Pump(Sending sending = Sending::kNow);
  Next RunNext();
  void Submit();
  void AfterBatch();
  // After the requests that could run: sends their replies, and then closes or waits.
  void EndRound(Next next, uint64_t progress_seen);
  bool backlogged() const { return limits_.Backlogged(input_ended_); }
  // Whether the client has said that it sends no more, or is known to be gone.
  bool hung_up() const { return input_ended_ || writer_.drops(); }
  void DropReplies();
  void ReadMail();
  void EndAnsweredWait(const Hold& answer_hold);
  void ReadMore();
  void AwaitProgress(uint64_t seen);
  // Whether it is idle, and has buffers that have grown.
  bool CanShrink() const;
  void Shrink();
  void Leave();

  ConnectionPool& pool_;
  const std::unique_ptr<Socket> socket_;
  ReplyWriter writer_;
  RequestReader reader_;
  BufferLimits limits_;
  EventLoop::Timer timeout_;
  EventLoop::Timer shrinking_;
  uint64_t activity_seen_ = 0;  // Commands run and bytes sent, as of the last second.
  bool reading_ = false;
  bool awaiting_progress_ = false;
  bool yielded_ = false;
  bool in_burst_ = false;
  bool input_ended_ = false;
  bool closed_ = false;
};

}  // namespace holdfast
