// holdfast-load: the load generator of tools/bench. It prints one line of JSON.
#include <fmt/core.h>

#include <boost/program_options.hpp>
#include <map>
#include <sstream>

#include "tools/benchmark/flags.h"
#include "tools/benchmark/load.h"

namespace holdfast {
namespace {

namespace po = boost::program_options;
using Texts = std::vector<std::string>;

constexpr const char* kUsage = R"(Usage: holdfast-load --port PORT --request WORDS --reply REPLY

A request is about up to ten items, which are numbers. Its words may have holes for them: {0} is the
first item in ten digits, {0/} a tenth of it, {0%} its last digit, and {0=} a value that starts with
{0}. A reply is ":" for any count, "$ WORD" for a string, "* WORDS" for an array, or else its line.

Options)";

// Throws what Boost throws for a bad flag.
Result<LoadOptions> ParseLoadOptions(int argc, char** argv) {
  po::options_description flags(kUsage);
  auto add = flags.add_options();
  add("port", po::value<int64_t>(), "of a server on 127.0.0.1");
  add("request", po::value<Texts>()->default_value({}, ""), "given several, one at random");
  add("reply", po::value<Texts>()->default_value({}, ""), "one for each request");
  add("closing", po::value<std::string>(), "a request for a count that ends each pipeline");
  add("order", po::value<std::string>()->default_value("uniform"), "uniform, skewed, or each once");
  add("items", po::value<int64_t>()->default_value(1'000'000), "how many there are");
  add("value-size", po::value<int64_t>()->default_value(64), "bytes");
  add("connections", po::value<int64_t>()->default_value(50), "each with one pipeline in flight");
  add("pipeline", po::value<int64_t>()->default_value(32), "requests in each");
  add("threads", po::value<int64_t>()->default_value(1), "that share the connections");
  add("seconds", po::value<double>()->default_value(5), "unless the order is each");
  add("help", "print this");
  po::variables_map given;
  po::store(po::command_line_parser(argc, argv).options(flags).positional({}).run(), given);

  const std::map<std::string, ItemOrder> orders = {
      {"each", ItemOrder::kEach}, {"uniform", ItemOrder::kUniform}, {"skewed", ItemOrder::kSkewed}};
  const auto& requests = given["request"].as<Texts>();
  const auto& replies = given["reply"].as<Texts>();
  if (given.contains("help") || !given.contains("port") || requests.empty() ||
      requests.size() != replies.size() || !orders.contains(given["order"].as<std::string>())) {
    return Error((std::ostringstream() << flags).str());
  }
  LoadOptions options = {.order = orders.at(given["order"].as<std::string>())};
  TRY(options.port, NumberFlag(given, "port", 1, UINT16_MAX));
  TRY(options.items, NumberFlag(given, "items", 1, INT32_MAX));
  TRY(options.connections, NumberFlag(given, "connections", 1, 10'000));
  TRY(options.pipeline, NumberFlag(given, "pipeline", 1, 10'000));
  TRY(options.threads, NumberFlag(given, "threads", 1, 1024));
  TRY(options.seconds, SecondsFlag(given));

  TRY(const uint32_t value_size, NumberFlag(given, "value-size", Pattern::kDigits, 1 << 20));
  for (size_t i = 0; i < requests.size(); ++i) {
    TRY(options.exchanges.emplace_back(), Exchange::Of(requests[i], replies[i], value_size));
  }
  if (given.contains("closing")) {
    TRY(options.closing, Exchange::Of(given["closing"].as<std::string>(), ":", value_size));
  }
  return options;
}

Status RunLoadProgram(int argc, char** argv) {
  TRY(const LoadOptions options, ParseLoadOptions(argc, argv));
  TRY(const LoadReport report, RunLoad(options));
  fmt::print(R"({{"operations": {}, "seconds": {}, "cpu_seconds": {}, )"
             R"("median_us": {}, "p99_us": {}, "p999_us": {}}})"
             "\n",
             report.operations, report.seconds, report.cpu_seconds, report.median_us, report.p99_us,
             report.p999_us);
  return Ok();
}

}  // namespace
}  // namespace holdfast

int main(int argc, char** argv) {
  return holdfast::RunProgram(holdfast::RunLoadProgram, argc, argv);
}
