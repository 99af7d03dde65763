#pragma once

#include "base/result.h"
#include "node/command/command.h"

namespace holdfast {

class Client;
class Dispatcher;
struct Settings;

// What stands between one client and its next commands, at one moment. On the client's thread.
class Gate {
 public:
  Gate(Client& client, const Settings& settings);

  // The common case, decided quickly: the command needs shards, nothing is in its way, and it does
  // not change the client. Such commands run in batches, as do MULTI and EXEC around them.
  bool Admits(const Command& command, Args args) const {
    return open_ &&
           ((command.NeedsShards() && !command.Has(barred_)) || AdmitsTransaction(command)) &&
           (!restricted_ || Permitted(command, args));
  }

  // The rest is for a command that it does not admit.

  // The error that the command gets instead of running or being queued.
  Status Refusal(const Command& command, Args args, const Settings& settings) const;
  // Whether it has to wait until the node makes progress, to run or to be queued.
  bool Delays(const Command& command) const;

 private:
  bool AdmitsTransaction(const Command& command) const;
  bool Permitted(const Command& command, Args args) const;
  Status RefusalToQueue(const Command& command, const Settings& settings) const;

  Dispatcher& dispatcher_;
  Client& client_;
  const Settings& settings_;
  bool restricted_;
  bool writes_wait_;
  bool lacks_replicas_;
  bool open_;
  uint32_t barred_;
};

}  // namespace holdfast
