// How features run, delay or refuse commands that are not theirs, nested ones too. A node has at
// most one filter of each kind, and without it pays one test of a pointer for each batch.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/result.h"
#include "node/command/command.h"

namespace holdfast {

class Client;
class Reply;
class Runner;
class Work;
struct Key;

// Where a command was asked for. A dry run only asks, so its refusal is not recorded.
enum class Origin : uint8_t { kTopLevel, kMulti, kScript, kDryRun };

// Says who may run what. For the thread that has the client.
class PermissionFilter {
 public:
  virtual ~PermissionFilter() = default;

  // A client has connected. An error is all that it will be told.
  virtual Status Connect(Client& client) = 0;
  // Once for each batch. If false, Check would refuse it nothing, and is not asked.
  virtual bool Restricts(Client& client) = 0;
  virtual Status Check(Client& client, const Command& command, Args args, Origin origin) = 0;
  // An error if the client's password may have been revoked without this node's knowing.
  virtual Status CheckLoginIsCurrent(const Client& client) const = 0;
};

// A client's request, as a batch has it.
struct SlotRequest {
  const Command& command;
  Args args;
  const Key* first_key;
  int slot;  // See SlotOfRequest.
  size_t input_bytes;
};

// Says whether a request belongs on this node now. Where there is one, a request has one slot.
class SlotFilter {
 public:
  virtual ~SlotFilter() = default;

  // On the client's thread, for a request that may not come as far as a shard: on a replica, into a
  // MULTI queue, or for a sharded channel.
  virtual Status Screen(const Client& client, const Command& command, Args args) = 0;

  // The rest is within the work that runs the request, and is what counts.
  // Once for each batch. If false, Delays would say no, and is not asked.
  virtual bool Hinders(const Work& work) const = 0;
  // The request and those behind it wait until the engine makes progress.
  virtual bool Delays(const Client& client, const Command& command, int slot) const = 0;
  // Calls the runner's Execute or its Refuse.
  virtual void Run(Runner& runner, Client& client, const SlotRequest& request, Reply& reply) = 0;
  // For a request that no batch has brought, such as a blocked command that is about to run again.
  virtual Status CheckAgain(Work& work, const Client& client, const Command& command,
                            Args args) = 0;
  // For a command within another.
  virtual Status CheckNested(Call& caller, const Command& command, Args args) = 0;
};

}  // namespace holdfast
