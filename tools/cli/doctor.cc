#include <fmt/core.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "base/text/number.h"
#include "tools/cli/diagnosis.h"
#include "tools/cli/subcommand.h"

namespace holdfast::cli {
namespace {

constexpr int kFoundTrouble = 3;

Result<int64_t> Number(const Arguments& arguments, const std::string& name, int64_t min,
                       int64_t max) {
  const std::optional<int64_t> number = ParseInteger(arguments.options.at(name));
  if (number && *number >= min && *number <= max) return *number;
  return Error(fmt::format("--{} must be between {} and {}", name, min, max));
}

void PrintJson(const std::string& address, const Diagnosis& diagnosis) {
  boost::json::array findings;
  for (const Finding& finding : diagnosis.findings) {
    boost::json::object object{
        {"kind", finding.kind}, {"summary", finding.summary}, {"advice", finding.advice}};
    for (const auto& [name, text] : finding.texts) object[name] = text;
    for (const auto& [name, number] : finding.numbers) object[name] = number;
    findings.push_back(std::move(object));
  }
  const boost::json::object report{
      {"node", address},
      {"findings", findings},
      {"notes", boost::json::array(diagnosis.notes.begin(), diagnosis.notes.end())}};
  fmt::print("{}\n", boost::json::serialize(report));
}

void PrintText(const std::string& address, const Diagnosis& diagnosis) {
  const std::vector<Finding>& findings = diagnosis.findings;
  for (size_t i = 0; i < findings.size(); ++i) {
    fmt::print("{}: {}\n", findings[i].kind, findings[i].summary);
    if (i + 1 == findings.size() || findings[i + 1].advice != findings[i].advice) {
      fmt::print("    {}\n\n", findings[i].advice);
    }
  }
  for (const std::string& note : diagnosis.notes) fmt::print("{}\n", note);
  if (findings.empty()) fmt::print("No trouble was found on {}.\n", address);
}

Result<int> Run(const Arguments& arguments) {
  TRY(const Remote node, Remote::OneFromArguments(arguments));
  Criteria criteria;
  TRY(criteria.per_check, Number(arguments, "top", 1, 1000));
  TRY(criteria.miss_percent, Number(arguments, "miss-percent", 1, 100));
  TRY(criteria.cliff_percent, Number(arguments, "cliff-percent", 1, 100));
  TRY(criteria.cliff_keys, Number(arguments, "cliff-keys", 1, INT32_MAX));
  TRY(criteria.minutes, Number(arguments, "minutes", 1, INT32_MAX));
  TRY(criteria.watch_ms, Number(arguments, "watch-ms", 0, 3'600'000));
  TRY(const Diagnosis diagnosis, Diagnose(node, criteria));
  (arguments.options.contains("json") ? PrintJson : PrintText)(FormatHostPort(node.address),
                                                               diagnosis);
  return diagnosis.findings.empty() ? 0 : kFoundTrouble;
}

}  // namespace

Subcommand DoctorSubcommand() {
  std::vector<Option> options = Remote::Options();
  options.insert(options.end(),
                 {{"json", nullptr, "print one JSON object"},
                  {"top", "10", "findings of each kind, at most"},
                  {"miss-percent", "50", "the share of reads from which misses are reported"},
                  {"cliff-percent", "10", "the share of all keys that makes an expiry cliff"},
                  {"cliff-keys", "1000", "the fewest keys that make one"},
                  {"minutes", "60", "how far back slow and oversized requests count"},
                  {"watch-ms", "1000", "how long to watch the miss rate"}});
  return {
      .name = "doctor",
      .usage = "",
      .summary = "Look for trouble on one node, and say what to do. Exits with 3 if there is any.",
      .options = std::move(options),
      .run_for_code = Run};
}

}  // namespace holdfast::cli
