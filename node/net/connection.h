#pragma once

#include <memory>

#include "node/command/client.h"
#include "node/engine/runtime.h"
#include "node/net/input_buffer.h"
#include "node/net/output_queue.h"
#include "node/net/socket.h"
#include "node/resp/request_parser.h"

namespace holdfast {

class Batch;
class Gate;
class Node;
class TlsSession;
struct OutputLimit;

// A client on a socket: reads requests, runs them a batch at a time, and sends the replies in order
// once their holds allow. When replies back up it stops running requests but goes on reading them,
// so a client that writes everything before it reads cannot deadlock. If the client goes away, what
// it has sent still runs. On its worker's thread.
class Connection final : public Client, public Socket::Handler {
 public:
  // Takes over an accepted descriptor, or turns it away with an error. `tls` may be null.
  static void Open(ShardWorker& worker, const Endpoints& endpoints, bool on_sentinel_port,
                   std::shared_ptr<TlsSession> tls);

  Connection(ShardWorker& home, const Endpoints& ends, bool on_sentinel_port,
             std::unique_ptr<Socket> socket);
  ~Connection() override;

  void Proceed() override;
  void EverySecond() override;
  void Close() override;
  // Sends the replies that may go.
  void Flush();

 private:
  enum class Next : uint8_t { kGoOn, kNeedsInput, kNeedsProgress, kRunning };
  enum class Sending : uint8_t { kNow, kInBurst };

  void OnRead(size_t size) override;
  void OnReadCancelled() override;
  void OnWritable() override;
  std::shared_ptr<Connection> Self() {
    return std::static_pointer_cast<Connection>(shared_from_this());
  }

  // Does all that can be done now, but may leave its replies to the worker's next burst.
  void Pump(Sending sending = Sending::kNow);
  // After the requests that could run: sends their replies, and then closes or waits.
  void EndRound(Next next, uint64_t progress_seen);
  bool Backlogged();
  // Whether the client has said that it sends no more, or is known to be gone.
  bool hung_up() const { return input_ended_ || drops_replies_; }
  // Those that are unsent, and all that follow.
  void DropReplies();
  void ReadMail();
  void ReadMore();
  void AwaitProgress(uint64_t seen);
  void ReportMemory();
  // Whether it is idle, and has buffers that have grown.
  bool CanShrink() const;
  void Shrink();
  const OutputLimit& output_limit();
  void CloseBecause(std::string_view why);
  void Leave();

  // In connection_requests.cc.
  Next RunNext();
  Next RunAlone(const Gate& gate, const Command* command, size_t size);
  void Refuse(const Command* command, const Status& error);
  void Queue(const Command& command, Args args);
  Next RunBatch();
  Next FinishBatch();
  void FinishRequest(const Command* command);

  Node& node_;
  std::unique_ptr<Socket> socket_;
  InputBuffer input_;
  RequestParser parser_;
  std::unique_ptr<Batch> batch_;
  Reply staged_;  // Replies since the last flush, which wait for `staged_hold_`.
  Hold staged_hold_;
  Reply::Mark request_start_;
  OutputQueue output_;
  EventLoop::Timer timeout_;
  EventLoop::Timer shrinking_;
  size_t reported_memory_ = 0;
  int64_t over_soft_limit_ms_ = 0;
  uint64_t activity_seen_ = 0;  // Commands run and bytes sent, as of the last second.

  // A batch is using the input, the staged replies and the client's state, maybe on this very
  // thread further up the stack.
  bool running_ = false;
  bool reading_ = false;
  bool awaiting_writable_ = false;
  bool awaiting_progress_ = false;
  bool yielded_ = false;
  bool in_burst_ = false;
  bool input_ended_ = false;
  bool drops_replies_ = false;
  bool closed_ = false;
};

}  // namespace holdfast
