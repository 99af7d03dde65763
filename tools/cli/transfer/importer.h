#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/command/command_table.h"
#include "tools/cli/transfer/dump.h"
#include "tools/cli/transfer/library_check.h"
#include "tools/cli/transfer/progress.h"
#include "tools/cli/transfer/tally.h"
#include "tools/cli/transfer/target.h"
#include "tools/cli/transfer/written_keys.h"

namespace holdfast::cli {

struct ImportOptions {
  // What becomes of the keys and libraries that the target has.
  enum class Existing : uint8_t { kRefuse, kKeep, kReplace, kFlush };

  Existing existing = Existing::kRefuse;
  bool skip_unsupported = false;
};

// Turns Redis's records and writes into operations on a target, and decides what to do about those
// that do not fit there. One thread at a time.
class Importer final : private Dump::Visitor {
 public:
  Importer(Ownership ownership, TargetFacts facts, ImportOptions options);

  // Reads all of the dump and changes nothing. The error lists what stands in the way.
  Status Check(Dump& dump);
  // After Check, while the process has one thread. Runs a dump that has writes on a scratch node,
  // to find those that fail. Gives a note if some might still fail on the target.
  Result<std::string> Rehearse(Dump& dump);
  // After Check. If the target has had a dump from this importer, that data is deleted first.
  Status Load(Dump& dump);
  Status Write(int db, Args words, bool in_transaction) override;
  // Waits for all that was sent, and lets keys expire again.
  Status Finish();
  // After an error: lets keys expire again, on the groups that can be told at once.
  void Abandon() { target_.Abandon(); }

  // Before Check: writes will follow the dump. Fails if the target's contents forbid that.
  Status ExpectWrites();
  // Before Load: another dump may come to replace this one.
  void ExpectReload() { reloadable_ = true; }
  // Called during a reading. An error from it ends the reading.
  void WhileReading(std::function<Status()> poll) { poll_ = std::move(poll); }

  // Whether it has changed the target.
  bool began() const { return loaded_; }
  Target& target() { return target_; }
  // What was loaded, and what was left out.
  std::string Summary() const;

 private:
  enum class Pass : uint8_t { kCheck, kRehearsal, kLoad };

  Status Read(Dump& dump, Pass pass);
  Status Unload();
  Status Record(RdbRecord& record) override;
  Status Advanced(uint64_t bytes_read) override;
  Status Library(const std::string& source);
  Status Restore(RdbRecord& record);
  Status Remember(int db, std::string_view key);
  Status RememberKeys(const Command& command, int db, Args words);
  // Names what is wrong with it, or is empty. It fills in `keys_`.
  std::string Misfit(const Command* command, int db, Args words);
  std::string MisfitOf(int db) const;
  Status LeaveOut(std::string_view kind, std::string_view name);
  Status Failed(const ImportOperation& operation, const Status& error);
  Status Verdict() const;
  Target& destination() { return rehearsal_ ? *rehearsal_ : target_; }
  // Whether the target may have data from elsewhere, which is to stay.
  bool merging() const { return options_.existing == ImportOptions::Existing::kReplace; }

  const CommandTable commands_;
  const TargetFacts facts_;
  const ImportOptions options_;
  Target target_;
  std::optional<Target> rehearsal_;
  std::optional<LibraryCheck> libraries_;
  WrittenKeys written_;
  std::function<Status()> poll_;
  StatusLine line_;
  KeyList keys_;

  Pass pass_ = Pass::kCheck;
  bool reloadable_ = false;
  bool loaded_ = false;
  bool has_writes_ = false;
  uint64_t dump_bytes_ = 0;
  int64_t started_ms_ = 0;

  struct Counts {
    uint64_t keys = 0;
    uint64_t libraries = 0;
    uint64_t writes = 0;
    uint64_t expired = 0;
    uint64_t kept = 0;
    Tally unsupported;
    Tally conflicts;
  } counts_;
};

}  // namespace holdfast::cli
