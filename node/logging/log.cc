#include "node/logging/log.h"

#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace holdfast {

Status OpenLog(const Settings& settings) {
  try {
    spdlog::set_default_logger(
        settings.logfile.empty()
            ? spdlog::stdout_logger_mt("holdfast")
            : spdlog::basic_logger_mt("holdfast", PathInDir(settings, settings.logfile)));
  } catch (const spdlog::spdlog_ex& error) {
    return Error(fmt::format("cannot open the logfile: {}", error.what()));
  }
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %l %v");
  spdlog::flush_on(spdlog::level::debug);
  SetLogLevel(settings.loglevel);
  return Ok();
}

void SetLogLevel(LogLevel level) {
  constexpr std::array kLevels = {spdlog::level::trace, spdlog::level::debug, spdlog::level::info,
                                  spdlog::level::warn, spdlog::level::off};
  spdlog::set_level(kLevels.at(static_cast<size_t>(level)));
}

void LogVerbose(std::string_view line) { spdlog::debug(line); }
void LogNotice(std::string_view line) { spdlog::info(line); }
void LogWarning(std::string_view line) { spdlog::warn(line); }

std::string Escaped(std::string_view bytes) {
  constexpr std::string_view kEscaped = "\\\"\n\r\t\a\b";
  constexpr std::string_view kLetters = "\\\"nrtab";
  std::string out;
  for (const char c : bytes) {
    if (const size_t at = kEscaped.find(c); at != std::string_view::npos) {
      out += {'\\', kLetters[at]};
    } else if (c >= ' ' && c <= '~') {
      out += c;
    } else {
      out += fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
    }
  }
  return out;
}

std::string Quoted(std::string_view bytes) { return '"' + Escaped(bytes) + '"'; }

}  // namespace holdfast
