#pragma once

#include <utility>

#include "base/result.h"
#include "node/command/call.h"
#include "node/command/dispatcher.h"
#include "node/engine/work.h"

namespace holdfast {

class BlockedCommand;
class Client;
class Reply;

// Runs commands within one Work: checks them against its ticket, counts and times them, shows them
// to the observers, and writes their errors.
class Runner {
 public:
  Runner(Dispatcher& dispatcher, Work& work);

  Dispatcher& dispatcher() const { return dispatcher_; }
  Work& work() const { return work_; }
  Stats& stats() const { return own_.stats; }
  // Whether the observers have to see every call.
  bool times_all() const { return times_all_; }

  // `first_key`, if given, is argument 1, hashed already.
  Call MakeCall(Client& client, const Command& command, Args args, Reply& reply,
                const Key* first_key = nullptr) {
    return {*this, stats(), work_, client, command, args, reply, first_key};
  }

  // Runs a client's request and writes its reply or its error. `first_key` may be null.
  void Execute(Client& client, const Command& command, Args args, Reply& reply,
               const Key* first_key);
  // Writes this error instead, and counts it. An EXEC's transaction ends.
  void Refuse(Client& client, const Command& command, const Status& error, Reply& reply);
  // As Execute, for one key's share of a scattered command. It is neither counted nor refused for
  // lack of memory, since that goes for the command as a whole.
  void ExecuteShare(Client& client, const Command& command, Args args, Reply& reply,
                    const Key& key);
  // Counts the whole, whose shares took that long together.
  void CountShares(Client& client, const Command& command, Args args, Reply& reply, int64_t ns);
  // Counts a read of a key that was answered without running it.
  void CountHit(Client& client, const Command& command, Args args, Reply& reply, const Key& key);
  // Runs a command within another, and returns its error instead of writing it.
  Status ExecuteNested(Call& call);
  // Counts the refusal of a command within another, and returns it.
  Status RejectNested(const Command& command, Status error);
  // False if it blocks again.
  bool RunAgain(BlockedCommand& blocked, Reply& reply);

  // How many commands ran within those of scattered clients since the last call. The batch adds
  // them to its client's count.
  size_t TakeNestedCount() { return std::exchange(nested_count_, 0); }

  // Room is made only once, before the running script or transaction began, so that no key is
  // evicted from under it.
  const Status& room_at_start() const { return room_at_start_; }

 private:
  Status Admit(const Command& command, bool check_memory);
  void Sample(Call& call);
  Status RunCounted(Call& call);
  Status RunTimed(Call& call, uint64_t weight);
  Status CountNested(Status error);

  Dispatcher& dispatcher_;
  Work& work_;
  Dispatcher::PerWorker& own_;
  const bool times_all_;
  size_t nested_count_ = 0;
  Status room_at_start_;
  Status nested_error_;
};

}  // namespace holdfast
