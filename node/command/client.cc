#include "node/command/client.h"

#include "base/clock.h"
#include "node/features/diagnostics/monitors.h"
#include "node/engine/engine.h"
#include "node/features/pubsub/broker.h"
#include "node/features/tracking/tracking.h"
#include "node/engine/blocking.h"
#include "node/features/cache/fill_leases.h"
#include "node/engine/shard_worker.h"
#include "node/features/transactions/watch.h"

namespace holdfast {
namespace {

// Mail piles up only while the client's own command or thread is stuck.
constexpr size_t kMaxMailBytes = size_t{1} << 30;

}  // namespace

Client::Client(ShardWorker& home, uint64_t client_id, Endpoints ends, bool on_sentinel_port)
    : worker(home),
      id(client_id),
      endpoints(std::move(ends)),
      is_sentinel(on_sentinel_port),
      created_ms(MonotonicMs()) {
  report.active_ms = created_ms;
}

Client::~Client() = default;

void Client::Send(Mail mail) {
  {
    const std::lock_guard lock(mutex_);
    mail_bytes_ += sizeof mail + mail.bytes;
    if (mail_bytes_ > kMaxMailBytes) return Kill();
    mail_.push_back(std::move(mail));
    if (has_mail_.exchange(true)) return;
  }
  worker.loop().Post([self = shared_from_this()] { self->Proceed(); });
}

std::vector<Mail> Client::TakeMail() {
  const std::lock_guard lock(mutex_);
  has_mail_ = false;
  mail_bytes_ = 0;
  return std::exchange(mail_, {});
}

void Client::Answer(std::function<Status(Reply&)> answer) {
  const auto write = [answer = std::move(answer)](Client& client, Reply& reply) {
    const Reply::Mark start = reply.mark();
    if (const Status status = answer(reply); !status.ok()) {
      reply.Rewind(start);
      reply.Error(status.message());
      client.worker.stats().AddError(status.message());
      client.worker.stats().command(client.report.last_command.get()->id).failed += 1;
    }
  };
  Send({.write = write, .answers = true});
}

bool Client::Unblock(const Status& error) {
  const std::shared_ptr<Waiter> blocked = waiter();
  if (blocked == nullptr || !blocked->Cancel()) return false;
  Answer([error, blocked](Reply& reply) {
    blocked->write_timeout != nullptr ? blocked->write_timeout(reply) : reply.NullArray();
    return error;
  });
  return true;
}

void Client::Kill() {
  if (killed_.exchange(true)) return;
  worker.loop().Post([self = shared_from_this()] { self->Close(); });
}

ClientLabels Client::labels() const {
  const std::lock_guard lock(mutex_);
  return labels_;
}

void Client::ChangeLabels(const std::function<void(ClientLabels&)>& change) {
  const std::lock_guard lock(mutex_);
  change(labels_);
}

std::shared_ptr<Waiter> Client::waiter() const {
  const std::lock_guard lock(mutex_);
  return waiter_;
}

void Client::BeginWait(std::shared_ptr<Waiter> blocked) {
  waiting = true;
  const std::lock_guard lock(mutex_);
  waiter_ = std::move(blocked);
}

std::function<void(bool)> Client::WithholdReplies() {
  ++withholds_;
  return [self = shared_from_this()](bool release) {
    if (!release) return self->Kill();
    self->Send({.write = [](Client& client, Reply&) { --client.withholds_; }});
  };
}

void Client::EndWait() {
  waiting = false;
  on_abandon = nullptr;
  std::shared_ptr<Waiter> blocked;
  {
    const std::lock_guard lock(mutex_);
    blocked.swap(waiter_);
  }
  if (blocked == nullptr) return;
  blocked->Cancel();
  ForgetWaiter(worker, std::move(blocked));
}

void Client::EndTransaction() {
  transaction.reset();
  EndWatch(worker, std::exchange(watch, nullptr));
  report.queued = -1;
  report.queued_bytes = 0;
  report.watched = 0;
}

void Client::EndEverything() {
  Node& node = worker.node();
  EndTransaction();
  node.BrokerFor(*this).UnsubscribeFromAll(*this);
  node.trackers().Stop(*this);
  node.monitors().Remove(*this);
  keeps_locks_alive = false;
  DisownFillLeases(*this);
}

bool Client::TrackingWanted() const {
  switch (tracker->mode) {
    case Tracker::Mode::kEveryRead:
      return true;
    case Tracker::Mode::kOptIn:
      return caching == Caching::kYes;
    case Tracker::Mode::kOptOut:
      return caching != Caching::kNo;
    case Tracker::Mode::kBroadcast:
      break;
  }
  return false;
}

}  // namespace holdfast
