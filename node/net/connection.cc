#include "node/net/connection.h"

#include <utility>

#include "base/clock.h"
#include "node/command/blocked_command.h"
#include "node/command/dispatcher.h"
#include "node/config/settings.h"
#include "node/engine/shard_worker.h"
#include "node/net/connection_pool.h"

namespace holdfast {
namespace {

constexpr size_t kFlushBytes = size_t{64} << 10;
// Other connections get their turn after this many batches.
constexpr int kBatchesInARow = 64;
// A connection that has been silent for this long gives up the buffers that it has grown.
constexpr int64_t kIdleMs = 1000;
constexpr size_t kIdleReplyBytes = 1024;

}  // namespace

Connection::Connection(ConnectionPool& pool, const Endpoints& ends, bool on_sentinel_port,
                       std::unique_ptr<Socket> socket)
    : Client(pool.dispatcher(), pool.worker(), ends, on_sentinel_port),
      pool_(pool),
      socket_(std::move(socket)),
      writer_(*socket_, worker.engine().marks(), stats),
      reader_(*this, pool.batches(), writer_),
      limits_(*this, reader_.input(), writer_.queue()) {}

void Connection::TurnAway(const Status& error) {
  writer_.staged().Error(error.message());
  writer_.Finish(/*with_staged=*/true);
}

void Connection::OnRead(size_t size) {
  worker.RunWaitingParts();
  reading_ = false;
  if (closed_) return;
  reader_.input().Filled(size);
  if (size == 0) input_ended_ = true;
  if (renews_leases && size != 0) *heard_ms = MonotonicMs();
  report.bytes_in += size;
  report.active_ms = worker.coarse_ms();
  stats.Add(Counter::kInputBytes, size);
  stats.Add(Counter::kReads);
  limits_.InputPassed() ? Close() : Pump(Sending::kInBurst);
}

void Connection::OnReadCancelled() {
  reading_ = false;
  if (closed_ || reader_.running()) return;
  reader_.input().Shrink();
  Pump();
}

void Connection::OnWritable() {
  writer_.NoteWritable();
  report.active_ms = worker.coarse_ms();
  Pump();
}

void Connection::Proceed() { Pump(); }

void Connection::Pump(Sending sending) {
  if (closed_) return;
  in_burst_ = false;
  if (reader_.running()) return Flush();

  Next next = Next::kGoOn;
  const uint64_t progress = worker.engine().progress();
  for (int batches = 0; next == Next::kGoOn && !closed_; ++batches) {
    if (has_mail()) ReadMail();
    if (writer_.staged().size() >= kFlushBytes || writer_.staged().overflowed()) Flush();
    if (closed_ || waiting || withholds_replies() || close_after_reply || backlogged()) break;
    if (batches == kBatchesInARow) {
      if (!std::exchange(yielded_, true)) {
        worker.loop().Post([self = Self()] {
          self->yielded_ = false;
          self->Pump();
        });
      }
      break;
    }
    next = reader_.input().unread().empty() ? Next::kNeedsInput : RunNext();
  }
  if (closed_ || reader_.running() || withholds_replies()) return;

  // Held replies too, since the log is woken before the burst and may release them at once.
  if (sending == Sending::kInBurst && next == Next::kNeedsInput && writer_.staged_are_next()) {
    in_burst_ = true;
    report.delayed = false;
    return pool_.SendSoon(Self());
  }
  EndRound(next, progress);
}

inline Connection::Next Connection::RunNext() {
  const Next next = reader_.RunNext();
  if (next == Next::kNeedsSubmit) {
    Submit();
  } else if (next == Next::kMustClose) {
    Close();
  } else if (closed_ || waiting) {
    AfterBatch();
  }
  return next;
}

void Connection::Submit() {
  reader_.Submit([self = Self(), progress = worker.engine().progress()] {
    self->worker.RunWaitingParts();
    const Next next = self->reader_.FinishBatch();
    self->AfterBatch();
    // A batch that met a pause must not be tried again at once.
    next == Next::kNeedsProgress && !self->closed_ ? self->EndRound(next, progress) : self->Pump();
  });
}

void Connection::AfterBatch() {
  if (closed_) return Leave();
  if (const auto blocked = waiting ? waiter() : nullptr; blocked && blocked->timeout_ms != 0) {
    timeout_ = worker.loop().After(blocked->timeout_ms, [this] { Unblock(Ok()); });
  }
}

void Connection::EndRound(Next next, uint64_t progress_seen) {
  report.delayed = next == Next::kNeedsProgress;
  if (next == Next::kNeedsProgress) AwaitProgress(progress_seen);
  const bool was_backlogged = backlogged();
  Flush();
  if (closed_) return;
  if (was_backlogged && !backlogged()) worker.loop().Post([self = Self()] { self->Pump(); });

  // As in Redis, the requests of a client that has hung up end at one that is blocked or paused.
  if (hung_up()) {
    const std::shared_ptr<BlockedCommand> blocked = waiter();
    if (blocked != nullptr && blocked->Cancel()) return Close();
    if (report.delayed && worker.engine().admission().writes_paused()) return Close();
  }
  if (writer_.queue().size() == 0 &&
      ((close_after_reply && !waiting) || (input_ended_ && next == Next::kNeedsInput))) {
    return Close();
  }
  ReadMore();
}

void Connection::DropReplies() {
  writer_.DropAll();
  worker.loop().Post([self = Self()] { self->Pump(); });
}

void Connection::ReadMail() {
  Reply& staged = writer_.staged();
  staged.set_resp3(resp3);
  for (const Mail& mail : TakeMail()) {
    const Reply::Mark start = staged.mark();
    mail.write(*this, staged);
    writer_.HoldStaged(mail.hold);
    if (!mail.answers) continue;
    EndAnsweredWait(mail.hold);
    reader_.FinishAnswered(start);
  }
  if (limits_.MessagesPassed(staged.size())) Close();
}

void Connection::EndAnsweredWait(const Hold& answer_hold) {
  hold.Add(answer_hold);
  // Even a timeout tells what the command saw when it began to wait, and no reply had that hold.
  writer_.HoldStaged(hold);
  report.commands += 1;
  if (const std::shared_ptr<BlockedCommand> blocked = waiter(); blocked && blocked->uncounted) {
    CommandStats& counts = stats.command(blocked->request.command().id);
    counts.calls += 1;
    counts.AddTime(blocked->first_run_ns, 1, worker.settings()->latency_tracking);
  }
  timeout_ = nullptr;
  report.active_ms = worker.coarse_ms();
  EndWait();
}

void Connection::Flush() {
  using enum OutputQueue::State;
  const bool with_staged = !reader_.running();
  if (closed_ || (with_staged && withholds_replies())) return;
  const bool was_in_burst = std::exchange(in_burst_, false);
  if (const Reply& staged = writer_.staged();
      with_staged && (staged.overflowed() || staged.size() > staged.limit())) {
    limits_.NoteReplyPassed();
    return Close();
  }

  const uint64_t progress = worker.engine().progress();
  const OutputQueue::State state = writer_.Send(with_staged);
  if (state == kLost) return Close();
  if (state == kBroken) DropReplies();
  if (state == kHeld) AwaitProgress(progress);
  if (state == kSocketFull) socket_->AwaitWritable(Self());
  // A burst is followed by the end of the round, which reports.
  if (!was_in_burst || state != kEmpty) limits_.Report();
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
  socket_->Read(reader_.Room(), Self());
}

bool Connection::CanShrink() const {
  const Reply& staged = writer_.staged();
  return !reader_.running() && !closed_ && worker.coarse_ms() - report.active_ms >= kIdleMs &&
         staged.empty() && (staged.capacity() > kIdleReplyBytes || reader_.input().CanShrink());
}

void Connection::Shrink() {
  if (!CanShrink()) return;
  writer_.staged() = Reply();
  if (reading_ && reader_.input().CanShrink()) socket_->CancelRead();
}

void Connection::EverySecond() {
  stats.NoteBuffers({report.input_capacity, report.output_size});
  // Spread over most of the second, since thousands may have fallen silent together.
  if (CanShrink()) {
    shrinking_ = worker.loop().After(static_cast<int64_t>(id % 900), [this] { Shrink(); });
  }
  if (limits_.SoftLimitPassed()) return Close();

  const bool has_requests = !reader_.input().unread().empty();
  const uint64_t activity = report.commands + writer_.queue().sent();
  if (std::exchange(activity_seen_, activity) == activity && hung_up() && !reader_.running()) {
    // The copies that a WAIT asks for may never come.
    if (waiting && on_abandon) return Close();
    if (backlogged() && writer_.awaits_writable() && has_requests) return DropReplies();
  }

  const int64_t timeout = worker.settings()->timeout_seconds;
  const bool excused =
      reader_.running() || waiting || awaiting_progress_ || subscriptions.any() || monitoring;
  if (timeout == 0 || excused || worker.coarse_ms() - report.active_ms <= timeout * 1000) return;
  if (!has_requests) return Close();
  input_ended_ = true;
  DropReplies();
}

void Connection::Close() {
  if (std::exchange(closed_, true)) return;
  writer_.Finish(/*with_staged=*/in_burst_);
  socket_->Close();
  dispatcher.clients().Remove(*this);
  limits_.ReportFreed();
  if (!reader_.running()) Leave();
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
