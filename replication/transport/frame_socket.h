#pragma once

#include <array>
#include <atomic>
#include <span>
#include <string>
#include <string_view>

#include "base/sockets.h"

namespace holdfast {

namespace peer {
class Frame;
}

// Frames on a TCP connection. Each side sends kOpening, and then each frame after its size, as four
// bytes little-endian. One thread at a time may write, and another read. All but TryWrite block,
// until they are done or any thread calls TryCancel.
class FrameSocket {
 public:
  // Neither HTTP/2 nor TLS begins with its first byte.
  static constexpr std::string_view kOpening = "holdfast";

  explicit FrameSocket(OwnedDescriptor socket) : socket_(std::move(socket)) {}

  // These two come first, in this order.
  bool AwaitConnection();
  // False if the other side opens with anything else.
  bool ExchangeOpenings();

  bool Write(const peer::Frame& frame);
  // False unless the kernel has taken all of it. The next Write finishes one that it has begun.
  bool TryWrite(const peer::Frame& frame);
  bool Read(peer::Frame* frame);
  void TryCancel();
  bool cancelled() const { return cancelled_; }

 private:
  void Queue(const peer::Frame& frame);
  bool SendQueued(int flags);
  // Until that many bytes are unread. They must fit the buffer.
  bool Fill(size_t size);
  std::string_view Take(size_t size);
  // Zero if the connection has ended.
  size_t ReceiveSome(std::span<char> room);

  const OwnedDescriptor socket_;
  std::atomic<bool> cancelled_ = false;
  std::string unsent_;
  std::array<char, size_t{16} << 10> buffer_{};
  std::string_view unread_;  // In buffer_.
};

}  // namespace holdfast
