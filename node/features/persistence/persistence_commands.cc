#include <fmt/core.h>

#include "node/command/call.h"
#include "node/command/client.h"
#include "node/command/dispatcher.h"
#include "node/features/persistence/persistence.h"

namespace holdfast {
namespace {

// SAVE
Status Save(Call& call) {
  call.state<Persistence>().saver().Save([resume = call.Suspend()](const Status& saved) {
    resume([saved](Reply& reply) {
      if (!saved.ok()) return Error(fmt::format("ERR The snapshot failed: {}", saved.message()));
      reply.Simple("OK");
      return Ok();
    });
  });
  return Ok();
}

// BGSAVE [SCHEDULE]
Status SaveInBackground(Call& call) {
  const bool schedule = call.ArgCount() == 2 && call.ArgIs(1, "schedule");
  if (call.ArgCount() > 1 && !schedule) return SyntaxError();
  Saver& saver = call.state<Persistence>().saver();
  if (saver.saving()) return Error("ERR Background save already in progress");
  saver.Save(nullptr);
  call.reply().Simple("Background saving started");
  return Ok();
}

// BGREWRITEAOF
Status RewriteLog(Call& call) {
  Saver& saver = call.state<Persistence>().saver();
  if (saver.saving()) return Error("ERR Background append only file rewriting already in progress");
  saver.Save(nullptr);
  call.reply().Simple("Background append only file rewriting started");
  return Ok();
}

// LASTSAVE
Status LastSave(Call& call) {
  return call.ReplyInteger(call.state<Persistence>().saver().last_save_unix_s());
}

// SHUTDOWN [NOSAVE | SAVE] [NOW] [FORCE] [ABORT]
Status ShutDown(Call& call) {
  using enum Shutdown::Snapshot;
  Shutdown::Request request;
  for (size_t at = 1; at < call.ArgCount(); ++at) {
    if (call.ArgIs(at, "nosave") && request.snapshot != kTake) {
      request.snapshot = kSkip;
    } else if (call.ArgIs(at, "save") && request.snapshot != kSkip) {
      request.snapshot = kTake;
    } else if (call.ArgIs(at, "force")) {
      request.force = true;
    } else if (call.ArgIs(at, "abort") && call.ArgCount() == 2) {
      return Error("ERR No shutdown in progress.");
    } else if (!call.ArgIs(at, "now")) {
      return SyntaxError();
    }
  }
  if (request.snapshot != kSkip) TRY(call.client().dispatcher.availability().BusyError());
  request.refused = [resume = call.Suspend()] {
    resume([](Reply&) { return Error("ERR Errors trying to SHUTDOWN. Check logs."); });
  };
  call.state<Persistence>().shutdown().Ask(std::move(request));
  return Ok();
}

constexpr uint32_t kOperator = kAdmin | kDangerous | kNoScript;

constexpr Command kCommands[] = {
    {.name = "save",
     .run = Save,
     .arity = 1,
     .flags = kOperator | kNoMulti,
     .summary = "Takes a snapshot, and answers once it is stored.",
     .differs = "Other clients are served meanwhile. The snapshot is not an RDB file."},
    {.name = "bgsave",
     .run = SaveInBackground,
     .arity = -1,
     .flags = kOperator,
     .syntax = "[SCHEDULE]",
     .summary = "Starts a snapshot.",
     .differs = "It does not fork."},
    {.name = "bgrewriteaof",
     .run = RewriteLog,
     .arity = 1,
     .flags = kOperator,
     .summary = "Starts a snapshot, after which the log before it is dropped."},
    {.name = "lastsave",
     .run = LastSave,
     .arity = 1,
     .flags = kFast | kDangerous | kWhileLoading | kWhileStale,
     .categories = "admin",
     .summary = "Gives the Unix time of the last snapshot."},
    {.name = "shutdown",
     .run = ShutDown,
     .arity = -1,
     .flags = kOperator | kNoMulti | kWhileLoading | kWhileStale | kWhileBusy,
     .syntax = "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
     .summary = "Stops the server.",
     .differs = "A primary hands over first, with NOW too."},
};

}  // namespace

std::span<const Command> PersistenceCommands() { return kCommands; }

}  // namespace holdfast
