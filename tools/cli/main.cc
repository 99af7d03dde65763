// `holdfast`: runs a local group, and inspects and changes any group.
#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <exception>
#include <sstream>

#include "tools/cli/subcommand.h"

namespace holdfast::cli {
namespace {

namespace po = boost::program_options;

constexpr int kFailed = 1;
constexpr int kMisused = 2;

// `path` is the words that lead to a subcommand, as in "holdfast cluster".
std::string Overview(const std::string& path, const std::vector<Subcommand>& subcommands) {
  size_t width = 0;
  for (const Subcommand& each : subcommands) width = std::max(width, std::strlen(each.name));
  std::string text = fmt::format("Usage: {} COMMAND [options]\n\n", path);
  for (const Subcommand& subcommand : subcommands) {
    text += fmt::format("  {:<{}}  {}\n", subcommand.name, width, subcommand.summary);
  }
  return text + fmt::format("\n`{} COMMAND --help` lists a command's options.\n", path);
}

po::options_description Describe(const Subcommand& subcommand) {
  po::options_description description("Options", 100);
  for (const Option& option : subcommand.options) {
    if (option.default_value == nullptr) {
      description.add_options()(option.name, option.help);
    } else {
      description.add_options()(
          option.name, po::value<std::string>()->default_value(option.default_value), option.help);
    }
  }
  description.add_options()("help", "show this help");
  return description;
}

std::string Help(const std::string& path, const Subcommand& subcommand) {
  std::ostringstream options;
  options << Describe(subcommand);
  return fmt::format("Usage: {} {} [options] {}\n\n{}\n\n{}", path, subcommand.name,
                     subcommand.usage, subcommand.summary, options.str());
}

Result<Arguments> Parse(const Subcommand& subcommand, const std::vector<std::string>& words) {
  try {
    const po::options_description description = Describe(subcommand);
    const po::parsed_options parsed = po::command_line_parser(words).options(description).run();
    po::variables_map values;
    po::store(parsed, values);
    Arguments arguments{.words = po::collect_unrecognized(parsed.options, po::include_positional)};
    for (const auto& [name, value] : values) arguments.options[name] = value.as<std::string>();
    return arguments;
  } catch (const po::error& error) {
    return Error(error.what());
  }
}

Result<int> Invoke(const Subcommand& subcommand, const Arguments& arguments) {
  if (subcommand.run_for_code != nullptr) return subcommand.run_for_code(arguments);
  TRY(subcommand.run(arguments));
  return 0;
}

int Run(const std::string& path, const Subcommand& subcommand,
        const std::vector<std::string>& words) {
  const Result<Arguments> arguments = Parse(subcommand, words);
  if (!arguments.ok()) {
    fmt::print(stderr, "holdfast: {}\n", arguments.status().message());
    return kMisused;
  }
  if (arguments->options.contains("help")) {
    fmt::print("{}", Help(path, subcommand));
    return 0;
  }
  const size_t count = arguments->words.size();
  if (count < subcommand.min_words || count > subcommand.max_words) {
    fmt::print(stderr, "{}", Help(path, subcommand));
    return kMisused;
  }
  const Result<int> code = Invoke(subcommand, *arguments);
  if (code.ok()) return *code;
  fmt::print(stderr, "holdfast: {}\n", code.status().message());
  return kFailed;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the families of subcommands nest.
int Dispatch(const std::string& path, const std::vector<Subcommand>& subcommands,
             const std::vector<std::string>& words) {
  const std::string name = words.empty() ? "--help" : words.front();
  if (name == "--help" || name == "help") {
    fmt::print("{}", Overview(path, subcommands));
    return 0;
  }
  const std::vector<std::string> rest(words.begin() + 1, words.end());
  for (const Subcommand& subcommand : subcommands) {
    if (name != subcommand.name) continue;
    if (subcommand.family == nullptr) return Run(path, subcommand, rest);
    return Dispatch(fmt::format("{} {}", path, name), subcommand.family(), rest);
  }
  fmt::print(stderr, "holdfast: there is no command '{}'\n\n{}", name, Overview(path, subcommands));
  return kMisused;
}

int Main(const std::vector<std::string>& words) {
  const std::vector<Subcommand> subcommands{
      DevSubcommand(),      StatusSubcommand(),  DoctorSubcommand(),  MemberSubcommand(),
      FailoverSubcommand(), RecoverSubcommand(), ClusterSubcommand(), LockSubcommand(),
      ImportSubcommand(),   ExportSubcommand(),  BackupSubcommand(),  RestoreSubcommand()};
  return Dispatch("holdfast", subcommands, words);
}

}  // namespace
}  // namespace holdfast::cli

int main(int argc, char** argv) {
  // A node that closes the connection is an error to report.
  std::signal(SIGPIPE, SIG_IGN);
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  try {
    return holdfast::cli::Main({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "holdfast: %s\n", error.what());
    return holdfast::cli::kFailed;
  }
}
