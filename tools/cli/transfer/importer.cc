#include "tools/cli/transfer/importer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/text/number.h"
#include "base/text/printable.h"
#include "node/features/scripting/shebang.h"
#include "node/features/transfer/import_run.h"
#include "node/server/all_commands.h"
#include "storage/rdb/payload.h"
#include "tools/cli/table.h"
#include "tools/cli/transfer/scratch_node.h"

namespace holdfast::cli {
namespace {

using Existing = ImportOptions::Existing;
using Kind = ImportOperation::Kind;

// A transaction runs atomically on the target, unless it is larger than this.
constexpr size_t kMaxTransactionBytes = 64 << 20;

bool Wipes(const Command& command, Args words) {
  return command.name == "flushall" || command.name == "flushdb" || command.name == "swapdb" ||
         command.name == "function|flush" ||
         (command.name == "function|restore" && IsWord(words.back(), "flush"));
}

std::string_view FirstArgument(Args words) { return words.size() > 1 ? words[1] : ""; }

std::string LibrariesText(uint64_t count) {
  return CountText(count, "function library", "function libraries");
}

// MOVE and COPY may write to a key in another database.
int DestinationDb(const Command& command, int db, Args words) {
  if (command.name == "move") return static_cast<int>(ParseInteger(words[2]).value_or(db));
  for (size_t at = 3; command.name == "copy" && at + 1 < words.size(); ++at) {
    if (IsWord(words[at], "db")) return static_cast<int>(ParseInteger(words[at + 1]).value_or(db));
  }
  return db;
}

// Whether a write would give this error whatever keys there are. RESP has the one code ERR for
// these and for errors that do depend on keys, so only their texts, which are Redis's, tell them
// apart.
bool FailsOnAnyKeys(Args words, const Status& error) {
  constexpr std::array<std::string_view, 7> kErrors{
      "ERR syntax error", "ERR wrong number", "ERR invalid expire",       "ERR Bad data format",
      "ERR DUMP payload", "ERR DB index",     "ERR an argument is longer"};
  return IsWord(words.front(), "function") || error.Is(ErrorCode::kNoScript) ||
         std::ranges::any_of(kErrors,
                             [&](auto start) { return error.message().starts_with(start); });
}

}  // namespace

Importer::Importer(Ownership ownership, TargetFacts facts, ImportOptions options)
    : commands_(AllCommands()),
      facts_(std::move(facts)),
      options_(options),
      target_(std::move(ownership), [this](const ImportOperation& operation, const Status& error) {
        return Failed(operation, error);
      }) {}

Status Importer::ExpectWrites() {
  has_writes_ = true;
  const bool empty = facts_.keys == 0 && facts_.libraries.empty();
  if (empty || options_.existing == Existing::kFlush || merging()) return Ok();
  return Error(fmt::format(
      "the target has {} and {}, and the source's writes could change any "
      "of them. Add `--existing flush` to delete them first, or `--existing replace` to allow that",
      CountText(facts_.keys, "key"), LibrariesText(facts_.libraries.size())));
}

Status Importer::Check(Dump& dump) {
  TRY(Read(dump, Pass::kCheck));
  return Verdict();
}

Result<std::string> Importer::Rehearse(Dump& dump) {
  if (!has_writes_ || options_.skip_unsupported) return "";
  const auto unfinished = [](const Status& cause) {
    return fmt::format("Not all writes could be tried beforehand: {}\n", cause.message());
  };
  const Result<std::unique_ptr<ScratchNode>> node = ScratchNode::Start(facts_);
  if (!node.ok()) return unfinished(node.status());
  const Ownership& scratch = (*node)->ownership();
  bool lacks_keys = merging() && facts_.keys != 0;
  const auto is_unlike_target = [&] {
    if (lacks_keys) return true;
    const Result<TargetFacts> facts = AskFacts(scratch);
    return lacks_keys = !facts.ok() || facts->evicted_keys != 0;
  };
  rehearsal_.emplace(scratch, [&](const ImportOperation& operation, const Status& error) {
    const bool certain = FailsOnAnyKeys(operation.words, error) || !is_unlike_target();
    return certain ? Failed(operation, error) : Ok();
  });
  rehearsal_->SetMirroring(true);
  Status status = rehearsal_->Announce();
  for (const auto& [name, source] : facts_.libraries) {
    const std::array<std::string_view, 3> load{"FUNCTION", "LOAD", source};
    if (status.ok() && merging()) status = rehearsal_->AddEverywhere(0, load);
  }
  if (status.ok()) status = Read(dump, Pass::kRehearsal);
  rehearsal_.reset();
  TRY(Verdict());
  if (status.ok() && is_unlike_target()) {
    status = Error("some may depend on keys that the target has, or that did not fit in memory");
  }
  return status.ok() ? "" : unfinished(status);
}

Status Importer::Verdict() const {
  std::string text;
  if (!counts_.unsupported.empty() && !options_.skip_unsupported) {
    text +=
        fmt::format("\nThe target cannot take these. Add --skip-unsupported to leave them out.\n{}",
                    counts_.unsupported.Text());
  }
  if (!counts_.conflicts.empty()) {
    text +=
        fmt::format("\nThe target has these already. Add `--existing` keep, replace or flush.\n{}",
                    counts_.conflicts.Text());
  }
  if (text.empty()) return Ok();
  text.pop_back();
  return Error("the source does not fit the target." + text);
}

Status Importer::Load(Dump& dump) {
  target_.SetMirroring(has_writes_);
  TRY(target_.Announce());
  pass_ = Pass::kLoad;
  if (std::exchange(loaded_, true) || options_.existing == Existing::kFlush) TRY(Unload());
  return Read(dump, Pass::kLoad);
}

Status Importer::Unload() {
  if (!merging()) {
    TRY(target_.AddEverywhere(0, std::array<std::string_view, 1>{"FLUSHALL"}));
    return target_.AddEverywhere(0, std::array<std::string_view, 2>{"FUNCTION", "FLUSH"});
  }
  return written_.Drain([&](int db, std::string_view key) {
    target_.Add(SlotOf(key), Kind::kRun, db, std::array<std::string_view, 2>{"UNLINK", key});
    return target_.Pump();
  });
}

Status Importer::Read(Dump& dump, Pass pass) {
  pass_ = pass;
  counts_ = {};
  dump_bytes_ = dump.size();
  started_ms_ = UnixMs();
  Status status = dump.Read({facts_.max_element, DetectResources().memory_bytes}, *this);
  if (status.ok()) status = destination().Drain();
  libraries_.reset();
  line_.Clear();
  return status;
}

Status Importer::Finish() {
  TRY(target_.Drain());
  if (has_writes_) TRY(target_.CheckGroups());
  target_.SetMirroring(false);
  return target_.Announce();
}

Status Importer::Advanced(uint64_t bytes_read) {
  line_.ShowBar(pass_ == Pass::kLoad ? "Loading " : "Checking", bytes_read, dump_bytes_);
  return poll_ ? poll_() : Ok();
}

Status Importer::Record(RdbRecord& record) {
  if (record.kind == RdbRecord::Kind::kLibrary) {
    TRY(Library(record.body));
  } else if (record.kind == RdbRecord::Kind::kForeign) {
    TRY(LeaveOut(record.body, record.key));
  } else if (const std::string misfit = MisfitOf(record.db); !misfit.empty()) {
    TRY(LeaveOut("keys " + misfit, record.key));
  } else if (record.expiry < started_ms_ && !has_writes_) {
    ++counts_.expired;
  } else if (pass_ != Pass::kCheck) {
    TRY(Restore(record));
  } else if (options_.existing == Existing::kRefuse && facts_.keys != 0) {
    const std::array<std::string_view, 1> key{record.key};
    target_.Add(SlotOf(record.key), Kind::kProbe, record.db, key);
  }
  return destination().Pump();
}

Status Importer::Library(const std::string& source) {
  const Result<std::string> name = ParseLibraryName(source);
  if (!name.ok()) {
    return LeaveOut(fmt::format("function libraries ({})", name.status().message()),
                    source.substr(0, source.find('\n')));
  }
  const auto existing = facts_.libraries.find(*name);
  if (existing != facts_.libraries.end() && existing->second != source) {
    if (options_.existing == Existing::kRefuse) counts_.conflicts.Add("function libraries", *name);
    if (options_.existing == Existing::kKeep) return ++counts_.kept, Ok();
  }
  ++counts_.libraries;
  const std::array<std::string_view, 4> load{"FUNCTION", "LOAD", "REPLACE", source};
  if (pass_ != Pass::kCheck) return destination().AddEverywhere(0, load);
  if (!libraries_) {
    const bool flushed = options_.existing == Existing::kFlush;
    libraries_.emplace(flushed ? decltype(facts_.libraries)() : facts_.libraries,
                       facts_.max_lua_memory);
  }
  const Status fit = libraries_->Add(*name, source);
  return fit.ok() ? Ok() : LeaveOut(fmt::format("function libraries ({})", fit.message()), *name);
}

Status Importer::Restore(RdbRecord& record) {
  ++counts_.keys;
  SealPayload(record.body, record.version);
  const std::string expiry =
      std::to_string(record.expiry == kNever ? 0 : std::max<int64_t>(record.expiry, 1));
  std::vector<std::string_view> words{"RESTORE", record.key, expiry, record.body, "ABSTTL"};
  if (merging()) words.emplace_back("REPLACE");
  std::string usage;
  if (record.idle_seconds || record.frequency) {
    usage = std::to_string(record.idle_seconds ? std::min<uint64_t>(*record.idle_seconds, INT32_MAX)
                                               : *record.frequency);
    words.insert(words.end(), {record.idle_seconds ? "IDLETIME" : "FREQ", usage});
  }
  destination().Add(SlotOf(record.key), Kind::kRun, record.db, words);
  return Remember(record.db, record.key);
}

Status Importer::Remember(int db, std::string_view key) {
  return reloadable_ && merging() && MisfitOf(db).empty() ? written_.Add(db, key) : Ok();
}

Status Importer::RememberKeys(const Command& command, int db, Args words) {
  if (keys_.positions.empty()) return Ok();
  for (const uint32_t at : keys_.positions) TRY(Remember(db, words[at]));
  const int other = DestinationDb(command, db, words);
  return other == db ? Ok() : Remember(other, words[keys_.positions.back()]);
}

std::string Importer::MisfitOf(int db) const {
  if (db < facts_.databases) return "";
  if (target_.clustered()) return fmt::format("in database {}, as a cluster has only 0", db);
  return fmt::format("in database {}, as `databases` is {}", db, facts_.databases);
}

std::string Importer::Misfit(const Command* command, int db, Args words) {
  if (command == nullptr || !MayImport(*command)) {
    return fmt::format("the command {}", DisplayName(words.front()));
  }
  if (const std::string misfit = MisfitOf(db); !misfit.empty()) return "writes " + misfit;
  if (merging() && Wipes(*command, words)) {
    return fmt::format("{} under `--existing replace`", DisplayName(command->name));
  }
  command->FindKeys(words, keys_);
  if (!target_.clustered() || command->scatter != Scatter::kNo) return "";
  const auto elsewhere = [&](uint32_t at) {
    return SlotOf(words[at]) != SlotOf(words[keys_.positions.front()]);
  };
  if (std::ranges::none_of(keys_.positions, elsewhere)) return "";
  return fmt::format("{} on keys of different slots", DisplayName(command->name));
}

Status Importer::Write(int db, Args words, bool in_transaction) {
  if (!has_writes_) TRY(ExpectWrites());
  const Command* command = commands_.Find(words);
  if (const std::string misfit = Misfit(command, db, words); !misfit.empty()) {
    return LeaveOut(misfit, FirstArgument(words));
  }
  if (pass_ == Pass::kCheck) return target_.Pump();
  ++counts_.writes;
  TRY(RememberKeys(*command, db, words));
  Target& target = destination();
  if (keys_.positions.empty()) {
    TRY(target.AddEverywhere(db, words));
  } else if (target_.clustered() && command->scatter != Scatter::kNo) {
    for (const uint32_t at : keys_.positions) {
      const Args own = words.subspan(at, std::min<size_t>(command->keys.step, words.size() - at));
      std::vector<std::string_view> share{words.front()};
      share.insert(share.end(), own.begin(), own.end());
      target.Add(SlotOf(words[at]), Kind::kRun, db, share);
    }
  } else {
    target.Add(SlotOf(words[keys_.positions.front()]), Kind::kRun, db, words);
  }
  return target.Pump(in_transaction ? kMaxTransactionBytes : 0);
}

Status Importer::LeaveOut(std::string_view kind, std::string_view name) {
  counts_.unsupported.Add(kind, name);
  if (pass_ != Pass::kLoad || options_.skip_unsupported) return Ok();
  return Error(fmt::format("the target cannot take {}{}; --skip-unsupported goes on without",
                           Printable(kind, 300), name.empty() ? "" : ", for " + QuotedName(name)));
}

Status Importer::Failed(const ImportOperation& operation, const Status& error) {
  if (operation.kind == Kind::kProbe) {
    if (!error.Is(ErrorCode::kBusyKey)) return Error(Printable(error.message(), 300));
    counts_.conflicts.Add("keys", operation.words.front());
    return Ok();
  }
  if (options_.existing == Existing::kKeep && error.Is(ErrorCode::kBusyKey)) {
    --counts_.keys;
    ++counts_.kept;
    return Ok();
  }
  const Command* command = commands_.Find(operation.words);
  INVARIANT(command != nullptr);
  return LeaveOut(fmt::format("{} ({})", DisplayName(command->name), error.message()),
                  command->HasKeys() ? FirstArgument(operation.words) : "");
}

std::string Importer::Summary() const {
  std::string text =
      fmt::format("Imported {}, {} and {}.\n", CountText(counts_.keys, "key"),
                  LibrariesText(counts_.libraries), CountText(counts_.writes, "later write"));
  if (counts_.expired != 0) text += CountText(counts_.expired, "more key") + " had expired.\n";
  if (counts_.kept != 0) text += fmt::format("Kept {} that the target had.\n", counts_.kept);
  if (!counts_.unsupported.empty()) text += "Left out:\n" + counts_.unsupported.Text();
  return text;
}

}  // namespace holdfast::cli
