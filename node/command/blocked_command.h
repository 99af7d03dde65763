#pragma once

#include <cstdint>
#include <memory>

#include "node/command/request.h"
#include "node/engine/event_loop.h"
#include "node/engine/waiter.h"

namespace holdfast {

class Client;
class Reply;

// A client's command that waits for keys. Call::Block makes one and puts it in their lines.
class BlockedCommand final : public Waiter {
 public:
  // It has the request's shards, and no place yet.
  BlockedCommand(Client& owner, const Command& command, Args args, int64_t wait_ms);

  const std::shared_ptr<Client> client;
  Request request;
  const int64_t timeout_ms;                       // 0 is for ever.
  void (*write_timeout)(Reply& reply) = nullptr;  // If not, a timeout gives a null array.
  EventLoop::Timer alarm;                         // For the client's thread.
  // As in Redis, the command counts as a call once it has answered, unless it was then refused.
  bool uncounted = false;
  int64_t first_run_ns = 0;

 private:
  bool RunAgain(Work& work) override;
};

// Treats its keys as changed after some time. Any thread.
void SetAlarm(const std::shared_ptr<BlockedCommand>& blocked, int64_t ms);

}  // namespace holdfast
