#include "tools/benchmark/load.h"

#include <fmt/core.h>
#include <sys/epoll.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <future>
#include <numeric>
#include <system_error>
#include <vector>

#include "base/clock.h"
#include "base/random.h"
#include "base/resp/connection.h"

namespace holdfast {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::chrono::seconds kPatience(60);
constexpr int64_t kLongestLatencyUs = 1'000'000;

Status SystemFailure(std::string_view action) {
  return Error(fmt::format("cannot {}: {}", action, std::generic_category().message(errno)));
}

// How many pipelines took each number of microseconds.
using Latencies = std::vector<uint32_t>;

uint64_t LatencyAt(const Latencies& latencies, uint64_t per_mille) {
  const uint64_t all = std::accumulate(latencies.begin(), latencies.end(), uint64_t{0});
  uint64_t latency = 0;
  for (uint64_t seen = latencies[0]; seen * 1000 < all * per_mille;) seen += latencies[++latency];
  return latency;
}

// One thread's share of the connections and, if each item comes once, of the items.
class alignas(64) Load {
 public:
  Load(const LoadOptions& options, uint32_t thread)
      : options_(options),
        connection_count_(Before(options.connections, thread + 1) -
                          Before(options.connections, thread)),
        first_item_(Before(options.items, thread)),
        item_count_(Before(options.items, thread + 1) - first_item_),
        random_(thread + 1) {}
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;

  Status ConnectAll() {
    while (clients_.size() < connection_count_) TRY(Connect());
    return Ok();
  }

  Status Run(Clock::time_point end) {
    const int64_t cpu_start = ReadClockNs(CLOCK_THREAD_CPUTIME_ID);
    end_ = end;
    for (Client& client : clients_) TRY(SendNext(client, Clock::now()));
    std::vector<epoll_event> events(clients_.size());
    while (waiting_ > 0) {
      const int ready = epoll_wait(epoll_.fd(), events.data(), static_cast<int>(events.size()),
                                   kPatience / std::chrono::milliseconds(1));
      if (ready == 0) return Error(fmt::format("no reply for {} s", kPatience.count()));
      if (ready < 0 && errno != EINTR) return SystemFailure("wait for replies");
      for (int i = 0; i < ready; ++i) TRY(Receive(clients_[events[i].data.u64]));
    }
    cpu_ns_ = ReadClockNs(CLOCK_THREAD_CPUTIME_ID) - cpu_start;
    return Ok();
  }

  void AddTo(LoadReport& report, Latencies& latencies) const {
    report.operations += operations_;
    report.cpu_seconds = std::max(report.cpu_seconds, static_cast<double>(cpu_ns_) / 1e9);
    std::ranges::transform(latencies, latencies_, latencies.begin(), std::plus());
  }

 private:
  struct Client {
    resp::Connection link;
    std::string replies;
    std::string_view awaited;  // What is left of them.
    Clock::time_point sent_at;
  };

  // How much of `total` goes to the threads before this one.
  uint32_t Before(uint64_t total, uint32_t thread) const {
    return static_cast<uint32_t>(total * thread / options_.threads);
  }

  Status Connect() {
    Result<resp::Connection> link =
        resp::Connection::Open({.address = {"127.0.0.1", static_cast<uint16_t>(options_.port)},
                                .connect_timeout = kPatience,
                                .timeout = kPatience});
    if (!link.ok())
      return link.status().Within(fmt::format("cannot connect to port {}", options_.port));
    epoll_event event = {.events = EPOLLIN, .data = {.u64 = clients_.size()}};
    if (epoll_ctl(epoll_.fd(), EPOLL_CTL_ADD, link->fd(), &event) != 0) {
      return SystemFailure("wait for replies");
    }
    clients_.push_back({*std::move(link)});
    return Ok();
  }

  uint32_t NextItem() {
    if (options_.order == ItemOrder::kEach) return first_item_ + static_cast<uint32_t>(operations_);
    if (options_.order == ItemOrder::kUniform) return random_.Below(options_.items);
    const double share = std::ldexp(static_cast<double>(random_.Next() >> 32), -32);
    return static_cast<uint32_t>(std::pow(options_.items + 1.0, share)) - 1;
  }

  void Add(const Exchange& exchange, Client& client) {
    Items items = {};
    for (size_t i = 0; i < exchange.request.items(); ++i) items[i] = NextItem();
    exchange.request.AppendTo(requests_, items);
    exchange.reply.AppendTo(client.replies, items);
  }

  Status SendNext(Client& client, Clock::time_point now) {
    const bool fills = options_.order == ItemOrder::kEach;
    const uint64_t count = fills ? std::min<uint64_t>(options_.pipeline, item_count_ - operations_)
                                 : options_.pipeline;
    if (fills ? count == 0 : now >= end_) return Ok();
    requests_.clear();
    client.replies.clear();
    for (uint64_t i = 0; i < count; ++i, ++operations_) {
      Add(options_.exchanges[random_.Below(options_.exchanges.size())], client);
    }
    if (options_.closing) Add(*options_.closing, client);
    client.awaited = client.replies;
    client.sent_at = now;
    ++waiting_;
    return client.link.SendBytes(requests_);
  }

  Status Receive(Client& client) {
    TRY(const size_t size, client.link.ReceiveBytes(input_));
    const std::string_view received(input_.data(), size);
    std::string_view wrong = received;
    Match(wrong, client.awaited);
    if (!wrong.empty()) return WrongReply(received, received.size() - wrong.size());
    if (!client.awaited.empty()) return Ok();

    const Clock::time_point now = Clock::now();
    const int64_t latency = (now - client.sent_at) / std::chrono::microseconds(1);
    ++latencies_[std::min(latency, kLongestLatencyUs)];
    --waiting_;
    return SendNext(client, now);
  }

  const LoadOptions options_;
  const uint32_t connection_count_;
  const uint32_t first_item_;
  const uint32_t item_count_;
  const OwnedDescriptor epoll_{epoll_create1(0)};
  std::vector<Client> clients_;
  std::string requests_;
  std::vector<char> input_ = std::vector<char>(1U << 16);
  Latencies latencies_ = Latencies(kLongestLatencyUs + 1);
  Random random_;
  Clock::time_point end_;
  uint64_t operations_ = 0;
  int64_t cpu_ns_ = 0;
  size_t waiting_ = 0;
};

}  // namespace

Result<LoadReport> RunLoad(LoadOptions options) {
  options.threads = std::min(options.threads, options.connections);
  std::deque<Load> loads;
  for (uint32_t i = 0; i < options.threads; ++i) TRY(loads.emplace_back(options, i).ConnectAll());

  const Clock::time_point start = Clock::now();
  const auto end = start + std::chrono::duration_cast<Clock::duration>(Seconds(options.seconds));
  std::vector<std::future<Status>> outcomes;
  outcomes.reserve(loads.size());
  for (Load& load : loads)
    outcomes.push_back(std::async(std::launch::async, &Load::Run, &load, end));
  for (std::future<Status>& outcome : outcomes) TRY(outcome.get());

  LoadReport report = {.seconds = Seconds(Clock::now() - start).count()};
  Latencies latencies(kLongestLatencyUs + 1);
  for (const Load& load : loads) load.AddTo(report, latencies);
  report.median_us = LatencyAt(latencies, 500);
  report.p99_us = LatencyAt(latencies, 990);
  report.p999_us = LatencyAt(latencies, 999);
  return report;
}

}  // namespace holdfast
