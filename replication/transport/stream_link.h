#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "base/worker.h"
#include "proto/peer.pb.h"
#include "replication/transport/abandoned_dials.h"
#include "replication/transport/network.h"

namespace holdfast {

// A link's blocking calls have no timeout of their own, so a thread cancels those that are overdue.
// Any thread may call it.
class Watchdog {
 public:
  using Duration = Link::Duration;

  struct Watched {
    std::function<void()> cancel;
    std::atomic<Duration> deadline = Duration::max();
  };

  void Add(Watched& watched) {
    const std::lock_guard lock(mutex_);
    watched_.insert(&watched);
    if (closed_) watched.cancel();
  }
  void Remove(Watched& watched) {
    const std::lock_guard lock(mutex_);
    watched_.erase(&watched);
  }
  AbandonedDials& abandoned() { return abandoned_; }
  void Start() {
    worker_.Start("link-watch", kWatchPeriod, [this] {
      CancelUpTo(BootTime());
      abandoned_.Prune(kWatchPeriod);
    });
  }
  void Close() {
    closed_ = true;
    CancelUpTo(Duration::max());
  }

 private:
  static constexpr Duration kWatchPeriod = std::chrono::milliseconds(250);

  void CancelUpTo(Duration time) {
    const std::lock_guard lock(mutex_);
    for (Watched* watched : watched_) {
      if (watched->deadline.load() <= time) watched->cancel();
    }
  }

  std::mutex mutex_;
  std::set<Watched*> watched_;
  std::atomic<bool> closed_ = false;
  AbandonedDials abandoned_;
  Worker worker_;
};

// A link over a stream with blocking Read and Write, which the context's TryCancel breaks.
template <typename Context, typename Stream>
class StreamLink : public Link {
 public:
  StreamLink(Watchdog& watchdog, Context& context, Stream* stream)
      : watchdog_(watchdog), stream_(stream), watched_{[&context] { context.TryCancel(); }} {
    watchdog_.Add(watched_);
  }
  ~StreamLink() override { watchdog_.Remove(watched_); }

  Status Send(const peer::Frame& frame, Duration timeout) override {
    return Within(timeout, [&] { return stream_->Write(frame); });
  }
  Status Receive(peer::Frame& frame, Duration timeout) override {
    TRY(Within(timeout, [&] { return stream_->Read(&frame); }));
    return frame.refusal().empty() ? Ok() : Error(frame.refusal());
  }
  void Cancel() override { watched_.cancel(); }
  std::string dialer_certificate() const override { return dialer_certificate_; }

  template <typename Call>
  Status Within(Duration timeout, Call call) {
    const Duration deadline = BootTime() + timeout;
    watched_.deadline = deadline;
    const bool done = call();
    watched_.deadline = Duration::max();
    if (done) return Ok();
    return Error(BootTime() < deadline ? "the connection failed" : "it does not answer");
  }
  void set_stream(Stream* stream) { stream_ = stream; }
  void set_dialer_certificate(std::string pem) { dialer_certificate_ = std::move(pem); }

 private:
  Watchdog& watchdog_;
  Stream* stream_;
  Watchdog::Watched watched_;
  std::string dialer_certificate_;
};

}  // namespace holdfast
