#include "node/features/scripting/redis_api.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <string>

#include "node/config/version.h"
#include "node/features/scripting/conversion.h"
#include "node/features/scripting/script_run.h"
#include "node/features/scripting/sha1.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

constexpr int kRedisVersionNumber = 0x080800;
static_assert(kRedisVersion == "8.8.0");
constexpr int kReplicateEverywhere = 3;
constexpr size_t kMaxLogBytes = 1024;

// The running function's arguments as a request.
Result<Args> ReadRequest(lua_State* lua, CommandBuffers& buffers) {
  const int count = lua_gettop(lua);
  if (count == 0) return Error("ERR Please specify at least one argument for this redis lib call");
  buffers.args.clear();
  buffers.numbers.clear();
  buffers.numbers.reserve(count);  // The views must not move.
  for (int index = 1; index <= count; ++index) {
    const int type = lua_type(lua, index);
    if (type == LUA_TSTRING) {
      buffers.args.push_back(ViewAt(lua, index));
    } else if (type == LUA_TNUMBER) {
      // Lua's own text has only 14 digits. Adding zero turns -0 into 0.
      buffers.args.push_back(buffers.numbers.emplace_back(lua_tonumber(lua, index) + 0.0).view());
    } else {
      return Error("ERR Lua redis lib command arguments must be strings or integers");
    }
  }
  return Args(buffers.args);
}

Status PushCommandReply(lua_State* lua) {
  ScriptRun& run = ScriptRun::Of(lua);
  TRY(const Args args, ReadRequest(lua, run.buffers()));
  TRY(const std::string_view reply, run.Invoke(lua, args));
  lua_settop(lua, 0);
  PushReply(lua, reply);
  return Ok();
}

int RedisCall(lua_State* lua) {
  const Status status = PushCommandReply(lua);
  return status.ok() ? 1 : RaiseReply(lua, status.message());
}

int RedisPcall(lua_State* lua) {
  const Status status = PushCommandReply(lua);
  if (!status.ok()) PushWrapped(lua, "err", status.message());
  return 1;
}

int AclCheckCommand(lua_State* lua) {
  ScriptRun& run = ScriptRun::Of(lua);
  const Result<Args> args = ReadRequest(lua, run.buffers());
  if (!args.ok()) return RaiseReply(lua, args.status().message());
  const Result<const Command*> command = run.call().Lookup(*args);
  if (!command.ok()) {
    return RaiseReply(lua, command.status().code() == ErrorCode::kWrongArity
                               ? "ERR Wrong number of args for redis.acl_check_cmd()"
                               : "ERR Invalid command passed to redis.acl_check_cmd()");
  }
  lua_pushboolean(lua, run.call().Permits(**command, *args).ok());
  return 1;
}

// Otherwise pushes the error to return.
bool TakesOneString(lua_State* lua) {
  if (lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING) return true;
  PushWrapped(lua, "err", "ERR wrong number or type of arguments");
  return false;
}

int ErrorReply(lua_State* lua) {
  if (!TakesOneString(lua)) return 1;
  std::string_view text = lua_tostring(lua, 1);
  if (text.starts_with('-')) text.remove_prefix(1);
  const size_t space = text.find(' ');
  const bool has_code = space != std::string_view::npos;
  PushWrapped(lua, "err",
              fmt::format("{} {}", has_code ? text.substr(0, space) : "ERR",
                          TrimLineBreaks(text.substr(has_code ? space + 1 : 0))));
  return 1;
}

int StatusReply(lua_State* lua) {
  if (TakesOneString(lua)) PushWrapped(lua, "ok", ViewAt(lua, 1));
  return 1;
}

int Sha1(lua_State* lua) {
  if (lua_gettop(lua) != 1) return RaiseReply(lua, "ERR wrong number of arguments");
  PushView(lua, Sha1Hex(ViewAt(lua, 1)));
  return 1;
}

int SetResp(lua_State* lua) {
  if (lua_gettop(lua) != 1) return RaiseReply(lua, "ERR redis.setresp() requires one argument.");
  const lua_Integer version = lua_tointeger(lua, 1);
  if (version != 2 && version != 3) return RaiseReply(lua, "ERR RESP version must be 2 or 3.");
  ScriptRun::Of(lua).set_resp3(version == 3);
  return 0;
}

int SetRepl(lua_State* lua) {
  if (lua_gettop(lua) != 1) return RaiseReply(lua, "ERR redis.set_repl() requires one argument.");
  const lua_Integer targets = lua_tointeger(lua, 1);
  if (targets == kReplicateEverywhere) return 0;
  return RaiseReply(
      lua, (targets & ~kReplicateEverywhere) != 0
               ? "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE."
               : "ERR Only REPL_ALL is supported: every write is logged and replicated.");
}

int Log(lua_State* lua) {
  constexpr std::array kLevels = {LogVerbose, LogVerbose, LogNotice, LogWarning};
  const int count = lua_gettop(lua);
  if (count < 2) return RaiseReply(lua, "ERR redis.log() requires two arguments or more.");
  if (!lua_isnumber(lua, 1)) {
    return RaiseReply(lua, "ERR First argument must be a number (log level).");
  }
  const auto level = static_cast<size_t>(lua_tointeger(lua, 1));
  if (level >= kLevels.size()) return RaiseReply(lua, "ERR Invalid log level.");
  std::string line;
  for (int index = 2; index <= count && line.size() < kMaxLogBytes; ++index) {
    if (!lua_isstring(lua, index)) continue;
    if (index > 2) line += ' ';
    line += ViewAt(lua, index).substr(0, kMaxLogBytes - line.size());
  }
  // A script must not forge lines of the log, or drive the terminal that shows it.
  std::replace_if(
      line.begin(), line.end(), [](unsigned char c) { return std::iscntrl(c); }, ' ');
  kLevels[level]("Script: " + line);
  return 0;
}

template <bool kValue>
int ReturnBoolean(lua_State* lua) {
  lua_pushboolean(lua, kValue);
  return 1;
}

int MathRandom(lua_State* lua) {
  const double fraction =
      static_cast<double>(nrand48(ScriptRun::Of(lua).random().data()) % INT32_MAX) / INT32_MAX;
  const int count = lua_gettop(lua);
  if (count > 2) return luaL_error(lua, "wrong number of arguments");
  if (count == 0) {
    lua_pushnumber(lua, fraction);
    return 1;
  }
  const double low = count == 2 ? luaL_checkint(lua, 1) : 1;
  const double high = luaL_checkint(lua, count);
  luaL_argcheck(lua, low <= high, count, "interval is empty");
  lua_pushnumber(lua, std::floor(fraction * (high - low + 1)) + low);
  return 1;
}

int MathRandomSeed(lua_State* lua) {
  ScriptRun::Of(lua).Seed(static_cast<uint32_t>(luaL_checkinteger(lua, 1)));
  return 0;
}

void SetNumbers(lua_State* lua, std::initializer_list<std::pair<const char*, int>> numbers) {
  for (const auto& [name, number] : numbers) {
    lua_pushinteger(lua, number);
    lua_setfield(lua, -2, name);
  }
}

}  // namespace

void PushLoggingApi(lua_State* lua) {
  PushWrapped(lua, "REDIS_VERSION", kRedisVersion);
  SetNumbers(lua, {{"REDIS_VERSION_NUM", kRedisVersionNumber},
                   {"LOG_DEBUG", 0},
                   {"LOG_VERBOSE", 1},
                   {"LOG_NOTICE", 2},
                   {"LOG_WARNING", 3}});
  SetFunctions(lua, {{"log", Log}});
}

void PushRedisApi(lua_State* lua) {
  PushLoggingApi(lua);
  SetNumbers(lua, {{"REPL_NONE", 0},
                   {"REPL_AOF", 1},
                   {"REPL_SLAVE", 2},
                   {"REPL_REPLICA", 2},
                   {"REPL_ALL", kReplicateEverywhere}});
  SetFunctions(lua, {{"call", RedisCall},
                     {"pcall", RedisPcall},
                     {"acl_check_cmd", AclCheckCommand},
                     {"error_reply", ErrorReply},
                     {"status_reply", StatusReply},
                     {"sha1hex", Sha1},
                     {"setresp", SetResp},
                     {"set_repl", SetRepl},
                     {"replicate_commands", ReturnBoolean<true>},
                     // What these two do in Redis outside its debugger.
                     {"breakpoint", ReturnBoolean<false>},
                     {"debug", [](lua_State* /*lua*/) { return 0; }}});
}

void UseScriptRandom(lua_State* lua) {
  SetFunctions(lua, {{"random", MathRandom}, {"randomseed", MathRandomSeed}});
}

}  // namespace holdfast
