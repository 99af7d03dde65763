#pragma once

#include <cstddef>
#include <cstdint>

namespace holdfast {

class Client;
class InputBuffer;
class OutputQueue;
struct OutputLimit;

// Counts one connection's buffers, and judges them by the limits in the settings. Each check that
// finds a limit passed counts and logs that, and the connection must then close. On its worker's
// thread.
class BufferLimits {
 public:
  BufferLimits(Client& client, const InputBuffer& input, const OutputQueue& output)
      : client_(client), input_(input), output_(output) {}

  bool InputPassed() const;
  // For what others send it, which it cannot hold up. `staged` bytes are not in the queue yet.
  bool MessagesPassed(size_t staged) const;
  // Once a second.
  bool SoftLimitPassed();
  void NoteReplyPassed() const;

  // Whether so much is unsent that no further request should run.
  bool Backlogged(bool input_ended) const;

  // Makes their sizes known. If all clients' buffers are then too big, the biggest are closed.
  void Report();
  // The connection has closed.
  void ReportFreed();

 private:
  const OutputLimit& output_limit() const;
  void NoteOutputPassed(const char* why) const;

  Client& client_;
  const InputBuffer& input_;
  const OutputQueue& output_;
  size_t reported_bytes_ = 0;
  int64_t over_soft_limit_ms_ = 0;
};

}  // namespace holdfast
