// holdfast-shard-load: the in-process load of tools/bench. It prints one line of JSON.
#include <fmt/core.h>

#include <boost/program_options.hpp>
#include <map>
#include <sstream>

#include "node/config/settings.h"
#include "node/logging/log.h"
#include "tools/benchmark/flags.h"
#include "tools/benchmark/shard_load/shard_load.h"

namespace holdfast {
namespace {

namespace po = boost::program_options;
using Texts = std::vector<std::string>;

constexpr const char* kUsage =
    R"(Usage: holdfast-shard-load --request WORDS --reply REPLY -- SERVER-FLAGS

Runs a node in this process, sets key:{0} to {0=} for each item, and sends the request without
sockets. Requests and replies are written as for holdfast-load. SERVER-FLAGS are holdfast-server's.

Options)";

Result<ShardLoadOptions> ReadOptions(const po::variables_map& given) {
  const std::map<std::string, Placement> placements = {
      {"local", Placement::kLocal}, {"next", Placement::kNext}, {"spread", Placement::kSpread}};
  const auto placement = placements.find(given["keys"].as<std::string>());
  if (placement == placements.end()) return Error("--keys must be local, next or spread");
  ShardLoadOptions options = {.placement = placement->second};
  TRY(options.items, NumberFlag(given, "items", 1, INT32_MAX));
  TRY(options.connections, NumberFlag(given, "connections", 1, 10'000));
  TRY(options.pipeline, NumberFlag(given, "pipeline", 1, 10'000));
  TRY(options.seconds, SecondsFlag(given));
  TRY(const uint32_t value_size, NumberFlag(given, "value-size", Pattern::kDigits, 1 << 20));
  TRY(options.key, Pattern::OfRequest("key:{0}", {value_size}));
  TRY(options.fill, Exchange::Of("SET key:{0} {0=}", "+OK", {value_size}));
  TRY(options.exchange, Exchange::Of(given["request"].as<std::string>(),
                                     given["reply"].as<std::string>(), {value_size}));
  return options;
}

Status RunShardLoadProgram(int argc, char** argv) {
  po::options_description flags(kUsage);
  auto add = flags.add_options();
  add("request", po::value<std::string>(), "about the keys key:{0} to key:{9}");
  add("reply", po::value<std::string>(), "to it");
  add("keys", po::value<std::string>()->default_value("spread"),
      "local: on the shard of the connection's thread; next: on the next shard; spread: on all");
  add("items", po::value<int64_t>()->default_value(1'000'000), "how many there are");
  add("value-size", po::value<int64_t>()->default_value(64), "bytes");
  add("connections", po::value<int64_t>()->default_value(50), "each with one pipeline in flight");
  add("pipeline", po::value<int64_t>()->default_value(32), "requests in each");
  add("seconds", po::value<double>()->default_value(5), "after a warm-up of a quarter of that");
  add("help", "print this");
  char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
  po::variables_map given;
  po::store(po::command_line_parser(Texts(argv + 1, dashes)).options(flags).positional({}).run(),
            given);
  if (given.contains("help") || !given.contains("request") || !given.contains("reply") ||
      dashes == argv + argc) {
    return Error((std::ostringstream() << flags).str());
  }
  TRY(const ShardLoadOptions options, ReadOptions(given));
  TRY(CommandLine line, ParseCommandLine(Texts(dashes + 1, argv + argc), DetectResources()));
  if (!line.output.empty()) return Error(line.output);
  line.settings.loglevel = LogLevel::kWarning;
  TRY(OpenLog(line.settings));

  TRY(const ShardLoadReport report, RunShardLoad(line.settings, options));
  fmt::print(R"({{"operations": {}, "seconds": {}, "cpu_seconds": {}, )"
             R"("log_cpu_seconds": {}, "core_distance_ns": {}}})"
             "\n",
             report.operations, report.seconds, report.cpu_seconds, report.log_cpu_seconds,
             report.core_distance_ns);
  return Ok();
}

}  // namespace
}  // namespace holdfast

int main(int argc, char** argv) {
  return holdfast::RunProgram(holdfast::RunShardLoadProgram, argc, argv);
}
