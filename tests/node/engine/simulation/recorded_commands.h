#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "node/command/command_table.h"
#include "tests/node/engine/simulation/history.h"

namespace holdfast::simulation {

class SimulatedRuntime;

// A table of the server's own rows for the modelled commands and for transactions. Each call of a
// modelled command goes into the history, and its thread may be preempted before it. For the
// runtime's thread.
class RecordedCommands {
 public:
  RecordedCommands(SimulatedRuntime& runtime, History& history);

  CommandTable& table() { return table_; }

  // What a request must send as a command's name. The commands are renamed to have a suffix, in
  // whose letter case each call finds the number of its request, however the engine has divided or
  // copied that.
  static std::string NameFor(std::string_view command, size_t request);

 private:
  static std::vector<Command> RecordingRows();
  static Status Run(Call& call);

  SimulatedRuntime& runtime_;
  History& history_;
  CommandTable table_;
  std::vector<Status (*)(Call&)> functions_;  // The rows' own, by their IDs.
};

}  // namespace holdfast::simulation
