// The keys that a script can use, in terms of its request. Any thread.
#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "node/command/command.h"
#include "node/features/scripting/reach/call_sites.h"

namespace holdfast {

class CommandTable;
class Engine;

class Footprint {
 public:
  // Nothing if the script may use any key.
  static std::optional<Footprint> Of(const CallSites& sites, const CommandTable& commands);

  // For a request like EVAL's. False if it may use any key after all.
  bool Place(Args request, const CommandTable& commands, const Engine& engine,
             ScriptReach& out) const;

 private:
  // A call whose command is named by ARGV.
  struct LateCall {
    size_t argument;
    CallSite site;
  };

  // Each returns false if that call may use any key.
  bool AddCall(const CallSite& site, const CommandTable& commands);
  bool AddNamed(std::string_view name, const CallSite& site, const CommandTable& commands);
  bool AddCommand(const Command& command, const CallSite& site);
  bool AddKeys(const CallSite& site, size_t first, size_t last, size_t step);
  bool PlaceKeys(Args keys, Args arguments, const Engine& engine, ScriptReach& out) const;

  std::set<Spelling> undeclared_;
  std::vector<LateCall> late_calls_;
  bool in_order_ = false;
};

}  // namespace holdfast
