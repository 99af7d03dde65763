// Connection: its life, and the flow of bytes.
#include "node/net/connection.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "node/acl/acl.h"
#include "node/client/buffer_memory.h"
#include "node/client/client_registry.h"
#include "node/config/settings.h"
#include "node/log.h"
#include "node/node.h"
#include "node/shard/batch.h"
#include "node/shard/blocking.h"
#include "node/shard/shard_worker.h"
#include "node/tls/tls_socket.h"

namespace holdfast {
namespace {

// With this much unsent, no further request runs.
constexpr size_t kBacklogBytes = size_t{1} << 20;
// The same once the client has sent its last byte, and may never read.
constexpr size_t kLastBacklogBytes = size_t{64} << 20;
constexpr size_t kGuestInputBytes = size_t{1} << 20;
constexpr size_t kFlushBytes = size_t{64} << 10;
// Other connections get their turn after this many batches.
constexpr int kBatchesInARow = 64;
constexpr size_t kMemoryReportStep = size_t{16} << 10;
// A connection that has been silent for this long gives up the buffers that it has grown.
constexpr int64_t kIdleMs = 1000;
constexpr size_t kIdleReplyBytes = 1024;

constexpr std::string_view kDenied =
    "-DENIED Holdfast is in protected mode: no password is set, so it accepts connections from "
    "this machine alone. Set one with requirepass, or start it with --protected-mode no if the "
    "network is trusted.\r\n";
constexpr std::string_view kTooMany = "-ERR max number of clients reached\r\n";

}  // namespace

void Connection::Open(ShardWorker& worker, const Endpoints& endpoints, bool on_sentinel_port,
                      std::shared_ptr<TlsSession> tls) {
  Node& node = worker.node();
  const Settings& settings = *worker.settings();
  const int keepalive = settings.tcp_keepalive_seconds;
  std::unique_ptr<Socket> socket =
      tls == nullptr ? AdoptSocket(worker.loop(), endpoints, keepalive)
                     : AdoptTlsSocket(worker.loop(), endpoints, keepalive, std::move(tls));
  if (socket == nullptr) return;
  const auto connection =
      std::make_shared<Connection>(worker, endpoints, on_sentinel_port, std::move(socket));
  node.acl().Welcome(*connection);
  const bool denied = settings.protected_mode && !endpoints.loopback && node.acl().OpenToAll();
  if (denied || !node.clients().Add(connection, settings.maxclients)) {
    connection->socket_->Write({denied ? &kDenied : &kTooMany, 1});
    worker.stats().Add(Counter::kRejectedConnections);
    return;
  }
  worker.stats().Add(Counter::kConnections);
  worker.Adopt(connection);
  connection->ReadMore();
}

Connection::Connection(ShardWorker& home, const Endpoints& ends, bool on_sentinel_port,
                       std::unique_ptr<Socket> socket)
    : Client(home, home.node().clients().NextId(), ends, on_sentinel_port),
      node_(home.node()),
      socket_(std::move(socket)) {}

Connection::~Connection() = default;

void Connection::OnRead(size_t size) {
  worker.RunWaitingParts();
  reading_ = false;
  if (closed_) return;
  input_.Filled(size);
  if (size == 0) input_ended_ = true;
  if (keeps_locks_alive && size != 0) *heard_ms = MonotonicMs();
  report.bytes_in += size;
  report.active_ms = worker.coarse_ms();
  worker.stats().Add(Counter::kInputBytes, size);
  worker.stats().Add(Counter::kReads);
  const size_t limit =
      login.authenticated ? worker.settings()->client_query_buffer_limit : kGuestInputBytes;
  if (input_.unread().size() + report.queued_bytes > limit) {
    worker.stats().Add(Counter::kInputLimitCloses);
    return CloseBecause("its pending requests passed client-query-buffer-limit");
  }
  Pump(Sending::kInBurst);
}

void Connection::OnReadCancelled() {
  reading_ = false;
  if (closed_ || running_) return;
  input_.Shrink();
  Pump();
}

void Connection::OnWritable() {
  awaiting_writable_ = false;
  report.active_ms = worker.coarse_ms();
  Pump();
}

void Connection::Proceed() { Pump(); }

void Connection::Pump(Sending sending) {
  if (closed_) return;
  in_burst_ = false;
  if (running_) return Flush();
  Next next = Next::kGoOn;
  const uint64_t progress = node_.progress();
  for (int batches = 0; next == Next::kGoOn && !closed_; ++batches) {
    if (has_mail()) ReadMail();
    if (staged_.size() >= kFlushBytes || staged_.overflowed()) Flush();
    if (closed_ || waiting || withholds_replies() || close_after_reply || Backlogged()) break;
    if (batches == kBatchesInARow) {
      if (!std::exchange(yielded_, true)) {
        worker.loop().Post([self = Self()] {
          self->yielded_ = false;
          self->Pump();
        });
      }
      break;
    }
    next = input_.unread().empty() ? Next::kNeedsInput : RunNext();
  }
  if (closed_ || next == Next::kRunning || withholds_replies()) return;
  if (sending == Sending::kInBurst && next == Next::kNeedsInput && !staged_.empty() &&
      output_.size() == 0 && node_.marks().Allow(staged_hold_)) {
    in_burst_ = true;
    report.delayed = false;
    return worker.reply_burst().Add(Self());
  }
  EndRound(next, progress);
}

void Connection::EndRound(Next next, uint64_t progress_seen) {
  report.delayed = next == Next::kNeedsProgress;
  if (next == Next::kNeedsProgress) AwaitProgress(progress_seen);
  const bool was_backlogged = Backlogged();
  Flush();
  if (closed_) return;
  if (was_backlogged && !Backlogged()) worker.loop().Post([self = Self()] { self->Pump(); });
  // As in Redis, the requests of a client that has hung up end at one that is blocked or paused.
  if (hung_up()) {
    const std::shared_ptr<Waiter> blocked = waiter();
    if (blocked != nullptr && blocked->Cancel()) return Close();
    if (report.delayed && node_.pause().writes()) return Close();
  }
  if (output_.size() == 0 &&
      ((close_after_reply && !waiting) || (input_ended_ && next == Next::kNeedsInput))) {
    return Close();
  }
  ReadMore();
}

bool Connection::Backlogged() {
  if (output_.size() < kBacklogBytes) return false;
  if (!input_ended_) return true;
  // Well below the limit at which clients are closed, with their requests.
  const uint64_t limit = ClientMemoryLimit(*worker.settings());
  return output_.size() >= kLastBacklogBytes || (limit != 0 && output_.size() >= limit / 8);
}

void Connection::DropReplies() {
  drops_replies_ = true;
  output_.Clear();
  worker.loop().Post([self = Self()] { self->Pump(); });
}

void Connection::ReadMail() {
  staged_.set_resp3(resp3);
  for (const Mail& mail : TakeMail()) {
    const Reply::Mark start = staged_.mark();
    mail.write(*this, staged_);
    staged_hold_.Add(mail.hold);
    if (mail.answers) {
      hold.Add(mail.hold);
      report.commands += 1;
      if (const std::shared_ptr<Waiter> blocked = waiter(); blocked && blocked->uncounted) {
        CommandStats& stats = worker.stats().command(blocked->request.command().id);
        stats.calls += 1;
        stats.AddTime(blocked->first_run_ns, 1, worker.settings()->latency_tracking);
      }
      timeout_ = nullptr;
      report.active_ms = worker.coarse_ms();
      EndWait();
      request_start_ = start;
      FinishRequest(nullptr);
    }
  }
  const uint64_t limit = output_limit().hard_bytes;
  if ((subscriptions.any() || monitoring || report.redirect >= 0) && limit != 0 &&
      output_.size() + staged_.size() > limit) {
    worker.stats().Add(Counter::kOutputLimitCloses);
    CloseBecause("its unread messages passed client-output-buffer-limit");
  }
}

void Connection::Flush() {
  if (closed_ || (!running_ && withholds_replies())) return;
  in_burst_ = false;
  Reply nothing;
  Reply& ready = running_ ? nothing : staged_;
  if (ready.overflowed() || ready.size() > ready.limit()) {
    worker.stats().Add(Counter::kOutputLimitCloses);
    return CloseBecause("a reply passed client-output-buffer-limit");
  }
  const Hold ready_hold = running_ ? Hold() : std::exchange(staged_hold_, {});
  if (drops_replies_) {
    ready.Clear();
    return ReportMemory();
  }
  if (awaiting_writable_) {
    output_.Add(ready, ready_hold);
    return ReportMemory();
  }
  const uint64_t progress = node_.progress();
  const uint64_t sent_before = output_.sent();
  const OutputQueue::State state = output_.Send(*socket_, node_.marks(), ready, ready_hold);
  if (output_.sent() != sent_before) {
    worker.stats().Add(Counter::kOutputBytes, output_.sent() - sent_before);
    worker.stats().Add(Counter::kWrites);
  }
  if (state == OutputQueue::State::kBroken) {
    ready.Clear();
    DropReplies();
  }
  if (state == OutputQueue::State::kHeld) AwaitProgress(progress);
  if (state == OutputQueue::State::kSocketFull) {
    awaiting_writable_ = true;
    socket_->AwaitWritable(Self());
  }
  ReportMemory();
}

void Connection::AwaitProgress(uint64_t seen) {
  if (std::exchange(awaiting_progress_, true)) return;
  worker.AwaitProgress(
      [self = Self()] {
        self->awaiting_progress_ = false;
        self->Pump();
      },
      seen);
}

void Connection::ReadMore() {
  if (reading_ || input_ended_ || closed_) return;
  reading_ = true;
  socket_->Read(input_.Room(parser_.needed()), Self());
}

void Connection::ReportMemory() {
  report.input_size = input_.unread().size();
  report.input_capacity = input_.capacity();
  report.output_size = output_.size();
  report.output_chunks = output_.chunks();
  report.bytes_out = output_.sent();
  const size_t memory = report.memory() / kMemoryReportStep * kMemoryReportStep;
  if (memory == reported_memory_) return;
  const bool grew = memory > reported_memory_;
  const uint64_t total = node_.clients().AddMemory(static_cast<int64_t>(memory - reported_memory_));
  reported_memory_ = memory;
  if (const uint64_t limit = grew ? ClientMemoryLimit(*worker.settings()) : 0;
      limit != 0 && total > limit) {
    worker.stats().Add(Counter::kEvictedClients, node_.clients().Shed(limit));
  }
}

const OutputLimit& Connection::output_limit() {
  const OutputLimits& limits = worker.settings()->client_output_buffer_limit;
  return subscriptions.any() ? limits.pubsub : limits.normal;
}

bool Connection::CanShrink() const {
  return !running_ && !closed_ && worker.coarse_ms() - report.active_ms >= kIdleMs &&
         staged_.empty() && (staged_.capacity() > kIdleReplyBytes || input_.CanShrink());
}

void Connection::Shrink() {
  if (!CanShrink()) return;
  staged_ = Reply();
  if (reading_ && input_.CanShrink()) socket_->CancelRead();
}

void Connection::EverySecond() {
  // Spread over most of the second, since thousands may have fallen silent together.
  if (CanShrink()) {
    shrinking_ = worker.loop().After(static_cast<int64_t>(id % 900), [this] { Shrink(); });
  }
  const int64_t now = worker.coarse_ms();
  const OutputLimit limit = output_limit();
  if (limit.soft_bytes == 0 || output_.size() <= limit.soft_bytes) {
    over_soft_limit_ms_ = 0;
  } else if (over_soft_limit_ms_ == 0) {
    over_soft_limit_ms_ = now;
  } else if ((now - over_soft_limit_ms_) / 1000 >= limit.soft_seconds) {
    worker.stats().Add(Counter::kOutputLimitCloses);
    return CloseBecause("its unread replies stayed above the soft client-output-buffer-limit");
  }
  const uint64_t activity = report.commands + output_.sent();
  if (std::exchange(activity_seen_, activity) == activity && hung_up() && !running_) {
    // The copies that a WAIT asks for may never come.
    if (waiting && on_abandon) return Close();
    if (Backlogged() && awaiting_writable_ && !input_.unread().empty()) return DropReplies();
  }
  const int64_t timeout = worker.settings()->timeout_seconds;
  const bool excused =
      running_ || waiting || awaiting_progress_ || subscriptions.any() || monitoring;
  if (timeout == 0 || excused || now - report.active_ms <= timeout * 1000) return;
  if (input_.unread().empty()) return Close();
  input_ended_ = true;
  DropReplies();
}

void Connection::CloseBecause(std::string_view why) {
  LogWarning(fmt::format("Closing client {} ({}): {}", id, endpoints.remote, why));
  Close();
}

void Connection::Close() {
  if (std::exchange(closed_, true)) return;
  if (in_burst_) output_.Add(staged_, staged_hold_);
  if (Reply nothing; !awaiting_writable_ && !drops_replies_) {
    output_.Send(*socket_, node_.marks(), nothing, {});
  }
  socket_->Close();
  output_.Clear();
  node_.clients().Remove(*this);
  if (const size_t freed = std::exchange(reported_memory_, 0); freed != 0) {
    node_.clients().AddMemory(-static_cast<int64_t>(freed));
    RecountClientBuffers(node_);
  }
  if (!running_) Leave();
}

void Connection::Leave() {
  timeout_ = shrinking_ = nullptr;
  if (waiting && on_abandon) on_abandon();
  EndWait();
  EndEverything();
  TakeMail();
  worker.Forget(*this);
}

}  // namespace holdfast
