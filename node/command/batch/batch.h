#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "node/command/command.h"
#include "node/engine/commit_marks.h"
#include "node/engine/scheduler.h"
#include "node/resp/reply.h"
#include "node/resp/request_parser.h"
#include "storage/effects/key.h"

namespace holdfast {

class Client;
class Dispatcher;
class Engine;
class Runner;
class ScatterQueue;
struct Settings;

// Consecutive requests of one client, admitted to their shards as one piece of work. They run in
// order on one thread when their shards are idle or must be borrowed, and otherwise join a
// ScatterJob. Only its worker's thread may call it.
class Batch final : private Job {
 public:
  struct Step {
    const Command* command;
    uint32_t first_word;
    uint32_t word_count;
    size_t input_end;
    int shard;  // Or kSeveral.
    int slot;   // With a SlotFilter: see SlotOfRequest.
    Key key;    // Its first, if that is argument 1 or 2, or if it is a script.
  };

  static constexpr int kSeveral = -1;

  Batch(Dispatcher& dispatcher, ShardWorker& worker);

  // For the parser to append to.
  Words& words() { return words_; }
  bool empty() const { return steps_.empty(); }
  size_t size() const { return steps_.size(); }
  // Takes the request whose words start at `first_word`, and which ends `input_end` bytes into the
  // input. Returns whether another may follow it.
  bool Add(const Client& client, const Command& command, size_t first_word, size_t input_end);

  // Runs the requests, appending to `reply`. Returns true if it has finished, and otherwise leaves
  // the client and the reply to other threads until it calls `done` on this one.
  bool TryRun(Client& client, Reply& reply);
  void Submit(ScatterQueue& scatters, std::function<void()> done);

  // The outcome. It may stop early when the replies are long or at a frozen slot. It runs nothing
  // while the node is paused, if a slow script is in its way, or if a function has been replaced
  // since it was routed.
  size_t executed() const { return executed_; }
  // Of those, the requests that went into a MULTI queue.
  size_t queued() const { return queued_; }
  size_t input_executed() const { return executed_ == 0 ? 0 : steps_[executed_ - 1].input_end; }
  const Command& last_executed() const { return *steps_[executed_ - 1].command; }
  const Hold& hold() const { return hold_; }

  // Makes it empty. False if it has grown too big to be worth keeping.
  bool Reset();

  // The rest is for a scatter, on any of its threads.
  std::span<const Step> steps() const { return steps_; }
  Args ArgsOf(const Step& step) const {
    return Args(words_.views).subspan(step.first_word, step.word_count);
  }
  const ShardSet& needed_shards() const { return shards; }
  Client& client() const { return *client_; }
  int slow_steps() const { return slow_steps_; }
  bool writes() const { return (flags_ & (kWrite | kMayWrite)) != 0; }
  // Whether it is sure to take well under a millisecond.
  bool brief() const;
  // Whether a scatter that has run on some of its shards may be given up, and tried again.
  bool repeatable() const;
  // Gives what is written to `other` from now on the protocol and the limit of the client's reply.
  void ConfigureReply(Reply& other) const;
  // How many steps come before the first that has to wait for a pause or for the SlotFilter.
  size_t RunnableSteps(Runner& runner) const;
  void RunFiltered(Runner& runner, const Step& step, Reply& reply);
  // These two are for its own thread.
  Reply& reply() const { return *reply_; }
  void Finish(size_t executed, const Hold& hold);

 private:
  void Route(const Client& client, Step& step);
  ShardSet RouteRequest(const Command& command, Args args);
  void FindSlot(const Client& client, Step& step);
  void PlanForMemory(const Settings& settings);
  void PlanForWaiters();
  void LinkKeysOf(const Command& command, Args args, KeyList& keys);
  void PlanForEvents(const Settings& settings);
  bool MeetsStall();
  bool ReachIsCurrent(const Work& work) const;
  void RunStep(Runner& runner, const Step& step);
  void Run(Work& work) override;
  void Done(ShardWorker& worker) override;

  Dispatcher& dispatcher_;
  Engine& engine_;
  const bool filtered_;  // By a SlotFilter.
  Words words_;
  std::vector<Step> steps_;
  uint32_t flags_ = 0;  // Of all the commands together.
  int slow_steps_ = 0;
  bool may_take_long_ = false;
  bool must_borrow_ = false;
  bool meets_waiters_ = false;             // It may write one of the LinkedKeys.
  std::optional<uint64_t> reach_version_;  // From before its first script was routed.

  Client* client_ = nullptr;
  Reply* reply_ = nullptr;
  // Of the reply, for a scatter's threads.
  bool resp3_ = false;
  size_t reply_limit_ = 0;
  std::function<void()> done_;
  size_t executed_ = 0;
  size_t queued_ = 0;
  Hold hold_;
};

// A step's key if that is argument 1, as Runner::Execute takes it.
inline const Key* FirstArgument(const Command& command, const Key& key) {
  return command.keys.first == 1 && key.name.data() != nullptr ? &key : nullptr;
}

}  // namespace holdfast
