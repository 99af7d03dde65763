#pragma once

#include <functional>
#include <memory>

#include "base/result.h"
#include "node/command/batch/fresh_reads.h"
#include "node/command/command.h"
#include "node/net/input_buffer.h"
#include "node/net/reply_writer.h"
#include "node/resp/request_parser.h"

namespace holdfast {

class Batch;
class BatchPool;
class Client;
class Gate;

// A connection's way in: it turns the bytes that have arrived into batches, and runs one at a time.
// On its worker's thread.
class RequestReader {
 public:
  enum class Next : uint8_t {
    kGoOn,
    kNeedsInput,
    kNeedsProgress,  // Of the engine.
    kNeedsSubmit,    // The batch could not run on this thread.
    kMustClose,
  };

  RequestReader(Client& client, BatchPool& batches, ReplyWriter& replies);
  RequestReader(const RequestReader&) = delete;
  RequestReader& operator=(const RequestReader&) = delete;
  ~RequestReader();

  InputBuffer& input() { return input_; }
  const InputBuffer& input() const { return input_; }
  std::span<char> Room() { return input_.Room(parser_.needed()); }
  // A batch is using the input, the staged replies and the client's state, maybe on this very
  // thread further up the stack.
  bool running() const { return running_; }

  // Runs the next batch, or refuses or queues the next request.
  Next RunNext();
  // After kNeedsSubmit. `done` comes on this thread, and must call FinishBatch.
  void Submit(std::function<void()> done);
  Next FinishBatch();
  // A request that waited has been answered, from `start` on in the staged replies.
  void FinishAnswered(Reply::Mark start);

 private:
  Next RunAlone(const Gate& gate, const Command* command, size_t size, bool behind);
  void Refuse(const Command* command, const Status& error);
  Next RunBatch();
  void FinishRequest(const Command* command);

  Client& client_;
  BatchPool& batches_;
  ReplyWriter& replies_;
  InputBuffer input_;
  RequestParser parser_;
  FreshReads fresh_reads_;
  std::unique_ptr<Batch> batch_;
  Reply::Mark request_start_;
  bool running_ = false;
};

}  // namespace holdfast
