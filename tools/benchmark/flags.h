// What the load generators' command lines have in common.
#pragma once

#include <fmt/core.h>

#include <boost/program_options/errors.hpp>
#include <boost/program_options/variables_map.hpp>

#include "base/result.h"

namespace holdfast {

inline Result<uint32_t> NumberFlag(const boost::program_options::variables_map& given,
                                   const char* name, int64_t min, int64_t max) {
  const auto value = given[name].as<int64_t>();
  if (value >= min && value <= max) return static_cast<uint32_t>(value);
  return Error(fmt::format("--{} must be between {} and {}", name, min, max));
}

inline Result<double> SecondsFlag(const boost::program_options::variables_map& given) {
  const auto seconds = given["seconds"].as<double>();
  if (seconds > 0 && seconds <= 3600) return seconds;
  return Error("--seconds must be above 0 and at most 3600");
}

// Gives the exit status, after printing the error of `program` or what Boost threw for a bad flag.
inline int RunProgram(Status (*program)(int, char**), int argc, char** argv) {
  Status status;
  try {
    status = program(argc, argv);
  } catch (const boost::program_options::error& error) {
    status = Error(error.what());
  }
  if (!status.ok()) fmt::print(stderr, "{}\n", status.message());
  return status.ok() ? 0 : 1;
}

}  // namespace holdfast
