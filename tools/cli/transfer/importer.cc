#include "tools/cli/transfer/importer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "node/clock.h"
#include "node/script/shebang.h"
#include "node/transfer/import_run.h"
#include "storage/rdb/payload.h"
#include "storage/text/printable.h"

namespace holdfast::cli {
namespace {

using Existing = ImportOptions::Existing;
using Kind = ImportOperation::Kind;

// A transaction runs atomically on the target, unless it is larger than this.
constexpr size_t kMaxTransactionBytes = 64 << 20;

bool Wipes(const Command& command) {
  return command.name == "flushall" || command.name == "flushdb" || command.name == "swapdb" ||
         command.name == "function|flush";
}

std::string_view FirstArgument(Args words) { return words.size() > 1 ? words[1] : ""; }

}  // namespace

Importer::Importer(Ownership ownership, TargetFacts facts, ImportOptions options)
    : facts_(std::move(facts)),
      options_(options),
      target_(std::move(ownership),
              [this](const ImportOperation& operation, std::string_view error) {
                return Failed(operation, error);
              }) {}

Status Importer::ExpectWrites() {
  has_writes_ = true;
  const bool empty = facts_.keys == 0 && facts_.libraries.empty();
  if (empty || options_.existing == Existing::kFlush || merging()) return Ok();
  return Error(fmt::format(
      "the target has {} keys and {} function libraries, and the source's writes could change any "
      "of them. Add `--existing flush` to delete them first, or `--existing replace` to allow that",
      facts_.keys, facts_.libraries.size()));
}

Status Importer::Check(Dump& dump) {
  if (loaded_ && merging()) {
    return Error(
        "the source has to send everything again. That needs a flush, which `--existing replace` "
        "rules out: empty the target, raise the source's repl-backlog-size, and start again");
  }
  TRY(Read(dump, false));
  return Verdict();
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
  if (std::exchange(loaded_, true) || options_.existing == Existing::kFlush) {
    TRY(target_.AddEverywhere(0, std::array<std::string_view, 1>{"FLUSHALL"}));
    TRY(target_.AddEverywhere(0, std::array<std::string_view, 2>{"FUNCTION", "FLUSH"}));
  }
  return Read(dump, true);
}

Status Importer::Read(Dump& dump, bool loading) {
  loading_ = loading;
  counts_ = {};
  dump_bytes_ = dump.size();
  started_ms_ = UnixMs();
  Status status = dump.Read({facts_.max_element, DetectResources().memory_bytes}, *this);
  if (status.ok()) status = target_.Drain();
  line_.Clear();
  return status;
}

Status Importer::Finish() {
  TRY(target_.Drain());
  target_.SetMirroring(false);
  return target_.Announce();
}

Status Importer::Advanced(uint64_t bytes_read) {
  line_.ShowBar(loading_ ? "Loading " : "Checking", bytes_read, dump_bytes_);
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
  } else if (loading_) {
    Restore(record);
  } else if (options_.existing == Existing::kRefuse && facts_.keys != 0) {
    const std::array<std::string_view, 1> key{record.key};
    target_.Add(SlotOf(record.key), Kind::kProbe, record.db, key);
  }
  return target_.Pump();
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
  return loading_ ? target_.AddEverywhere(0, load) : Ok();
}

void Importer::Restore(RdbRecord& record) {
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
  target_.Add(SlotOf(record.key), Kind::kRun, record.db, words);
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
  if (merging() && Wipes(*command)) {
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
  if (!loading_) return target_.Pump();
  ++counts_.writes;
  if (keys_.positions.empty()) {
    TRY(target_.AddEverywhere(db, words));
  } else if (target_.clustered() && command->scatter != Scatter::kNo) {
    for (const uint32_t at : keys_.positions) {
      const Args own = words.subspan(at, std::min<size_t>(command->keys.step, words.size() - at));
      std::vector<std::string_view> share{words.front()};
      share.insert(share.end(), own.begin(), own.end());
      target_.Add(SlotOf(words[at]), Kind::kRun, db, share);
    }
  } else {
    target_.Add(SlotOf(words[keys_.positions.front()]), Kind::kRun, db, words);
  }
  return target_.Pump(in_transaction ? kMaxTransactionBytes : 0);
}

Status Importer::LeaveOut(std::string_view kind, std::string_view name) {
  counts_.unsupported.Add(kind, name);
  if (!loading_ || options_.skip_unsupported) return Ok();
  return Error(fmt::format("the target cannot take {}, for {}; --skip-unsupported goes on without",
                           Printable(kind, 300), QuotedName(name)));
}

Status Importer::Failed(const ImportOperation& operation, std::string_view error) {
  if (operation.kind == Kind::kProbe) {
    if (!error.starts_with("BUSYKEY")) return Error(Printable(error, 300));
    counts_.conflicts.Add("keys", operation.words.front());
    return Ok();
  }
  if (options_.existing == Existing::kKeep && error.starts_with("BUSYKEY")) {
    --counts_.keys;
    ++counts_.kept;
    return Ok();
  }
  return LeaveOut(fmt::format("{} ({})", DisplayName(operation.words.front()), error),
                  FirstArgument(operation.words));
}

std::string Importer::Summary() const {
  std::string text = fmt::format("Imported {} keys, {} function libraries and {} later writes.\n",
                                 counts_.keys, counts_.libraries, counts_.writes);
  if (counts_.expired != 0) text += fmt::format("{} more keys had expired.\n", counts_.expired);
  if (counts_.kept != 0) text += fmt::format("Kept {} that the target had.\n", counts_.kept);
  if (!counts_.unsupported.empty()) text += "Left out:\n" + counts_.unsupported.Text();
  return text;
}

}  // namespace holdfast::cli
