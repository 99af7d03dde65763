// Connection: from bytes to batches.
#include <fmt/core.h>

#include "node/command/batch/gate.h"
#include "node/command/command_table.h"
#include "node/config/settings.h"
#include "node/features/locks/guard.h"
#include "node/net/connection.h"
#include "node/engine/engine.h"
#include "node/command/batch/batch.h"
#include "node/engine/blocking.h"
#include "node/engine/shard_worker.h"

namespace holdfast {

using Outcome = RequestParser::Outcome;

// As in Redis, so that a limit that was set too low by mistake can be seen and put right.
constexpr uint64_t kLeastReplyLimit = uint64_t{16} << 10;

Connection::Next Connection::RunNext() {
  if (endpoints.primary_only && !node_.leading()) {
    Close();
    return Next::kGoOn;
  }
  const Settings& settings = *worker.settings();
  const RequestParser::Limits limits{settings.proto_max_bulk_len, login.authenticated};
  const uint64_t reply_limit = settings.client_output_buffer_limit.normal.hard_bytes;
  staged_.set_limit(reply_limit != 0 ? std::max(reply_limit, kLeastReplyLimit) : SIZE_MAX);
  staged_.set_resp3(resp3);
  request_start_ = staged_.mark();

  const Gate gate(node_, *this, settings);
  const CommandTable& table = node_.commands();
  const std::string_view input = input_.unread();
  batch_ = worker.TakeBatch();
  std::vector<std::string_view>& words = batch_->words().views;
  Next next = Next::kGoOn;
  for (size_t end = 0;;) {
    const size_t first_word = words.size();
    size_t size = 0;
    const Outcome outcome = parser_.Parse(input.substr(end), limits, batch_->words(), size);
    const Args args = Args(words).subspan(first_word);
    const Command* command = args.empty() ? nullptr : table.Find(args);
    if (command != nullptr && gate.Admits(*command, args)) {
      end += size;
      if (batch_->Add(*this, *command, first_word, end)) continue;
    }
    // Whatever cannot join the batch is read again after it.
    if (!batch_->empty()) return RunBatch();

    if (outcome == Outcome::kIncomplete) {
      next = Next::kNeedsInput;
    } else if (outcome == Outcome::kMalformed) {
      staged_.Error(parser_.error());
      worker.stats().AddError(parser_.error());
      close_after_reply = true;
    } else if (args.empty()) {
      input_.Consume(size);
    } else {
      next = RunAlone(gate, command, size);
    }
    break;
  }
  if (next != Next::kRunning && batch_ != nullptr) worker.ReturnBatch(std::move(batch_));
  return next;
}

Connection::Next Connection::RunAlone(const Gate& gate, const Command* command, size_t size) {
  const Args args = batch_->words().views;
  const CommandTable& table = node_.commands();
  if (is_sentinel) command = table.FindForSentinel(args);
  if (command != nullptr) report.last_command = command;
  if (command == nullptr && (IsWord(args[0], "post") || IsWord(args[0], "host:"))) {
    // A web page can make a browser send commands in the body of such a request.
    CloseBecause("it sent an HTTP request");
    return Next::kGoOn;
  }
  const Status refusal = command == nullptr ? table.WhyNotFound(args)
                                            : gate.Refusal(*command, args, *worker.settings());
  if (!refusal.ok()) {
    Refuse(table.Resolve(args), refusal);
  } else if (gate.Delays(*command)) {
    return Next::kNeedsProgress;
  } else if (transaction != nullptr && !command->Has(kNotQueued)) {
    Queue(*command, args);
  } else {
    batch_->Add(*this, *command, 0, size);
    return RunBatch();
  }
  input_.Consume(size);
  FinishRequest(nullptr);
  return Next::kGoOn;
}

void Connection::Refuse(const Command* command, const Status& error) {
  std::string message(error.message());
  if (command != nullptr) worker.stats().command(command->id).rejected += 1;
  if (command != nullptr) NoteFailure(*this, *command);
  if (command != nullptr && command->Has(kRunsQueue)) {
    message = "EXECABORT Transaction discarded because of: " +
              message.substr(message.starts_with("ERR ") ? 4 : 0);
    EndTransaction();
  } else if (transaction != nullptr) {
    transaction->failed = true;
  }
  staged_.Error(message);
  worker.stats().AddError(message);
}

void Connection::Queue(const Command& command, Args args) {
  if (!transaction->failed) {
    transaction->bytes += transaction->requests.emplace_back(command, args).MemoryUsage();
    transaction->flags |= command.flags;
  }
  report.last_command = &command;
  report.queued = static_cast<int64_t>(transaction->requests.size());
  report.queued_bytes = transaction->bytes;
  staged_.Raw("+QUEUED\r\n");
}

Connection::Next Connection::RunBatch() {
  running_ = true;
  if (batch_->TryRun(*this, staged_)) return FinishBatch();
  batch_->Submit([self = Self(), progress = node_.progress()] {
    self->worker.RunWaitingParts();
    // A batch that met a pause must not be tried again at once.
    if (self->FinishBatch() == Next::kNeedsProgress) {
      self->EndRound(Next::kNeedsProgress, progress);
    } else {
      self->Pump();
    }
  });
  return Next::kRunning;
}

Connection::Next Connection::FinishBatch() {
  running_ = false;
  const size_t executed = batch_->executed();
  // The parser may be part of the way through a request that is now no longer the next.
  if (executed < batch_->size()) parser_ = {};
  if (executed != 0) {
    const Command& last = batch_->last_executed();
    input_.Consume(batch_->input_executed());
    staged_hold_.Add(batch_->hold());
    hold.Add(batch_->hold());
    report.commands += executed - waiting;  // One that waits counts when it is answered.
    report.last_command = &last;
    if (!waiting) FinishRequest(&last);
  }
  worker.ReturnBatch(std::move(batch_));
  if (closed_) {
    Leave();
    return Next::kGoOn;
  }
  if (const std::shared_ptr<Waiter> blocked = waiting ? waiter() : nullptr;
      blocked && blocked->timeout_ms != 0) {
    timeout_ = worker.loop().After(blocked->timeout_ms, [this] { Unblock(Ok()); });
  }
  return executed != 0 ? Next::kGoOn : Next::kNeedsProgress;
}

// Ends what holds for one request only. Such a request is never in a batch with others.
void Connection::FinishRequest(const Command* command) {
  if (replies != Replies::kOn) {
    // What SUBSCRIBE and its kin write are pushes, not replies.
    const bool pushes =
        command != nullptr && command->family == Family::kPubSub && command->Has(kWhileSubscribed);
    if (!pushes) staged_.Rewind(request_start_);
    if (replies == Replies::kSkipThis) replies = Replies::kOn;
    if (replies == Replies::kSkipNext) replies = Replies::kSkipThis;
  }
  if (caching != Caching::kUnsaid && transaction == nullptr &&
      (command == nullptr || command->name != "client|caching")) {
    caching = Caching::kUnsaid;
  }
}

}  // namespace holdfast
