#pragma once

#include <memory>

#include "node/engine/event_loop.h"

namespace boost::asio {
class io_context;
}

namespace holdfast {

// The event loop of a real thread.
class AsioLoop final : public EventLoop {
 public:
  AsioLoop();
  AsioLoop(const AsioLoop&) = delete;
  AsioLoop& operator=(const AsioLoop&) = delete;
  ~AsioLoop() override;

  void Post(std::function<void()>&& function) override;
  [[nodiscard]] Timer After(int64_t ms, std::function<void()> function) override;
  void RunReady() override;

  // The thread's body. Returns after Stop, which any thread may call.
  void Run();
  void Stop();

  boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

}  // namespace holdfast
