#include "node/net/request_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "node/command/batch/batch_pool.h"
#include "node/command/batch/gate.h"
#include "node/command/client.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/command/transaction.h"
#include "node/engine/shard_worker.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

using Outcome = RequestParser::Outcome;

// As in Redis, so that a limit that was set too low by mistake can be seen and put right.
constexpr uint64_t kLeastReplyLimit = uint64_t{16} << 10;

// A web page can make a browser send commands in the body of such a request.
bool LooksLikeHttp(Args args) { return IsWord(args[0], "post") || IsWord(args[0], "host:"); }

// Another huge write would have to be made room for at once, while all clients wait.
bool AwaitsRoom(const Client& client, const Command& command, size_t request_bytes) {
  return request_bytes >= MemoryLimit::kHugeWriteBytes && command.Has(kGrows | kMayWrite) &&
         client.worker.engine().memory().catching_up();
}

}  // namespace

RequestReader::RequestReader(Client& client, BatchPool& batches, ReplyWriter& replies)
    : client_(client), batches_(batches), replies_(replies) {}

RequestReader::~RequestReader() = default;

RequestReader::Next RequestReader::RunNext() {
  if (client_.endpoints.primary_only && !client_.worker.engine().leading()) return Next::kMustClose;
  const Settings& settings = *client_.worker.settings();
  const RequestParser::Limits limits{settings.proto_max_bulk_len, client_.authenticated};
  const uint64_t reply_limit = settings.client_output_buffer_limit.normal.hard_bytes;
  Reply& staged = replies_.staged();
  staged.set_limit(reply_limit != 0 ? std::max(reply_limit, kLeastReplyLimit) : SIZE_MAX);
  staged.set_resp3(client_.resp3);
  request_start_ = staged.mark();

  const bool behind = FreshReads::Needed(client_);
  const Gate gate(client_, settings);
  const CommandTable& table = client_.dispatcher.commands();
  const std::string_view input = input_.unread();
  batch_ = batches_.Take();
  std::vector<std::string_view>& words = batch_->words().views;
  Next next = Next::kGoOn;
  for (size_t end = 0;;) {
    const size_t first_word = words.size();
    size_t size = 0;
    const Outcome outcome = parser_.Parse(input.substr(end), limits, batch_->words(), size);
    const Args args = Args(words).subspan(first_word);
    const Command* command = args.empty() ? nullptr : table.Find(args);
    if (command != nullptr && gate.Admits(*command, args) && !AwaitsRoom(client_, *command, size) &&
        !(behind && fresh_reads_.Delays(client_, *command, args, input.size() - end - size))) {
      end += size;
      // What follows a huge request may have to wait for room.
      if (batch_->Add(client_, *command, first_word, end) && size < MemoryLimit::kHugeWriteBytes)
        continue;
    }
    // Whatever cannot join the batch is read again after it.
    if (!batch_->empty()) return RunBatch();

    if (outcome == Outcome::kIncomplete) {
      next = Next::kNeedsInput;
    } else if (outcome == Outcome::kMalformed) {
      staged.Error(parser_.error());
      client_.stats.AddError(parser_.error());
      client_.close_after_reply = true;
    } else if (args.empty()) {
      input_.Consume(size);
    } else {
      next = RunAlone(gate, command, size, behind);
    }
    break;
  }
  if (!running_ && batch_ != nullptr) batches_.Return(std::move(batch_));
  return next;
}

RequestReader::Next RequestReader::RunAlone(const Gate& gate, const Command* command, size_t size,
                                            bool behind) {
  const Args args = batch_->words().views;
  const CommandTable& table = client_.dispatcher.commands();
  if (client_.is_sentinel) command = table.FindForSentinel(args);
  if (command != nullptr) client_.report.last_command = command;
  if (command == nullptr && LooksLikeHttp(args)) {
    LogClosing(client_, "it sent an HTTP request");
    return Next::kMustClose;
  }

  const Status refusal = command == nullptr
                             ? table.WhyNotFound(args)
                             : gate.Refusal(*command, args, *client_.worker.settings());
  if (!refusal.ok()) {
    Refuse(table.Resolve(args), refusal);
  } else if (gate.Delays(*command) || AwaitsRoom(client_, *command, size) ||
             (behind &&
              fresh_reads_.Delays(client_, *command, args, input_.unread().size() - size))) {
    return Next::kNeedsProgress;
  } else if (client_.transaction != nullptr && !command->Has(kNotQueued)) {
    client_.Queue(Request(*command, args), replies_.staged());
  } else {
    batch_->Add(client_, *command, 0, size);
    return RunBatch();
  }
  input_.Consume(size);
  FinishRequest(nullptr);
  return Next::kGoOn;
}

void RequestReader::Refuse(const Command* command, const Status& error) {
  std::string message(error.message());
  if (command != nullptr) {
    client_.stats.command(command->id).rejected += 1;
    client_.NoteFailure(*command);
  }
  if (command != nullptr && command->Has(kRunsQueue)) {
    message = "EXECABORT Transaction discarded because of: " +
              message.substr(message.starts_with("ERR ") ? 4 : 0);
    client_.EndTransaction();
  } else if (client_.transaction != nullptr) {
    client_.transaction->failed = true;
  }
  replies_.staged().Error(message);
  client_.stats.AddError(message);
}

RequestReader::Next RequestReader::RunBatch() {
  running_ = true;
  if (input_.huge()) client_.huge_input = input_.block();
  return batch_->TryRun(client_, replies_.staged()) ? FinishBatch() : Next::kNeedsSubmit;
}

void RequestReader::Submit(std::function<void()> done) {
  batch_->Submit(batches_.scatters(), std::move(done));
}

RequestReader::Next RequestReader::FinishBatch() {
  running_ = false;
  if (client_.huge_input != nullptr) client_.huge_input = nullptr;
  const size_t executed = batch_->executed();
  // The parser may be part of the way through a request that is now no longer the next.
  if (executed < batch_->size()) parser_ = {};
  if (executed != 0) {
    const Command& last = batch_->last_executed();
    input_.Consume(batch_->input_executed());
    replies_.HoldStaged(batch_->hold());
    client_.hold.Add(batch_->hold());
    // One that waits counts when it is answered.
    client_.report.commands += executed - batch_->queued() - client_.waiting;
    client_.report.last_command = &last;
    if (!client_.waiting) FinishRequest(&last);
  }
  batches_.Return(std::move(batch_));
  return executed != 0 ? Next::kGoOn : Next::kNeedsProgress;
}

void RequestReader::FinishAnswered(Reply::Mark start) {
  request_start_ = start;
  FinishRequest(nullptr);
}

// Ends what holds for one request only. Such a request is never in a batch with others.
void RequestReader::FinishRequest(const Command* command) {
  using Replies = Client::Replies;
  if (Replies& mode = client_.replies; mode != Replies::kOn) {
    if (command == nullptr || !command->Pushes()) replies_.staged().Rewind(request_start_);
    if (mode == Replies::kSkipThis) mode = Replies::kOn;
    if (mode == Replies::kSkipNext) mode = Replies::kSkipThis;
  }
  if (client_.caching != Client::Caching::kUnsaid && client_.transaction == nullptr &&
      (command == nullptr || !command->Has(kSetsNextRequest))) {
    client_.caching = Client::Caching::kUnsaid;
  }
}

}  // namespace holdfast
