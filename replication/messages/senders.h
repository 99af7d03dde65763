#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/worker.h"
#include "replication/messages/outbox.h"

namespace holdfast {

// A thread for each receiver of one audience, so that one that does not answer delays no other.
// Any thread may call it.
class PacketSenders {
 public:
  // What a member has been told. It belongs to that member's thread.
  struct Told {
    std::optional<SenderState> state;
    consensus::Time at = {};
    consensus::Term finished_term = 0;  // It has had all that this node published while leading.
  };
  // Sends a slice, or whatever else is due, and blocks. After an error it is called again.
  using Send = std::function<Status(uint64_t receiver, Told& told)>;

  // With a `period`, `send` is also called that often. Without, a thread starts when it is needed.
  PacketSenders(PacketOutbox& outbox, Audience audience, std::optional<consensus::Duration> period,
                Send send);
  ~PacketSenders() { Stop(); }

  // One thread at a time.
  void SetReceivers(const std::vector<uint64_t>& receivers);
  void Notify();
  // Whether each receiver that answers has had everything, in a round since the outbox was closed.
  bool Finished() const;
  // Blocks until the calls of `send` have ended.
  void Stop();

 private:
  struct Sender {
    bool started = false;  // Under mutex_.
    std::atomic<bool> in_round = false;
    std::atomic<bool> finished = false;
    consensus::Duration pause = {};
    Told told;
    Worker worker;
  };

  // With mutex_ held.
  void StartIfNeeded(uint64_t receiver, Sender& sender);
  void Round(uint64_t receiver, Sender& sender);

  PacketOutbox& outbox_;
  const Audience audience_;
  const std::optional<consensus::Duration> period_;
  const Send send_;

  mutable std::mutex mutex_;
  bool stopped_ = false;
  std::map<uint64_t, std::unique_ptr<Sender>> senders_;
  std::vector<std::unique_ptr<Sender>> retired_;  // Until they can be joined without a wait.
};

}  // namespace holdfast
