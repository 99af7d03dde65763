#include "node/command/client.h"

#include <fmt/core.h>

#include "node/command/blocked_command.h"
#include "node/command/dispatcher.h"
#include "node/command/transaction.h"
#include "node/engine/blocking.h"
#include "node/engine/runtime.h"
#include "node/engine/shard_worker.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

// Mail piles up only while the client's own command or thread is stuck.
constexpr size_t kMaxMailBytes = size_t{1} << 30;

}  // namespace

Client::Client(Dispatcher& owner, ShardWorker& home, Endpoints ends, bool on_sentinel_port)
    : Session(home, owner.clients().NextId()),
      dispatcher(owner),
      stats(owner.of_worker(home.index()).stats),
      endpoints(std::move(ends)),
      is_sentinel(on_sentinel_port),
      created_ms(home.engine().runtime().MonotonicMs()) {
  report.active_ms = created_ms;
}

Client::~Client() = default;

void Client::Send(Mail mail) {
  if (AddMail(std::move(mail)))
    worker.loop().Post([self = shared_from_this()] { self->Proceed(); });
}

bool Client::AddMail(Mail&& mail) {
  const std::lock_guard lock(mutex_);
  mail_bytes_ += sizeof mail + mail.bytes;
  if (mail_bytes_ > kMaxMailBytes) {
    Kill();
    return false;
  }
  const bool first = mail_.empty();
  if (first) mail_.reserve(mail_expected_);
  mail_.push_back(std::move(mail));
  if (first) has_mail_ = true;
  return first;
}

std::vector<Mail> Client::TakeMail() {
  const std::lock_guard lock(mutex_);
  has_mail_ = false;
  mail_bytes_ = 0;
  mail_expected_ = mail_.size();
  return std::exchange(mail_, {});
}

void Client::Answer(std::function<Status(Reply&)> answer) {
  const auto write = [answer = std::move(answer)](Client& client, Reply& reply) {
    const Reply::Mark start = reply.mark();
    if (const Status status = answer(reply); !status.ok()) {
      reply.Rewind(start);
      reply.Error(status.message());
      client.stats.AddError(status.message());
      client.stats.command(client.report.last_command.get()->id).failed += 1;
    }
  };
  Send({.write = write, .answers = true});
}

bool Client::Unblock(const Status& error) {
  const std::shared_ptr<BlockedCommand> blocked = waiter();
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

std::shared_ptr<BlockedCommand> Client::waiter() const {
  const std::lock_guard lock(mutex_);
  return waiter_;
}

void Client::BeginWait(std::shared_ptr<BlockedCommand> blocked) {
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

void Client::TermEnds() {
  if (is_sentinel) return;
  if (!asked_to_step_down || worker.engine().marks().FateOf(hold) != Fate::kCommitted)
    return Close();
  hold = {};
}

void Client::EndWait() {
  waiting = false;
  on_abandon = nullptr;
  asked_to_step_down = false;
  std::shared_ptr<BlockedCommand> blocked;
  {
    const std::lock_guard lock(mutex_);
    blocked.swap(waiter_);
  }
  if (blocked == nullptr) return;
  blocked->Cancel();
  blocked->alarm = nullptr;
  ForgetWaiter(worker, std::move(blocked));
}

Watch& Client::BeginWatch() {
  if (watch == nullptr) watch = std::make_shared<Watch>();
  return *watch;
}

void Client::Queue(Request request, Reply& reply) {
  report.last_command = &request.command();
  if (!transaction->failed) {
    transaction->bytes += request.MemoryUsage();
    transaction->flags |= request.command().flags;
    transaction->requests.push_back(std::move(request));
  }
  report.queued = static_cast<int64_t>(transaction->requests.size());
  report.queued_bytes = transaction->bytes;
  reply.Raw("+QUEUED\r\n");
}

void Client::EndTransaction() {
  transaction.reset();
  if (const std::shared_ptr<Watch> ended = std::exchange(watch, nullptr); ended && ended->on_end) {
    worker.engine().scheduler().Submit(&worker, Job::Kind::kBorrow, ended->shards,
                                       [ended](Work& work) { ended->on_end(work, *ended); });
  }
  report.queued = -1;
  report.queued_bytes = 0;
  report.watched = 0;
}

void Client::NoteFailure(const Command& command) {
  if (command.condition != nullptr) BeginWatch().broken = true;
}

void Client::EndEverything() {
  EndTransaction();
  extensions.End(*this);
  renews_leases = false;
}

void LogClosing(const Client& client, std::string_view why) {
  LogWarning(fmt::format("Closing client {} ({}): {}", client.id, client.endpoints.remote, why));
}

}  // namespace holdfast
