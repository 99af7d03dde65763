#include "tests/node/engine/simulation/recorded_commands.h"

#include <algorithm>
#include <span>

#include "node/command/call.h"
#include "node/command/client.h"
#include "node/engine/work.h"
#include "node/server/all_commands.h"
#include "tests/node/engine/simulation/simulated_runtime.h"

namespace holdfast::simulation {
namespace {

constexpr std::string_view kSuffix = "withitsnumber";
constexpr char kLowerCaseBit = 'a' - 'A';

size_t RequestIn(std::string_view name) {
  size_t request = 0;
  for (size_t bit = 0; bit < kSuffix.size(); ++bit) {
    if ((name[name.size() - 1 - bit] & kLowerCaseBit) == 0) request |= size_t{1} << bit;
  }
  return request;
}

bool IsModelled(const Command& row) { return std::ranges::count(kModelledCommands, row.name) != 0; }

const std::vector<Command>& ServersRows() {
  static const std::vector<Command> rows = [] {
    std::vector<Command> all = AllCommands();
    std::erase_if(all, [](const Command& row) {
      return !IsModelled(row) && row.family != Family::kTransaction;
    });
    return all;
  }();
  return rows;
}

}  // namespace

RecordedCommands::RecordedCommands(SimulatedRuntime& runtime, History& history)
    : runtime_(runtime), history_(history), table_(RecordingRows()), functions_(table_.size()) {
  for (const Command& row : ServersRows()) {
    if (!IsModelled(row)) continue;
    functions_[table_.FindByName(row.name)->id] = row.run;
    table_.Bind({&row, 1}, *this);
    INVARIANT(table_.Rename(row.name, NameFor(row.name, 0)).ok());
  }
}

std::vector<Command> RecordedCommands::RecordingRows() {
  std::vector<Command> rows = ServersRows();
  for (Command& row : rows) {
    if (IsModelled(row)) row.run = Run;
  }
  return rows;
}

std::string RecordedCommands::NameFor(std::string_view command, size_t request) {
  INVARIANT(request >> kSuffix.size() == 0);
  std::string name(command);
  name += kSuffix;
  for (auto letter = name.rbegin(); request != 0; request >>= 1, ++letter) {
    if (request % 2 == 1) *letter ^= kLowerCaseBit;
  }
  return name;
}

Status RecordedCommands::Run(Call& call) {
  RecordedCommands& self = call.state<RecordedCommands>();
  History& history = self.history_;
  // A blocked command runs again under its waiter's mutex.
  const bool woken = call.client().waiting;
  if (!woken) self.runtime_.MayPreempt();
  Status status = self.functions_[call.command().id](call);
  if (woken && status.ok() && call.reply().empty()) return status;

  const Ticket& ticket = call.work().ticket();
  Execution execution{.request = RequestIn(call.Arg(0)), .epoch = ticket.epoch, .woken = woken};
  const ClientRequest& request = history.requests[execution.request];
  execution.share = !request.transaction && call.ArgCount() < request.commands.front().size();
  if (ticket.leading) execution.term = history.terms.size() - 1;
  for (const std::string_view word : call.ArgsFrom(1)) {
    if (const std::optional<size_t> key = KeyIndex(word)) execution.keys.set(*key);
  }
  if (execution.keys.none()) execution.keys.set();
  history.executions.push_back(execution);
  return status;
}

}  // namespace holdfast::simulation
