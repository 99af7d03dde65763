#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "node/features/acl/user_file.h"
#include "node/features/sharing/precedence.h"
#include "node/features/sharing/shared_scripts.h"

namespace holdfast {

class Acl;
class Client;
class Engine;
class GroupHandle;
class Work;
struct Settings;

// The users, shared settings and loaded scripts of this node. It puts into effect what the group's
// log and the node's files say, and keeps a copy in a file, so that they hold from the first
// connection on. Any thread may call it.
class SharedState {
 public:
  // `changed` says that there may be something to save or to share. It must not block.
  SharedState(Engine& engine, const CommandTable& commands, GroupHandle& group, Acl& acl,
              Scripting& scripting, std::function<void()> changed)
      : engine_(engine),
        commands_(commands),
        group_(group),
        acl_(acl),
        changed_(std::move(changed)),
        scripts_(scripting) {}

  // Once the group is open, and before any worker runs.
  Status Open();
  // Blocks on the disk, if the file is out of date.
  Status Save();

  // With every shard, after loading or replay, and after a write on the primary.
  void Notice(Work& work, bool reloaded = false);
  // The node leads, or has replayed all that it had missed.
  void Settle();
  // A single node returns to its files at a start. Until its primary has dropped what an earlier
  // run stored for read replicas, that has no effect here.
  bool has_leftovers() const;
  Status DropLeftovers(Work& work);
  // It follows another node now, whose record is no leftover.
  void ForgetLeftovers();

  // Changes this node alone. `asker` gets its reply even if its own user goes.
  void Override(const SharedValues& values, const Client* asker);
  // The same for the changes that arrive until the next call.
  void Spare(const Client* asker);
  // Whether a command on another node has lately taken this password from this user.
  bool WasRemovedElsewhere(std::string_view user, std::string_view hash) const;
  // The hash of `requirepass`, which the node's settings lack if another node took the command.
  std::string PasswordHashInEffect() const;
  // After a change of the node's own settings.
  void UpdatePasswords();

  // See Precedence::NoteInFiles. These users are all that the files have.
  void NoteInFiles(SharedValues values, const Users* users);

  // Calls `use` under the lock.
  template <typename Use>
  auto With(Use&& use) {
    const std::lock_guard lock(mutex_);
    return use(precedence_);
  }
  SharedRecord record() {
    return With([](const Precedence& now) { return now.record(); });
  }
  SharedScripts& scripts() { return scripts_; }

 private:
  // These need the lock.
  void Apply(const Client* asker);
  void ApplyUsers(const SharedItems& changes, const Client* asker);
  void NoteChange(const User& former, const User* user, bool elsewhere);
  void ApplySettings(const SharedItems& changes);
  void ApplyPasswords();

  Engine& engine_;
  const CommandTable& commands_;
  GroupHandle& group_;
  Acl& acl_;  // After Open, its users change only here, under the lock.
  const std::function<void()> changed_;
  SharedScripts scripts_;

  std::mutex save_mutex_;
  std::string path_;  // Empty until Open.
  std::string saved_;
  bool single_ = false;

  mutable std::mutex mutex_;
  Precedence precedence_;
  SharedValues applied_;
  // What opens the peer port while the default user is as the files have it.
  std::optional<std::string> password_in_files_;
  uint64_t noticed_serial_ = 0;
  uint64_t notices_ = 0;
  uint64_t adopted_notice_ = 0;
  bool leftovers_ = false;
  bool unsaved_ = true;
  const Client* spared_ = nullptr;
  std::set<std::pair<std::string, std::string>> removed_elsewhere_;
};

}  // namespace holdfast
