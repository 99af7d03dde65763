// What the command-line tool asks of a node to bring data in and to take it out.

#include <fmt/core.h>

#include <utility>

#include "node/command/client.h"
#include "node/features/acl/login.h"
#include "node/features/acl/user.h"
#include "node/features/group_requests.h"
#include "node/features/keys/largest_value.h"
#include "node/features/transfer/import_run.h"
#include "node/features/transfer/transfer.h"
#include "storage/durable/snapshot_files.h"

namespace holdfast {
namespace {

constexpr size_t kMaxImportName = 64;

// What a connection keeps between its commands.
struct ClientTransfer final : ClientExtension {
  std::string staged;                     // The front of its next batch.
  std::shared_ptr<PieceReader> snapshot;  // What HOLDFAST SNAPSHOT has opened.
};

ClientTransfer& TransferOf(Client& client) { return client.extensions.FindOrAdd<ClientTransfer>(); }

// HOLDFAST IMPORT-STAGE bytes
Status StageImport(Call& call) {
  std::string& staged = TransferOf(call.client()).staged;
  if (staged.size() + call.Arg(2).size() > LargestValue(call.settings())) {
    staged = std::string();
    return Error("OOM the value is too large for the memory limit");
  }
  staged += call.Arg(2);
  return call.ReplyOk();
}

// HOLDFAST IMPORT name step LOAD | MIRROR batch
//
// The step's number and outcome are stored in the same epoch as its writes. So after a failover
// either both are there or neither is, and a step that is sent again counts once.
Status Import(Call& call) {
  std::string staged = std::exchange(TransferOf(call.client()).staged, {});
  if (call.Arg(2).size() > kMaxImportName) return Error("ERR the import's name is too long");
  TRY(const uint64_t step, call.IntegerIn(3, 1, INT64_MAX));
  const bool mirroring = call.ArgIs(4, "mirror");
  if (!mirroring && !call.ArgIs(4, "load")) return SyntaxError();

  const std::string name = fmt::format("{{import}}:1:step:{}", call.Arg(2));
  const Key key(kSystemDb, name);
  const Entry* entry = call.Peek(key);
  FieldReader stored(entry == nullptr ? std::string_view() : entry->string());
  const uint64_t last_step = stored.Unsigned();
  if (step == last_step) return call.ReplyBulk(stored.Rest());
  if (step != last_step + 1) {
    return Error(
        fmt::format("ERR this node has lost the import's steps from {} on", last_step + 1));
  }

  if (!staged.empty()) staged += call.Arg(5);
  TRY(const ImportOutcome outcome,
      RunImportBatch(call, staged.empty() ? call.Arg(5) : staged, mirroring));
  TRY(ExpiryHold::Change(call, call.Arg(2), mirroring));
  const std::string answer = outcome.Encode();
  std::string record;
  PutField(record, step);
  call.SetString(key, record + answer, call.now_ms() + kImportLeaseMs);
  return call.ReplyBulk(answer);
}

// HOLDFAST SNAPSHOT
Status OpenSnapshot(Call& call) {
  TRY(call.CheckLoginIsCurrent());
  const User& user = UserOf(call.client());
  if (!user.unrestricted && !user.ReadsEveryKeyIn(call.command(), call.ArgsFrom(0))) {
    return Error("NOPERM a snapshot has every key, so the user needs ~* or %R~*");
  }
  std::shared_ptr<PieceReader>& snapshot = TransferOf(call.client()).snapshot;
  snapshot.reset();
  // An answer runs on the client's thread, and only while the client lives.
  call.state<Transfer>().group().OpenSnapshot(
      [&snapshot, resume = call.Suspend()](const Result<std::shared_ptr<PieceReader>>& opened) {
        resume([&snapshot, opened](Reply& reply) {
          if (!opened.ok()) {
            return Error(fmt::format("ERR The snapshot failed: {}", opened.status().message()));
          }
          snapshot = *opened;
          const SnapshotInfo& info = snapshot->info();
          reply.Map(2);
          reply.Bulk("pieces");
          reply.Integer(static_cast<int64_t>(info.pieces));
          reply.Bulk("raw-bytes");
          reply.Integer(static_cast<int64_t>(info.raw_bytes));
          return Ok();
        });
      });
  return Ok();
}

// HOLDFAST SNAPSHOT-PIECE
Status ReadSnapshot(Call& call) {
  const std::shared_ptr<PieceReader> snapshot = TransferOf(call.client()).snapshot;
  if (snapshot == nullptr) return Error("ERR this connection has opened no snapshot");
  call.state<Transfer>().group().ReadPiece(
      snapshot, [resume = call.Suspend()](Result<std::optional<std::string>> read) {
        resume([piece = std::move(read)](Reply& reply) {
          if (piece.ok()) *piece ? reply.Bulk(**piece) : reply.Null();
          return piece.status();
        });
      });
  return Ok();
}

constexpr Command kCommands[] = {
    {.name = "holdfast|import",
     .run = Import,
     .arity = 6,
     .flags = kAdmin | kDangerous | kNoScript | kNoMulti | kWrite | kMayWrite | kAllShards |
              kOwnThread | kSecret,
     .family = Family::kReplication,
     .syntax = "name step LOAD | MIRROR batch",
     .summary = "Runs one batch of `holdfast import`, atomically and at most once."},
    {.name = "holdfast|import-stage",
     .run = StageImport,
     .arity = 3,
     .flags = kOperatorFlags | kSecret,
     .family = Family::kReplication,
     .syntax = "bytes",
     .summary = "Adds to the front of the connection's next batch."},
    {.name = "holdfast|snapshot",
     .run = OpenSnapshot,
     .arity = 2,
     .flags = kOperatorFlags,
     .family = Family::kReplication,
     .summary = "Takes a snapshot, and opens it for this connection to read."},
    {.name = "holdfast|snapshot-piece",
     .run = ReadSnapshot,
     .arity = 2,
     .flags = kOperatorFlags | kWhileLoading | kWhileBusy,
     .family = Family::kReplication,
     .summary = "Gives the next piece of the open snapshot, or null after the last."},
};

}  // namespace

std::span<const Command> TransferCommands() { return kCommands; }

}  // namespace holdfast
