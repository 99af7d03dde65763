#include "node/net/asio_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace holdfast {

namespace asio = boost::asio;

AsioLoop::AsioLoop() : context_(std::make_unique<asio::io_context>(1)) {}

AsioLoop::~AsioLoop() = default;

void AsioLoop::Post(std::function<void()>&& function) {
  asio::post(*context_, std::move(function));
}

void AsioLoop::Stop() { context_->stop(); }

void AsioLoop::Run() {
  const auto keep_running = asio::make_work_guard(*context_);
  context_->run();
}

void AsioLoop::RunReady() {
  // Bounded, since busy clients can keep something ready for ever.
  for (int i = 0; i < 64; ++i) {
    // What the calling handler has posted counts as work only once that returns, but is taken off
    // the count as it runs here. At a count of zero the loop would stop for good.
    context_->get_executor().on_work_started();
    if (context_->poll_one() == 0) return;
  }
}

AsioLoop::Timer AsioLoop::After(int64_t ms, std::function<void()> function) {
  constexpr int64_t kCenturyMs = int64_t{100} * 365 * 24 * 3600 * 1000;
  auto timer = std::make_shared<asio::steady_timer>(
      *context_, std::chrono::milliseconds(std::min(ms, kCenturyMs)));
  // A timer that has fired already cannot be cancelled, so see whether it is still wanted.
  timer->async_wait([wanted = std::weak_ptr(timer),
                     function = std::move(function)](const boost::system::error_code& error) {
    if (!error && !wanted.expired()) function();
  });
  return timer;
}

}  // namespace holdfast
