#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "base/result.h"
#include "base/text/ascii.h"
#include "node/command/command.h"
#include "node/command/errors.h"
#include "node/command/key_view.h"
#include "node/config/keyspace_events.h"
#include "node/resp/reply.h"

namespace holdfast {

class CommandTable;
class Runner;
struct Settings;

// One run of one command: its arguments, its view of the keys, and its reply.
class Call : public KeyView {
 public:
  // Takes the reply of a command that answers later. Call it once, from any thread.
  using Resume = std::function<void(std::function<Status(Reply&)>)>;

  struct BlockOptions {
    // These two are as in Waiter.
    bool runs_without_key = false;
    bool blocks_line = false;
    void (*write_timeout)(Reply& reply) = nullptr;  // If not, a timeout gives a null array.
  };

  // See Runner::MakeCall.
  Call(Runner& runner, Stats& stats, Work& work, Client& client, const Command& command, Args args,
       Reply& reply, const Key* first_key)
      : KeyView(work, stats, client, command, args, first_key), runner_(runner), reply_(reply) {}

  // Arguments. Position 0 is the command's name.

  size_t ArgCount() const { return args_.size(); }
  std::string_view Arg(size_t at) const { return args_[at]; }
  Args ArgsFrom(size_t at) const { return args_.subspan(at); }
  bool ArgIs(size_t at, std::string_view lower) const { return IsWord(args_[at], lower); }
  // `error`, with its code, replaces Redis's usual text.
  Result<int64_t> Integer(size_t at, std::string_view error = {}) const;
  Result<int64_t> IntegerIn(size_t at, int64_t min, int64_t max, std::string_view error = {}) const;
  Result<double> Double(size_t at, std::string_view error = {}) const;
  // A blocking command's timeout in seconds, which may have a fraction. 0 is for ever.
  Result<int64_t> TimeoutMs(size_t at) const;
  // A database number, checked against `databases`.
  Result<int> Database(size_t at, std::string_view error = {}) const;
  // Replying. The short forms are for `return call.ReplyOk();`.

  Reply& reply() { return reply_; }
  Status ReplyOk() { return reply_.Raw("+OK\r\n"), Ok(); }
  Status ReplyInteger(std::integral auto value) {
    return reply_.Integer(static_cast<int64_t>(value)), Ok();
  }
  Status ReplyBulk(std::string_view bytes) { return reply_.Bulk(bytes), Ok(); }
  Status ReplyDouble(double value) { return reply_.Double(value), Ok(); }
  Status ReplyNull() { return reply_.Null(), Ok(); }
  Status ReplyNullArray() { return reply_.NullArray(), Ok(); }
  Status ReplyEmptyArray() { return reply_.Array(0), Ok(); }
  // Writes a string entry's value, without copying a long one, or null if there is no entry.
  void AddString(const Entry* entry);
  // Refuses a reply of `count` elements that cannot fit the output limit, however short they are.
  Status CheckReplyCount(uint64_t count) const;

  // Waiting.

  // False inside MULTI and scripts.
  bool CanWait() const { return !nested_; }
  // For `return call.Block(...)`, having written no reply. The command runs again whenever one of
  // the `count` keys from position `first` changes and holds a `type`, and may block again.
  Status Block(size_t first, size_t count, Type type, int64_t timeout_ms,
               const BlockOptions& options);
  Status Block(size_t first, size_t count, Type type, int64_t timeout_ms) {
    return Block(first, count, type, timeout_ms, {});
  }
  // Changes an argument for those later runs. Call it after Block.
  void ReplaceArg(size_t at, std::string_view value);
  // Has it run again at this Unix time too, whether or not a key has changed. Call it after Block.
  void RunAgainAt(int64_t unix_ms);
  // For a command without shards that answers later. The connection runs nothing else until then.
  Resume Suspend();

  // Runs another command as part of this one, which has kAllShards or has declared its keys, and
  // writes its reply to `out`. On an error it writes nothing. It checks permissions and whether
  // the node takes writes, but not the memory limit: see MayGrow. SELECT changes client().db.
  Status Invoke(const Command& command, Args args, Reply& out);
  // Whether the client's user may run a request. A refusal is not logged.
  Status Permits(const Command& command, Args args) const;
  // For a command that gives out keys or values though it runs kWhileStale. See PermissionFilter.
  Status CheckLoginIsCurrent() const;
  // Counts the refusal of a command that this one would have run, and returns it.
  Status Reject(const Command& command, Status error);
  // Asks a row's `condition`. This command has the shards of that request.
  Result<bool> ConditionHolds(const Command& command, Args args);
  // The row for a request, with its arity checked. The error is what a client would be told.
  Result<const Command*> Lookup(Args args) const;
  // The error that a kWrite or a kGrows command would get now.
  Status MayWrite() const;
  Status MayGrow();

  // Surroundings.

  // What the row's feature has given to CommandTable::Bind.
  template <typename State>
  State& state() const {
    INVARIANT(command_.state_type == &typeid(State));
    return *static_cast<State*>(command_.state);
  }
  const CommandTable& commands() const;
  // What has expired by now is gone. That is nothing while an import repeats another server's
  // writes, since a later one of them may extend it.
  int64_t expiry_clock_ms() const;
  // Whether it repeats such a write.
  bool mirrored() const;
  const Settings& settings() const;
  bool from_script() const { return from_script_; }

  // The rest is for the Runner.
  // Runs the command and ends its write access. An error is returned, not written.
  Status Run(bool spare_expired) {
    Status status = spare_expired ? RunSparingExpired() : command_.run(*this);
    EndEdits();
    return status;
  }
  // Says that the command is blocked already.
  void RunsAgain() { again_ = true; }

 private:
  // An import may yet extend a key that has expired here, so a reader leaves it, as on a replica.
  Status RunSparingExpired();

  Runner& runner_;
  Reply& reply_;
  bool nested_ = false;
  bool from_script_ = false;
  bool again_ = false;
};

}  // namespace holdfast
