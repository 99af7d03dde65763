#include "node/features/scripting/library.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <chrono>

#include "node/features/scripting/sandbox.h"
#include "node/features/scripting/shebang.h"

namespace holdfast {
namespace {

constexpr std::chrono::milliseconds kLoadTimeout{500};

class LibraryLoad final : public Supervisor {
 public:
  explicit LibraryLoad(bool timed)
      : deadline_(timed ? Clock::now() + kLoadTimeout : Clock::time_point::max()) {}

  Status Check() override {
    return Clock::now() < deadline_ ? Ok() : Error("ERR FUNCTION LOAD timeout");
  }

  Status Add(lua_State* lua, Function function) {
    TRY(CheckName(function.script.name));
    // One long string can describe any number of functions, and each gets a copy.
    copied_bytes_ += 2 * function.script.name.size() + function.description.value_or("").size();
    Interpreter::Of(lua).RequireRoom(lua, copied_bytes_);
    std::string key = absl::AsciiStrToLower(function.script.name);
    const bool added = functions_.emplace(std::move(key), std::move(function)).second;
    return added ? Ok() : Error("ERR Function already exists in the library");
  }

  std::map<std::string, Function>& functions() { return functions_; }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point deadline_;
  std::map<std::string, Function> functions_;
  size_t copied_bytes_ = 0;
};

// The readers take the value on top.

Result<std::string> ReadText(lua_State* lua, std::string_view which) {
  if (lua_isstring(lua, -1)) return std::string(ViewAt(lua, -1));
  return Error(fmt::format("ERR {} to redis.register_function must be a string", which));
}

Result<LuaRef> ReadCallback(lua_State* lua, std::string_view which) {
  if (!lua_isfunction(lua, -1)) {
    return Error(fmt::format("ERR {} to redis.register_function must be a function", which));
  }
  lua_pushvalue(lua, -1);
  return LuaRef(Interpreter::Of(lua).lua(), lua);
}

Result<uint8_t> ReadFlags(lua_State* lua) {
  if (!lua_istable(lua, -1)) {
    return Error(
        "ERR flags argument to redis.register_function must be a table representing function "
        "flags");
  }
  uint8_t flags = 0;
  for (int at = 1; lua_rawgeti(lua, -1, at), !lua_isnil(lua, -1); ++at) {
    const std::optional<uint8_t> flag =
        FindScriptFlag(absl::AsciiStrToLower(std::string(ViewAt(lua, -1))));
    if (!flag) return Error("ERR unknown flag given");
    flags |= *flag;
    lua_pop(lua, 1);
  }
  lua_pop(lua, 1);
  return flags;
}

Status ReadNamedArgument(lua_State* lua, std::string_view name, Function& function) {
  if (IsWord(name, "function_name")) {
    TRY(function.script.name, ReadText(lua, "function_name argument given"));
  } else if (IsWord(name, "description")) {
    TRY(function.description, ReadText(lua, "description argument given"));
  } else if (IsWord(name, "callback")) {
    TRY(function.script.function, ReadCallback(lua, "callback argument given"));
  } else if (IsWord(name, "flags")) {
    TRY(function.script.flags, ReadFlags(lua));
  } else {
    return Error("ERR unknown argument given to redis.register_function");
  }
  return Ok();
}

Status ReadNamedArguments(lua_State* lua, Function& function) {
  if (!lua_istable(lua, 1)) {
    return Error(
        "ERR calling redis.register_function with a single argument is only applicable to Lua "
        "table (representing named arguments).");
  }
  bool has_name = false;
  for (lua_pushnil(lua); lua_next(lua, 1) != 0; lua_pop(lua, 1)) {
    if (!lua_isstring(lua, -2)) {
      return Error("ERR named argument key given to redis.register_function is not a string");
    }
    const std::string_view name = ViewAt(lua, -2);
    TRY(ReadNamedArgument(lua, name, function));
    has_name = has_name || IsWord(name, "function_name");
  }
  if (!has_name) return Error("ERR redis.register_function must get a function name argument");
  if (function.script.function) return Ok();
  return Error("ERR redis.register_function must get a callback argument");
}

Status Register(lua_State* lua) {
  auto* load = dynamic_cast<LibraryLoad*>(Interpreter::Of(lua).supervisor());
  if (load == nullptr) {
    return Error("ERR redis.register_function can only be called on FUNCTION LOAD command");
  }
  Function function{.script = {.kind = ScriptKind::kFunction}};
  if (lua_gettop(lua) == 1) {
    TRY(ReadNamedArguments(lua, function));
  } else if (lua_gettop(lua) == 2) {
    lua_insert(lua, 1);
    TRY(function.script.name, ReadText(lua, "first argument"));
    lua_pop(lua, 1);
    TRY(function.script.function, ReadCallback(lua, "second argument"));
  } else {
    return Error("ERR wrong number of arguments to redis.register_function");
  }
  return load->Add(lua, std::move(function));
}

}  // namespace

int RegisterFunction(lua_State* lua) {
  const Status status = Register(lua);
  return status.ok() ? 0 : RaiseReply(lua, status.message());
}

Result<Library> CompileLibrary(Sandbox& sandbox, std::string_view source, bool timed) {
  const Result<LuaRef> code = sandbox.Compile(WithoutShebang(source), "@user_function");
  if (!code.ok()) {
    return Error(fmt::format("ERR Error compiling function: {}", code.status().message()));
  }
  LibraryLoad load(timed);
  if (const Status status = sandbox.RunLibrary(*code, load); !status.ok()) {
    return Error(fmt::format("ERR Error registering functions: {}", status.message()));
  }
  if (load.functions().empty()) return Error("ERR No functions registered");
  return Library{std::string(source), std::move(load.functions())};
}

}  // namespace holdfast
