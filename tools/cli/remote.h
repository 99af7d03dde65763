// Requests to a node's client port. They block, within a time limit.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "node/config/settings.h"
#include "storage/result.h"
#include "tools/cli/subcommand.h"

namespace holdfast::cli {

// A RESP2 reply. A null has nothing in it.
struct Value {
  std::string text;
  int64_t integer = 0;
  std::vector<Value> elements;

  // From an array of names and values. A missing field is a null.
  Value Field(std::string_view name) const;
};

struct Remote {
  HostPort address;
  std::string user;
  std::string password;

  // The options that FromArguments reads.
  static std::vector<Option> Options();
  static Result<Remote> FromArguments(const Arguments& arguments);

  // Another node, with the same credentials.
  Remote At(HostPort other) const { return {std::move(other), user, password}; }
  // Makes one request on a new connection. An error reply is an error, and each names the node.
  Result<Value> Call(const std::vector<std::string>& request,
                     std::chrono::seconds timeout = std::chrono::seconds(30)) const;
};

}  // namespace holdfast::cli
