// holdfast-load: the load generator of tools/bench. It prints one line of JSON.
#include <absl/strings/str_split.h>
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

constexpr const char* kUsage = R"(Usage: holdfast-load --port PORT --request WORDS [--reply REPLY]

A request is about up to ten items, which are numbers. Its words may have holes for them: {0} is the
first item in ten digits, {0/} its collection, {0%} its place in that, and {0=} a value that starts
with {0}. {0#} grows with each request. Escapes are those of C. Requests with " ; " between them are
a sequence: they are about the same items, and the first item's collection is the connection's own.

A reply is ":" for any count, "$ WORD" for a string, "* WORDS" for an array, or else its line.
Without --reply, any will do that is no error.

Options)";

// Throws what Boost throws for a bad flag.
Result<LoadOptions> ParseLoadOptions(int argc, char** argv) {
  po::options_description flags(kUsage);
  auto add = flags.add_options();
  add("port", po::value<int64_t>(), "of a server on 127.0.0.1");
  add("pid", po::value<int64_t>()->default_value(0, ""), "of the server, to report its CPU time");
  add("tls", "without a check of the server's certificate");
  add("opening", po::value<std::string>()->default_value("", ""),
      "each connection's first request");
  add("listeners", po::value<int64_t>()->default_value(0), "more connections, which only read");
  add("subscription", po::value<std::string>()->default_value("", ""), "their request");
  add("request", po::value<Texts>()->default_value({}, ""), "given several, one at random");
  add("reply", po::value<Texts>()->default_value({}, ""), "one for each request");
  add("closing", po::value<std::string>(), "a request for a count that ends each pipeline");
  add("order", po::value<std::string>()->default_value("uniform"), "uniform, skewed, or each once");
  add("items", po::value<int64_t>()->default_value(1'000'000), "how many there are");
  add("elements", po::value<int64_t>()->default_value(10), "items in each collection");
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
      (!replies.empty() && requests.size() != replies.size()) ||
      !orders.contains(given["order"].as<std::string>())) {
    return Error((std::ostringstream() << flags).str());
  }
  const auto words = [&](const char* name) -> Texts {
    return absl::StrSplit(given[name].as<std::string>(), ' ', absl::SkipEmpty());
  };
  LoadOptions options = {.tls = given.contains("tls"),
                         .opening = words("opening"),
                         .subscription = words("subscription"),
                         .exact = !replies.empty(),
                         .order = orders.at(given["order"].as<std::string>())};
  TRY(options.listeners, NumberFlag(given, "listeners", 0, 10'000));
  TRY(options.elements, NumberFlag(given, "elements", 1, INT32_MAX));
  TRY(options.port, NumberFlag(given, "port", 1, UINT16_MAX));
  TRY(options.pid, NumberFlag(given, "pid", 0, INT32_MAX));
  TRY(options.items, NumberFlag(given, "items", 1, INT32_MAX));
  TRY(options.connections, NumberFlag(given, "connections", 1, 10'000));
  TRY(options.pipeline, NumberFlag(given, "pipeline", 1, 10'000));
  TRY(options.threads, NumberFlag(given, "threads", 1, 1024));
  TRY(options.seconds, SecondsFlag(given));

  TRY(const uint32_t value_size,
      NumberFlag(given, "value-size", Pattern::kDigits, Pattern::kLongestValue));
  const Shape shape = {value_size, options.elements};
  for (size_t i = 0; i < requests.size(); ++i) {
    Sequence& sequence = options.sequences.emplace_back();
    for (const std::string& request : Texts(absl::StrSplit(requests[i], " ; "))) {
      TRY(sequence.emplace_back(), Exchange::Of(request, options.exact ? replies[i] : "", shape));
    }
  }
  if (given.contains("closing")) {
    TRY(options.closing, Exchange::Of(given["closing"].as<std::string>(), ":", shape));
  }
  return options;
}

Status RunLoadProgram(int argc, char** argv) {
  TRY(const LoadOptions options, ParseLoadOptions(argc, argv));
  TRY(const LoadReport report, RunLoad(options));
  fmt::print(R"({{"operations": {}, "blanks": {}, "seconds": {}, "cpu_seconds": {}, )"
             R"("server_cpu_seconds": {}, "median_us": {}, "p99_us": {}, "p999_us": {}}})"
             "\n",
             report.operations, report.blanks, report.seconds, report.cpu_seconds,
             report.server_cpu_seconds, report.median_us, report.p99_us, report.p999_us);
  return Ok();
}

}  // namespace
}  // namespace holdfast

int main(int argc, char** argv) {
  return holdfast::RunProgram(holdfast::RunLoadProgram, argc, argv);
}
