#include "tools/benchmark/load.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <system_error>
#include <vector>

#include "storage/random.h"

namespace holdfast {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int kPatienceSeconds = 60;
constexpr int64_t kLongestLatencyUs = 1'000'000;

Status SystemFailure(std::string_view action) {
  return Error(fmt::format("cannot {}: {}", action, std::generic_category().message(errno)));
}

class Load {
 public:
  explicit Load(const LoadOptions& options) : options_(options) {}
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;

  ~Load() {
    for (const Connection& connection : connections_) close(connection.socket);
    close(epoll_);
  }

  Result<LoadReport> Run() {
    connections_.reserve(options_.connections);
    for (uint32_t i = 0; i < options_.connections; ++i) TRY(Connect());

    const std::clock_t cpu_start = std::clock();
    const Clock::time_point start = Clock::now();
    end_ = start + std::chrono::duration_cast<Clock::duration>(Seconds(options_.seconds));
    for (Connection& connection : connections_) TRY(SendNext(connection, start));
    std::vector<epoll_event> events(connections_.size());
    while (waiting_ > 0) {
      const int ready = epoll_wait(epoll_, events.data(), static_cast<int>(events.size()),
                                   kPatienceSeconds * 1000);
      if (ready == 0) return Error(fmt::format("no reply for {} s", kPatienceSeconds));
      if (ready < 0 && errno != EINTR) return SystemFailure("wait for replies");
      for (int i = 0; i < ready; ++i) TRY(Receive(connections_[events[i].data.u64]));
    }
    return LoadReport{.operations = operations_,
                      .seconds = Seconds(Clock::now() - start).count(),
                      .cpu_seconds = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC,
                      .median_us = LatencyAt(500),
                      .p99_us = LatencyAt(990),
                      .p999_us = LatencyAt(999)};
  }

 private:
  struct Connection {
    int socket;
    std::string replies;
    std::string_view awaited;  // What is left of them.
    Clock::time_point sent_at;
  };

  Status Connect() {
    const int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    if (descriptor < 0) return SystemFailure("open a socket");
    epoll_event event = {.events = EPOLLIN, .data = {.u64 = connections_.size()}};
    connections_.push_back({descriptor});
    const sockaddr_in address = {AF_INET, htons(options_.port), {htonl(INADDR_LOOPBACK)}};
    const timeval patience = {.tv_sec = kPatienceSeconds};
    const int on = 1;
    if (setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) != 0 ||
        setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) != 0 ||
        connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
        epoll_ctl(epoll_, EPOLL_CTL_ADD, descriptor, &event) != 0) {
      return SystemFailure(fmt::format("connect to port {}", options_.port));
    }
    return Ok();
  }

  uint32_t NextItem() {
    if (options_.order == ItemOrder::kEach) return static_cast<uint32_t>(operations_);
    if (options_.order == ItemOrder::kUniform) return random_.Below(options_.items);
    const double share = std::ldexp(static_cast<double>(random_.Next() >> 32), -32);
    return static_cast<uint32_t>(std::pow(options_.items + 1.0, share)) - 1;
  }

  void Add(const Exchange& exchange, Connection& connection) {
    Items items = {};
    for (size_t i = 0; i < exchange.request.items(); ++i) items[i] = NextItem();
    exchange.request.AppendTo(requests_, items);
    exchange.reply.AppendTo(connection.replies, items);
  }

  Status SendNext(Connection& connection, Clock::time_point now) {
    const bool fills = options_.order == ItemOrder::kEach;
    const uint64_t count = fills
                               ? std::min<uint64_t>(options_.pipeline, options_.items - operations_)
                               : options_.pipeline;
    if (fills ? count == 0 : now >= end_) return Ok();
    requests_.clear();
    connection.replies.clear();
    for (uint64_t i = 0; i < count; ++i, ++operations_) {
      Add(options_.exchanges[random_.Below(options_.exchanges.size())], connection);
    }
    if (options_.closing) Add(*options_.closing, connection);
    connection.awaited = connection.replies;
    connection.sent_at = now;
    ++waiting_;
    for (std::string_view rest = requests_; !rest.empty();) {
      const ssize_t sent = send(connection.socket, rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent < 0) return SystemFailure("send");
      rest.remove_prefix(sent);
    }
    return Ok();
  }

  Status Receive(Connection& connection) {
    const ssize_t size = recv(connection.socket, input_.data(), input_.size(), 0);
    if (size < 0) return SystemFailure("receive");
    if (size == 0) return Error("the server closed a connection");
    const std::string_view received(input_.data(), size);
    std::string_view wrong = received;
    Match(wrong, connection.awaited);
    if (!wrong.empty()) return WrongReply(received, received.size() - wrong.size());
    if (!connection.awaited.empty()) return Ok();

    const Clock::time_point now = Clock::now();
    const int64_t latency = (now - connection.sent_at) / std::chrono::microseconds(1);
    ++batches_by_latency_[std::min(latency, kLongestLatencyUs)];
    ++batches_;
    --waiting_;
    return SendNext(connection, now);
  }

  static Status WrongReply(std::string_view received, size_t first_wrong) {
    constexpr size_t kShownBytes = 200;
    const size_t line_end = received.substr(0, first_wrong).rfind('\n');
    received.remove_prefix(line_end == std::string_view::npos ? 0 : line_end + 1);
    return Error(fmt::format("wrong reply: {}",
                             received.substr(0, std::min(received.find('\r'), kShownBytes))));
  }

  uint64_t LatencyAt(uint64_t per_mille) const {
    uint64_t latency = 0;
    for (uint64_t seen = batches_by_latency_[0]; seen * 1000 < batches_ * per_mille;) {
      seen += batches_by_latency_[++latency];
    }
    return latency;
  }

  const LoadOptions options_;
  const int epoll_ = epoll_create1(0);
  std::vector<Connection> connections_;
  std::string requests_;
  std::vector<char> input_ = std::vector<char>(1U << 16);
  std::vector<uint64_t> batches_by_latency_ = std::vector<uint64_t>(kLongestLatencyUs + 1);
  Random random_{1};
  Clock::time_point end_;
  uint64_t operations_ = 0;
  uint64_t batches_ = 0;
  size_t waiting_ = 0;
};

}  // namespace

Result<LoadReport> RunLoad(const LoadOptions& options) { return Load(options).Run(); }

}  // namespace holdfast
