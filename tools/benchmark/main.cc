// holdfast-load: the load generator of tools/bench. It prints one line of JSON.
#include <fmt/core.h>

#include <boost/program_options.hpp>
#include <map>
#include <sstream>

#include "tools/benchmark/batch.h"
#include "tools/benchmark/load.h"

namespace holdfast {
namespace {

namespace po = boost::program_options;

// Throws what Boost throws for a bad flag.
Result<LoadOptions> ParseLoadOptions(int argc, char** argv) {
  po::options_description flags("Usage: holdfast-load --port PORT --load KIND [options]");
  auto add = flags.add_options();
  add("port", po::value<int64_t>(), "of a server on 127.0.0.1, whose keys key:* are overwritten");
  add("load", po::value<std::string>(), "fill (set each key once), then get or set");
  add("keys", po::value<int64_t>()->default_value(1'000'000), "distinct keys");
  add("value-size", po::value<int64_t>()->default_value(64), "bytes");
  add("connections", po::value<int64_t>()->default_value(50), "each with one pipeline in flight");
  add("pipeline", po::value<int64_t>()->default_value(32), "requests in each");
  add("seconds", po::value<double>()->default_value(5), "of get or set");
  add("help", "print this");
  po::variables_map given;
  po::store(po::command_line_parser(argc, argv).options(flags).positional({}).run(), given);

  const std::map<std::string, LoadKind> kinds = {
      {"fill", LoadKind::kFill}, {"get", LoadKind::kGet}, {"set", LoadKind::kSet}};
  if (given.contains("help") || !given.contains("port") || !given.contains("load") ||
      !kinds.contains(given["load"].as<std::string>())) {
    return Error((std::ostringstream() << flags).str());
  }
  const auto number = [&](const char* name, int64_t min, int64_t max) -> Result<uint32_t> {
    const auto value = given[name].as<int64_t>();
    if (value >= min && value <= max) return static_cast<uint32_t>(value);
    return Error(fmt::format("--{} must be between {} and {}", name, min, max));
  };
  LoadOptions options = {.kind = kinds.at(given["load"].as<std::string>()),
                         .seconds = given["seconds"].as<double>()};
  TRY(options.port, number("port", 1, UINT16_MAX));
  TRY(options.keys, number("keys", 1, UINT32_MAX));
  TRY(options.value_size, number("value-size", RequestBatch::kKeyDigits, 1 << 20));
  TRY(options.connections, number("connections", 1, 10'000));
  TRY(options.pipeline, number("pipeline", 1, 10'000));
  if (!(options.seconds > 0 && options.seconds <= 3600)) {
    return Error("--seconds must be above 0 and at most 3600");
  }
  return options;
}

Status RunLoadProgram(int argc, char** argv) try {
  TRY(const LoadOptions options, ParseLoadOptions(argc, argv));
  TRY(const LoadReport report, RunLoad(options));
  fmt::print(
      R"({{"operations": {}, "seconds": {}, "cpu_seconds": {}, "median_us": {}, "p99_us": {}}})"
      "\n",
      report.operations, report.seconds, report.cpu_seconds, report.median_us, report.p99_us);
  return Ok();
} catch (const po::error& error) {
  return Error(error.what());
}

}  // namespace
}  // namespace holdfast

int main(int argc, char** argv) {
  const holdfast::Status status = holdfast::RunLoadProgram(argc, argv);
  if (!status.ok()) fmt::print(stderr, "{}\n", status.message());
  return status.ok() ? 0 : 1;
}
