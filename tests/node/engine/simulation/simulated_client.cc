#include "tests/node/engine/simulation/simulated_client.h"

#include <algorithm>
#include <utility>

#include "base/resp/encoding.h"
#include "node/engine/shard_worker.h"
#include "node/net/connection_pool.h"
#include "tests/node/engine/simulation/random_requests.h"
#include "tests/node/engine/simulation/recorded_commands.h"
#include "tests/node/engine/simulation/simulated_runtime.h"

namespace holdfast::simulation {
namespace {

bool MayBlockForEver(const ClientRequest& request) {
  const CommandWords& words = request.commands.front();
  return !request.transaction && words.front().starts_with("bl") && words.back() == "0";
}

}  // namespace

SimulatedClient::SimulatedClient(SimulatedRuntime& runtime, ConnectionPool& pool,
                                 RandomRequests& requests, History& history, uint64_t seed)
    : runtime_(runtime),
      pool_(pool),
      requests_(requests),
      history_(history),
      dice_(seed),
      longest_pipeline_(dice_.Among({1, 3, 8})),
      longest_rest_us_(dice_.Among({10, 200, 1500})),
      pipelines_left_(dice_.Between(8, 30)) {
  PlanNextPipeline();
}

std::optional<size_t> SimulatedClient::awaited() const {
  if (unanswered_.empty()) return std::nullopt;
  return unanswered_.front();
}

void SimulatedClient::Plan(int64_t after_us, void (SimulatedClient::*action)()) {
  runtime_.After(after_us, [this, action, plan = ++plans_] {
    if (plan == plans_) (this->*action)();
  });
}

void SimulatedClient::PlanNextPipeline() {
  Plan(dice_.Between(0, longest_rest_us_),
       pipelines_left_ > 0 ? &SimulatedClient::SendPipeline : &SimulatedClient::HangUp);
}

void SimulatedClient::Connect() {
  EventLoop& loop = pool_.worker().loop();
  Receiver& receiver = *this;
  stream_ = std::make_shared<MemoryStream>(runtime_, loop, receiver, dice_.Seed());
  connection_ = history_.connections++;
  parser_.emplace();
  loop.Post([&pool = pool_, stream = stream_] {
    pool.Open(stream->MakeServerSocket(), {.loopback = true}, /*on_sentinel_port=*/false);
  });
}

void SimulatedClient::SendPipeline() {
  if (stream_ == nullptr) Connect();
  --pipelines_left_;
  std::string bytes;
  for (int left = dice_.Between(1, longest_pipeline_); left > 0; --left) {
    unanswered_.push_back(history_.requests.size());
    ClientRequest& request = history_.requests.emplace_back(requests_.Next());
    request.connection = connection_;
    request.sent = history_.Now();
    request.applied_when_sent = history_.applied;
    request.received_when_sent = history_.received;
    bytes += Encode(unanswered_.back());
  }
  stream_->Send(bytes);

  const auto blocks = [this](size_t id) { return MayBlockForEver(history_.requests[id]); };
  if (dice_.OneIn(30)) {
    Plan(dice_.Between(0, 300), &SimulatedClient::HangUp);
  } else if (pipelines_left_ > 0 && dice_.OneIn(6)) {
    PlanNextPipeline();
  } else if (std::ranges::any_of(unanswered_, blocks)) {
    Plan(dice_.OneIn(10) ? 300'000 : 5000, &SimulatedClient::HangUp);
  }
}

std::string SimulatedClient::Encode(size_t id) const {
  const ClientRequest& request = history_.requests[id];
  std::string bytes = request.transaction ? "MULTI\r\n" : "";
  for (const CommandWords& words : request.commands) {
    resp::AppendArrayHeader(bytes, words.size());
    resp::AppendBulk(bytes, RecordedCommands::NameFor(words.front(), id));
    for (const std::string& word : std::span(words).subspan(1)) {
      resp::AppendBulk(bytes, Expanded(word));
    }
  }
  if (request.transaction) bytes += "EXEC\r\n";
  return bytes;
}

void SimulatedClient::Received(std::string_view bytes) {
  parser_->Feed(bytes);
  while (true) {
    const Result<std::optional<resp::Value>> reply = parser_->Next();
    if (reply.ok() && !*reply) return;
    if (!reply.ok() || unanswered_.empty()) {
      return history_.NoteViolation("not serialisable: a client got bytes that answer no request");
    }
    ClientRequest& request = history_.requests[unanswered_.front()];
    if (request.transaction && ++replies_ < request.commands.size() + 2) continue;
    request.reply = Show(**reply);
    request.answered = history_.Now();
    request.committed_when_answered = history_.committed;
    replies_ = 0;
    unanswered_.pop_front();
    if (unanswered_.empty()) PlanNextPipeline();
  }
}

void SimulatedClient::HangUp() {
  if (stream_ == nullptr) return;
  stream_->HangUp();
  Closed();
}

void SimulatedClient::Closed() {
  stream_ = nullptr;
  unanswered_.clear();
  replies_ = 0;
  PlanNextPipeline();
}

}  // namespace holdfast::simulation
