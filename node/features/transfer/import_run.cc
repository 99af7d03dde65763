#include "node/features/transfer/import_run.h"

#include <fmt/core.h>

#include <algorithm>

#include "node/command/call.h"
#include "node/command/client.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/command/routing.h"
#include "node/engine/work.h"
#include "storage/keyspace/keyspace.h"
#include "storage/types/hash.h"

namespace holdfast {
namespace {

// How far the clock of the server that is mirrored may be ahead.
constexpr int64_t kClockSlackMs = 1000;

void SetMirroring(Call& call, bool mirroring) {
  call.client().mirroring = mirroring;
  for (Keyspace* keyspace : call.work().Keyspaces()) {
    Turn turn = keyspace->turn();
    turn.now_ms = call.expiry_clock_ms();
    keyspace->BeginTurn(turn);
  }
}

// Redis sends the expiry of a key or of a hash's field as an ordinary deletion.
bool RemovesExpired(Call& call, const Command& command, Args words) {
  const bool deletes_keys =
      command.family == Family::kKeyspace && command.first_key == KeyAccess::kDeletes;
  const bool deletes_fields =
      command.family == Family::kHash && command.first_key == KeyAccess::kRemoves;
  const bool whole_key = deletes_keys && words.size() == 2;
  if (!whole_key && !deletes_fields) return false;
  const Entry* entry = call.Peek(Key(call.db(), words[1]));
  if (entry == nullptr) return false;
  const int64_t due = call.now_ms() + kClockSlackMs;
  if (entry->expiry() <= due) return true;
  if (entry->type() != Type::kHash) return false;
  const auto& hash = static_cast<const Hash&>(*entry->object());
  if (whole_key) return hash.NextPartExpiry() <= due;
  return std::ranges::all_of(words.subspan(2),
                             [&](std::string_view field) { return hash.ExpiryOf(field) <= due; });
}

class BatchRun {
 public:
  explicit BatchRun(Call& call) : call_(call), slots_(call.client().dispatcher.slot_filter()) {}

  ImportOutcome Run(std::string_view batch) && {
    ImportOperation operation;
    for (FieldReader in(batch); !in.empty() && ReadImportOperation(in, operation);) {
      const Result<const Command*> command = RowFor(operation);
      if (const Status obstacle = command.ok() ? Obstacle(**command, operation) : Ok();
          !obstacle.ok()) {
        outcome_.obstacle = obstacle.message();
        break;
      }
      const Status status = command.ok() ? Apply(**command, operation) : command.status();
      if (!status.ok()) outcome_.failures.push_back({outcome_.ran, std::string(status.message())});
      ++outcome_.ran;
    }
    return std::move(outcome_);
  }

 private:
  // A probe is routed and permitted as EXISTS is.
  Result<const Command*> RowFor(ImportOperation& operation) const {
    std::vector<std::string_view>& words = operation.words;
    if (operation.kind == ImportOperation::Kind::kProbe) words.insert(words.begin(), "exists");
    // Obstacle() has a better word for one that was renamed.
    const Command* command = call_.commands().ResolveOwnName(words);
    if (command == nullptr || command->Has(kNotBuilt) || !command->Accepts(words.size())) {
      return call_.commands().WhyNotFound(words);
    }
    if (!MayImport(*command)) return Error("ERR an import cannot run this command");
    const int databases = slots_ != nullptr ? 1 : call_.settings().databases;
    if (operation.db >= databases) return Error("ERR DB index is out of range");
    const auto too_long = [&](std::string_view word) {
      return word.size() > call_.settings().proto_max_bulk_len;
    };
    if (!command->Has(kTakesDump) && std::ranges::any_of(words, too_long)) {
      return Error("ERR an argument is longer than proto-max-bulk-len");
    }
    return command;
  }

  Status Obstacle(const Command& command, const ImportOperation& operation) {
    if (!IsWord(operation.words[0], command.request_name)) {
      return Error(fmt::format("ERR the import needs {}, which `rename-command` hides on this node",
                               DisplayName(command.name)));
    }
    TRY(call_.Permits(command, operation.words));
    if (slots_ != nullptr) TRY(CheckOwnership(command, operation.words));
    return command.Has(kGrows) ? call_.MayGrow() : Ok();
  }

  Status CheckOwnership(const Command& command, Args words) {
    const int slot = SlotOfRequest(command, words);
    if (slot == kNoSlot) return Ok();
    TRY(slots_->CheckAgain(call_.work(), call_.client(), command, words));
    const Key any(0, "", static_cast<uint16_t>(slot));
    return call_.work().KeyspaceOf(any).IsFrozen(any) ? Error("TRYAGAIN the slot is moving") : Ok();
  }

  Status Apply(const Command& command, const ImportOperation& operation) {
    call_.client().db = operation.db;
    if (operation.kind == ImportOperation::Kind::kProbe) {
      return call_.Peek(Key(operation.db, operation.words[1])) == nullptr ? Ok() : Error("BUSYKEY");
    }
    if (call_.mirrored() && RemovesExpired(call_, command, operation.words)) ++outcome_.expiries;
    unheard_.Clear();
    return call_.Invoke(command, operation.words, unheard_);
  }

  Call& call_;
  SlotFilter* const slots_;  // Null outside a cluster.
  Reply unheard_;
  ImportOutcome outcome_;
};

}  // namespace

// Redis logs PFCOUNT, which is read-only, because it may write its cache.
bool MayImport(const Command& command) {
  return command.Has(kWrite | kMayWrite | kReadOnly) &&
         !command.Has(kAdmin | kRunsQueue | kNoMulti);
}

Result<ImportOutcome> RunImportBatch(Call& call, std::string_view batch, bool mirroring) {
  ImportOperation operation;
  for (FieldReader in(batch); !in.empty();) {
    if (!ReadImportOperation(in, operation)) return Error("ERR the batch is malformed");
  }
  const int selected = call.db();
  if (mirroring) SetMirroring(call, true);
  ImportOutcome outcome = BatchRun(call).Run(batch);
  if (mirroring) SetMirroring(call, false);
  call.client().db = selected;
  return outcome;
}

}  // namespace holdfast
