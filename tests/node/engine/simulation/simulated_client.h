#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/resp/reply_parser.h"
#include "tests/node/engine/simulation/dice.h"
#include "tests/node/engine/simulation/history.h"
#include "tests/node/engine/simulation/memory_stream.h"

namespace holdfast {
class ConnectionPool;
}  // namespace holdfast

namespace holdfast::simulation {

class RandomRequests;
class SimulatedRuntime;

// Sends some pipelines to one worker, and writes what it sees into the history. It sometimes hangs
// up, and connects again after any close. For the runtime's thread.
class SimulatedClient final : private MemoryStream::Receiver {
 public:
  SimulatedClient(SimulatedRuntime& runtime, ConnectionPool& pool, RandomRequests& requests,
                  History& history, uint64_t seed);

  bool done() const { return pipelines_left_ == 0 && stream_ == nullptr; }
  // The oldest request that has no reply.
  std::optional<size_t> awaited() const;
  void HangUp();

 private:
  void Received(std::string_view bytes) override;
  void Closed() override;

  // Replaces what it had planned before.
  void Plan(int64_t after_us, void (SimulatedClient::*action)());
  void PlanNextPipeline();
  void Connect();
  void SendPipeline();
  std::string Encode(size_t id) const;

  SimulatedRuntime& runtime_;
  ConnectionPool& pool_;
  RandomRequests& requests_;
  History& history_;
  Dice dice_;
  const int longest_pipeline_;
  const int longest_rest_us_;
  int pipelines_left_;
  uint64_t plans_ = 0;

  // Of the present connection.
  std::shared_ptr<MemoryStream> stream_;
  size_t connection_ = 0;
  std::optional<resp::ReplyParser> parser_;
  std::deque<size_t> unanswered_;
  size_t replies_ = 0;  // To the first of those. A transaction has several.
};

}  // namespace holdfast::simulation
