#include <fmt/core.h>

#include <map>

#include "tools/cli/subcommand.h"
#include "tools/cli/table.h"
#include "tools/cli/transfer/follow.h"
#include "tools/cli/transfer/source_url.h"

namespace holdfast::cli {
namespace {

Result<ImportOptions> OptionsFrom(const Arguments& arguments) {
  using enum ImportOptions::Existing;
  const std::map<std::string, ImportOptions::Existing> choices{
      {"refuse", kRefuse}, {"keep", kKeep}, {"replace", kReplace}, {"flush", kFlush}};
  const auto existing = choices.find(arguments.options.at("existing"));
  if (existing == choices.end()) return Error("--existing takes refuse, keep, replace or flush");
  return ImportOptions{existing->second, arguments.options.contains("skip-unsupported")};
}

Result<FollowOptions> FollowOptionsFrom(const Arguments& arguments) {
  FollowOptions options;
  options.until_safe = arguments.options.contains("until-safe");
  options.writers_stopped = arguments.options.contains("writers-stopped");
  if (const std::string& url = arguments.options.at("sentinel"); !url.empty()) {
    TRY(options.sentinel, ParseSourceUrl(url, arguments, kSentinelUrl));
  }
  return options;
}

Status LoadFiles(const std::string& path, Importer& importer, bool check_only) {
  TRY(Dump dump, Dump::Open(path));
  TRY(importer.Check(dump));
  TRY(const std::string note, importer.Rehearse(dump));
  fmt::print("{}", note);
  if (dump.torn_bytes() != 0) {
    fmt::print("An unfinished command or transaction of {} at the end is left out.\n",
               CountText(dump.torn_bytes(), "byte"));
  }
  if (!check_only) return importer.Load(dump);
  fmt::print("{} is sound, and fits the target. Nothing was loaded.\n", path);
  return Ok();
}

Status Run(const Arguments& arguments) {
  const std::string& from = arguments.options.at("from");
  if (arguments.words.empty() == from.empty()) return Error("give either a path or --from");
  const std::string& origin = from.empty() ? arguments.words.front() : from;
  // A URL in the place of the path must not be quoted in an error, with its password.
  std::optional<Remote> source;
  if (!from.empty() || origin.find("://") != std::string::npos) {
    TRY(source, ParseSourceUrl(origin, arguments, kSourceUrl));
  }
  const bool check_only = arguments.options.contains("check");
  TRY(FollowOptions follow, FollowOptionsFrom(arguments));
  if (source ? check_only : follow.until_safe || follow.writers_stopped || follow.sentinel) {
    return Error(
        "--check goes with a path, and --until-safe, --writers-stopped and --sentinel with --from");
  }
  TRY(const ImportOptions options, OptionsFrom(arguments));
  TRY(const Remote node, Remote::FromArguments(arguments));
  TRY(const Ownership ownership, AskOwnership(node));
  TRY(const TargetFacts facts, AskFacts(ownership));

  Importer importer(ownership, facts, options);
  follow.merging = options.existing == ImportOptions::Existing::kReplace;
  Status status =
      source ? FollowSource(*source, importer, follow) : LoadFiles(origin, importer, check_only);
  if (status.ok() && !check_only) status = importer.Finish();
  if (!status.ok()) {
    importer.Abandon();
    return Error(fmt::format(
        "{}\n{}", status.message(),
        importer.began() ? "The target has a part of the data." : "Nothing was loaded."));
  }
  if (check_only) return Ok();
  fmt::print("{}", importer.Summary());
  const Result<TargetFacts> after = AskFacts(ownership);
  if (after.ok() && after->evicted_keys > facts.evicted_keys) {
    fmt::print("The target reached its maxmemory, and evicted {} meanwhile.\n",
               CountText(after->evicted_keys - facts.evicted_keys, "key"));
  }
  return Ok();
}

}  // namespace

Subcommand ImportSubcommand() {
  std::vector<Option> options = Remote::Options();
  options.insert(
      options.end(),
      {{"from", "",
        "follow the live server redis[s]://[[user]:password@]host[:port]; HOLDFAST_SOURCE_AUTH "
        "keeps "
        "its password out of the process list"},
       {"from-cacert", "", "as --cacert, for a rediss:// source"},
       {"from-cacertdir", "", "as --cacertdir"},
       {"from-cert", "", "as --cert"},
       {"from-key", "", "as --key"},
       {"from-sni", "", "as --sni"},
       {"from-insecure", nullptr, "as --insecure"},
       {"existing", "refuse", "if the target has such keys: refuse, keep, replace or flush"},
       {"skip-unsupported", nullptr, "leave out what the target cannot take"},
       {"check", nullptr, "only check the files, and that they fit the target"},
       {"sentinel", "",
        "the URL of a Sentinel that watches the source; HOLDFAST_SENTINEL_AUTH may have its "
        "password"},
       {"writers-stopped", nullptr,
        "with --from: no client writes to the source, though it would take writes"},
       {"until-safe", nullptr, "with --from: end as soon as it is safe to cut over"}});
  return {.name = "import",
          .usage = "[PATH]",
          .summary = "Load Redis's RDB file, AOF file or AOF directory, or follow a live Redis.",
          .max_words = 1,
          .options = std::move(options),
          .run = Run};
}

}  // namespace holdfast::cli
