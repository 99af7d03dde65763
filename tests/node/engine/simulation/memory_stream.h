#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "node/net/socket.h"
#include "tests/node/engine/simulation/dice.h"

namespace holdfast::simulation {

class SimulatedRuntime;

// What a TCP connection would carry. Some reads and writes of the server are short. For the
// runtime's thread.
class MemoryStream final : public std::enable_shared_from_this<MemoryStream> {
 public:
  // The client's end. It hears of bytes at the moment at which the server writes them.
  class Receiver {
   public:
    virtual ~Receiver() = default;
    virtual void Received(std::string_view bytes) = 0;
    virtual void Closed() = 0;
  };

  MemoryStream(SimulatedRuntime& runtime, EventLoop& loop, Receiver& receiver, uint64_t seed)
      : runtime_(runtime), loop_(loop), receiver_(&receiver), dice_(seed) {}

  std::unique_ptr<Socket> MakeServerSocket();
  void Send(std::string_view bytes);
  // The server can still read what was sent. The receiver hears no more.
  void HangUp();

 private:
  class ServerSocket;

  void CompleteRead();

  SimulatedRuntime& runtime_;
  EventLoop& loop_;
  Receiver* receiver_;  // Null once either side has closed.
  Dice dice_;
  std::string unread_;
  std::span<char> buffer_;
  std::shared_ptr<Socket::Handler> reader_;
};

}  // namespace holdfast::simulation
