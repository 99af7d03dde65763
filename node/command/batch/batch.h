#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "node/command/command.h"
#include "node/resp/reply.h"
#include "node/resp/request_parser.h"
#include "node/engine/commit_marks.h"
#include "node/engine/scheduler.h"
#include "storage/effects/key.h"

namespace holdfast {

class Client;
class Node;
struct Settings;

// Consecutive requests of one client, admitted to their shards as one piece of work. They run in
// order on one thread when their shards are idle or must be borrowed, and otherwise join a Convoy.
// Only its worker's thread may call it.
class Batch final : private Job {
 public:
  explicit Batch(ShardWorker& worker);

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
  void Submit(std::function<void()> done);

  // The outcome. It may stop early when the replies are long or at a frozen slot, and runs nothing
  // while the node is paused or if it was queued behind a script that became overdue.
  size_t executed() const { return executed_; }
  size_t input_executed() const { return executed_ == 0 ? 0 : steps_[executed_ - 1].input_end; }
  const Command& last_executed() const { return *steps_[executed_ - 1].command; }
  const Hold& hold() const { return hold_; }

  // Makes it empty. False if it has grown too big to be worth keeping.
  bool Reset();

 private:
  friend class Convoy;

  struct Step {
    const Command* command;
    uint32_t first_word;
    uint32_t word_count;
    size_t input_end;
    int shard;  // Or kSeveral.
    int slot;   // In a cluster: see SlotOfRequest.
    Key key;    // Argument 1, if the command's keys start there.
  };

  static constexpr int kSeveral = -1;

  Args ArgsOf(const Step& step) const {
    return Args(words_.views).subspan(step.first_word, step.word_count);
  }
  // Whether it is sure to take well under a millisecond.
  bool brief() const;
  void Route(const Client& client, Step& step);
  void FindSlot(const Client& client, Step& step);
  void PlanForMemory(const Settings& settings);
  void PlanForWaiters();
  void LinkKeysOf(const Command& command, Args args, KeyList& keys);
  void PlanForEvents(const Settings& settings);
  void Run(Work& work) override;
  void Done(ShardWorker& worker) override;
  // How many steps come before the first that has to wait for a pause or a slot move.
  size_t RunnableSteps(Work& work) const;
  void RunInCluster(Work& work, const Step& step, Reply& reply);

  Node& node_;
  const bool in_cluster_;
  Words words_;
  std::vector<Step> steps_;
  uint32_t flags_ = 0;  // Of all the commands together.
  int slow_steps_ = 0;
  bool may_take_long_ = false;
  bool must_borrow_ = false;
  bool meets_waiters_ = false;  // It may write one of the LinkedKeys.

  Client* client_ = nullptr;
  Reply* reply_ = nullptr;
  // Of the reply, for a convoy's threads.
  bool resp3_ = false;
  size_t reply_limit_ = 0;
  std::function<void()> done_;
  size_t executed_ = 0;
  Hold hold_;
};

}  // namespace holdfast
