#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "base/worker.h"
#include "node/command/command.h"
#include "node/engine/engine_observer.h"
#include "node/features/acl/user_file.h"
#include "node/features/sharing/group_exchange.h"

namespace holdfast {

class Call;
class Dispatcher;
class Reply;

// The interface to the state that a group shares: users, the settings that concern its data, and
// loaded scripts. A member has its primary log a change, and answers once that has taken effect. A
// single node and a read replica make it at once, and the first passes it on to those that follow
// it. docs/shared-state.md has the rules. Any thread may call it.
class Sharing final : private EngineObserver {
 public:
  // What a command's change starts from.
  struct Basis {
    Args args;
    const Users& users;
    bool in_group;  // The same command may have come through another member already.
  };
  // It may run more than once, and on any thread. An error is the command's.
  using Plan = std::function<Result<SharedValues>(const Basis&)>;
  using Answer = std::function<Status(Reply&)>;

  Sharing(Dispatcher& dispatcher, GroupHandle& group, Acl& acl, Scripting& scripting,
          Cluster& cluster);

  // For commands with kOwnThread, as in `return sharing.Change(...)`. `answer` comes on success.
  Status Change(Call& call, Plan plan, Answer answer);
  // These two need every shard. The first succeeds without the group.
  Status LoadScript(Call& call, std::string_view source);
  Status FlushScripts(Call& call);
  // Whether this node is a member of a group, or is to become one.
  bool IsMember() const;

  SharedState& state() { return state_; }
  const Acl& acl() const { return acl_; }

  // For the server.

  // For GroupOptions::answer_member.
  std::string AnswerMember(std::string_view request) { return log_.Answer(request); }
  // Once the group is open, and before any worker runs.
  Status Open() { return state_.Open(); }
  // Once the group has started.
  void Start();
  // Before the group stops, and after.
  void AskToStop();
  void Stop();

 private:
  using Deadline = std::chrono::nanoseconds;
  using Task = std::function<void(Deadline)>;

  Status Loaded(Work& work) override;
  Status Replayed(Work& work, bool whole) override;
  void StatusChanged(const GroupStatus& status) override;

  void Post(Task task);
  void RunTasks();
  // Tries `attempt` while the group has a primary, until it gives true or the time is up.
  Status Persist(Deadline deadline, const std::function<Result<bool>()>& attempt);
  Status StoreChange(Deadline deadline, const std::function<Result<SharedValues>()>& plan);
  Status ShareOverrides(Deadline deadline);
  Status ShareScripts(Deadline deadline);
  Status ChangeInTransaction(Call& call, const std::function<Result<SharedValues>()>& change);
  bool ClusterHas(const SharedValues& values);

  void Upkeep();
  void SettleAfterReplay();
  void ShareAgreedEdits(const GroupStatus& status);
  void MakePeerKey(const GroupStatus& status);

  Engine& engine_;
  GroupHandle& group_;
  Acl& acl_;
  Scripting& scripting_;
  SharedState state_;
  SharedLog log_;
  std::unique_ptr<GroupExchange> exchange_;  // Null outside a cluster.

  std::mutex mutex_;
  std::deque<std::pair<Task, Deadline>> tasks_;  // Each has a client that waits for it.
  Worker commands_;
  Worker upkeep_;
  bool save_failed_ = false;
  std::atomic<bool> in_touch_ = false;
  std::atomic<int64_t> last_contact_ms_ = 0;  // In Unix time. Set when contact ends.
};

}  // namespace holdfast
