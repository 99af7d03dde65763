// One run of a script or function, on the thread that has its shards.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/number.h"
#include "node/command/call.h"
#include "node/features/scripting/lua/interpreter.h"
#include "node/features/scripting/slow_script.h"

namespace holdfast {

class Sandbox;

// A compiled script or function.
struct Script {
  ScriptKind kind = ScriptKind::kEval;
  std::string name;  // A script's is its SHA-1.
  uint8_t flags = 0;
  LuaRef function;
};

// Memory that runs share, so that a command from a script allocates nothing.
struct CommandBuffers {
  std::vector<std::string_view> args;
  std::vector<NumberText> numbers;
  Reply reply;
  std::string flattened_reply;
};

class ScriptRun final : public Supervisor {
 public:
  // The state of a 48-bit generator, which gives the same numbers as Redis for a seed.
  using RandomState = std::array<uint16_t, 3>;

  ScriptRun(Call& call, const Script& script, SlowScript& slow, CommandBuffers& buffers);
  ~ScriptRun() override;

  // Writes the call's reply. Its arguments from 3 on are `key_count` keys, then the others.
  Status Execute(Sandbox& sandbox, size_t key_count, bool read_only_command);
  Status Check() override;

  // The rest is for the functions that scripts call.

  // The run that `lua` is part of.
  static ScriptRun& Of(lua_State* lua);

  // Runs a command. The reply is valid until the next.
  Result<std::string_view> Invoke(lua_State* lua, Args args);
  Call& call() { return call_; }
  CommandBuffers& buffers() { return buffers_; }
  void set_resp3(bool resp3) { buffers_.reply.set_resp3(resp3); }
  RandomState& random();
  void Seed(uint32_t seed);

 private:
  using Clock = std::chrono::steady_clock;

  Status Admit(bool read_only_command);
  Result<const Command*> Authorize(Args args);
  Status Refusal(const Command& command);
  void BecomeSlow();
  void BecomeBusy(Clock::duration elapsed);

  Call& call_;
  const Script& script_;
  SlowScript& slow_script_;
  CommandBuffers& buffers_;
  const int callers_db_;
  const Clock::time_point started_ = Clock::now();
  Clock::time_point next_service_;
  std::optional<RandomState> random_;
  uint64_t stall_ = 0;  // See Availability::BeginStall.
  bool read_only_ = false;
  bool has_written_ = false;
  bool slow_ = false;
  bool busy_ = false;
};

}  // namespace holdfast
