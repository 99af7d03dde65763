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
#include <thread>
#include <vector>

#include "base/clock.h"
#include "base/random.h"
#include "base/resp/connection.h"
#include "base/resp/encoding.h"
#include "base/tls/context.h"
#include "tools/benchmark/reply_counter.h"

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
  Load(const LoadOptions& options, const TlsContext* tls, uint32_t thread)
      : options_(options),
        tls_(tls),
        first_connection_(Before(options.connections, thread)),
        connection_count_(Before(options.connections, thread + 1) - first_connection_),
        listener_count_(thread == 0 ? options.listeners : 0),
        apart_(std::ranges::any_of(options.sequences,
                                   [](const Sequence& each) { return each.size() > 1; })),
        first_item_(Before(options.items, thread)),
        item_count_(Before(options.items, thread + 1) - first_item_),
        random_(thread + 1) {}
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;

  Status ConnectAll() {
    if (apart_ && options_.items / options_.elements < options_.connections) {
      return Error("a sequence needs at least as many collections as connections");
    }
    while (clients_.size() < connection_count_) TRY(Connect(options_.opening));
    for (uint32_t i = 0; i < listener_count_; ++i) TRY(Connect(options_.subscription));
    return Ok();
  }

  Status Run(Clock::time_point end) {
    const int64_t cpu_start = ReadClockNs(CLOCK_THREAD_CPUTIME_ID);
    end_ = end;
    for (uint32_t i = 0; i < connection_count_; ++i) TRY(SendNext(clients_[i], Clock::now()));
    std::vector<epoll_event> events(clients_.size());
    while (waiting_ > 0) {
      const int ready = epoll_wait(epoll_.fd(), events.data(), static_cast<int>(events.size()),
                                   kPatience / std::chrono::milliseconds(1));
      if (ready == 0) return Error(fmt::format("no reply for {} s", kPatience.count()));
      if (ready < 0 && errno != EINTR) return SystemFailure("wait for replies");
      for (int i = 0; i < ready; ++i) {
        Client& client = clients_[events[i].data.u64];
        TRY(Receive(client));
        while (tls_ != nullptr && client.link.AwaitReply({})) TRY(Receive(client));
      }
    }
    cpu_ns_ = ReadClockNs(CLOCK_THREAD_CPUTIME_ID) - cpu_start;
    return Ok();
  }

  void AddTo(LoadReport& report, Latencies& latencies) const {
    report.operations += operations_;
    for (const Client& client : clients_) report.blanks += client.counter.blanks();
    report.cpu_seconds = std::max(report.cpu_seconds, static_cast<double>(cpu_ns_) / 1e9);
    std::ranges::transform(latencies, latencies_, latencies.begin(), std::plus());
  }

 private:
  struct Client {
    resp::Connection link;
    uint32_t number;                   // Among those of its thread.
    std::span<const Exchange> unsent;  // Of its sequence.
    Items items;
    uint64_t sent;
    ReplyCounter counter;
    std::string replies;
    std::string_view awaited;  // What is left of them.
    Clock::time_point sent_at;
  };

  // How much of `total` goes to the threads before this one.
  uint32_t Before(uint64_t total, uint32_t thread) const {
    return static_cast<uint32_t>(total * thread / options_.threads);
  }

  Status Connect(const std::vector<std::string>& opening) {
    Result<resp::Connection> link =
        resp::Connection::Open({.address = {"127.0.0.1", static_cast<uint16_t>(options_.port)},
                                .connect_timeout = kPatience,
                                .timeout = kPatience,
                                .tls = tls_});
    if (!link.ok())
      return link.status().Within(fmt::format("cannot connect to port {}", options_.port));
    if (!opening.empty()) TRY(Open(*link, opening));
    epoll_event event = {.events = EPOLLIN, .data = {.u64 = clients_.size()}};
    if (epoll_ctl(epoll_.fd(), EPOLL_CTL_ADD, link->fd(), &event) != 0) {
      return SystemFailure("wait for replies");
    }
    clients_.push_back({*std::move(link), static_cast<uint32_t>(clients_.size())});
    return Ok();
  }

  // The reply may be of RESP3, which the link cannot parse.
  Status Open(resp::Connection& link, const std::vector<std::string>& request) {
    TRY(link.SendBytes(resp::EncodeRequest(request)));
    for (ReplyCounter counter; counter.replies() == 0;) {
      TRY(const size_t size, link.ReceiveBytes(input_));
      TRY(counter.Feed({input_.data(), size}));
    }
    return Ok();
  }

  uint32_t NextItem() {
    if (options_.order == ItemOrder::kEach) return first_item_ + begun_;
    if (options_.order == ItemOrder::kUniform) return random_.Below(options_.items);
    const double share = std::ldexp(static_cast<double>(random_.Next() >> 32), -32);
    return static_cast<uint32_t>(std::pow(options_.items + 1.0, share)) - 1;
  }

  void Begin(const Sequence& sequence, Client& client) {
    client.unsent = sequence;
    size_t count = 0;
    for (const Exchange& exchange : sequence) count = std::max(count, exchange.request.items());
    for (size_t i = 0; i < count; ++i) client.items[i] = NextItem();
    client.items.back() = ++begun_;
    if (!apart_ || options_.order == ItemOrder::kEach) return;
    const uint32_t shares = options_.items / options_.elements / options_.connections;
    const uint32_t collection =
        client.items[0] / options_.elements % shares * options_.connections + first_connection_ +
        client.number;
    client.items[0] = collection * options_.elements + client.items[0] % options_.elements;
  }

  void Add(const Exchange& exchange, Client& client) {
    exchange.request.AppendTo(requests_, client.items);
    exchange.reply.AppendTo(client.replies, client.items);
    ++client.sent;
  }

  Status SendNext(Client& client, Clock::time_point now) {
    requests_.clear();
    client.replies.clear();
    const bool late = now >= end_ && client.sent != 0;
    for (uint32_t i = 0; i < options_.pipeline; ++i, ++operations_) {
      if (client.unsent.empty()) {
        if (options_.order == ItemOrder::kEach ? begun_ == item_count_ : late) break;
        Begin(options_.sequences[random_.Below(options_.sequences.size())], client);
      }
      Add(client.unsent.front(), client);
      client.unsent = client.unsent.subspan(1);
    }
    if (requests_.empty()) return Ok();
    if (options_.closing) Add(*options_.closing, client);
    client.awaited = client.replies;
    client.sent_at = now;
    ++waiting_;
    return client.link.SendBytes(requests_);
  }

  // Whether the pipeline has all its replies now.
  Result<bool> Check(Client& client, std::string_view received) const {
    if (!options_.exact) {
      TRY(client.counter.Feed(received));
      return client.counter.replies() == client.sent;
    }
    std::string_view wrong = received;
    Match(wrong, client.awaited);
    if (!wrong.empty()) return WrongReply(received, received.size() - wrong.size());
    return client.awaited.empty();
  }

  Status Receive(Client& client) {
    TRY(const size_t size, client.link.ReceiveBytes(input_));
    if (client.number >= connection_count_) return Ok();
    TRY(const bool whole, Check(client, {input_.data(), size}));
    if (!whole) return Ok();

    const Clock::time_point now = Clock::now();
    const int64_t latency = (now - client.sent_at) / std::chrono::microseconds(1);
    ++latencies_[std::min(latency, kLongestLatencyUs)];
    --waiting_;
    return SendNext(client, now);
  }

  const LoadOptions options_;
  const TlsContext* const tls_;
  const uint32_t first_connection_;
  const uint32_t connection_count_;
  const uint32_t listener_count_;
  const bool apart_;  // Each connection keeps to collections of its own.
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
  uint32_t begun_ = 0;  // Sequences.
  int64_t cpu_ns_ = 0;
  size_t waiting_ = 0;
};

}  // namespace

Result<LoadReport> RunLoad(LoadOptions options) {
  options.threads = std::min(options.threads, options.connections);
  std::shared_ptr<const TlsContext> tls;
  if (options.tls) {
    TRY(tls, TlsContext::Load(TlsRole::kClient, {.check = TlsCheck::kNone}));
  }
  std::deque<Load> loads;
  for (uint32_t i = 0; i < options.threads; ++i) {
    TRY(loads.emplace_back(options, tls.get(), i).ConnectAll());
  }

  clockid_t server_clock = 0;
  errno = clock_getcpuclockid(static_cast<pid_t>(options.pid), &server_clock);
  if (errno != 0) return SystemFailure("read the server's CPU time");
  const int64_t server_start = ReadClockNs(server_clock);
  const Clock::time_point start = Clock::now();
  const auto end = start + std::chrono::duration_cast<Clock::duration>(Seconds(options.seconds));
  std::vector<std::future<Status>> outcomes;
  outcomes.reserve(loads.size());
  for (Load& load : loads)
    outcomes.push_back(std::async(std::launch::async, &Load::Run, &load, end));
  for (std::future<Status>& outcome : outcomes) TRY(outcome.get());

  LoadReport report = {.seconds = Seconds(Clock::now() - start).count()};
  if (options.pid != 0) {
    // Another process's clock lacks the latest time of a thread that is still running.
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    report.server_cpu_seconds = static_cast<double>(ReadClockNs(server_clock) - server_start) / 1e9;
  }
  Latencies latencies(kLongestLatencyUs + 1);
  for (const Load& load : loads) load.AddTo(report, latencies);
  report.median_us = LatencyAt(latencies, 500);
  report.p99_us = LatencyAt(latencies, 990);
  report.p999_us = LatencyAt(latencies, 999);
  return report;
}

}  // namespace holdfast
