// An interpreter with the globals that scripts see, none of which they can change. One thread at a
// time.
#pragma once

#include <span>
#include <string_view>

#include "base/result.h"
#include "node/features/scripting/lua/interpreter.h"

namespace holdfast {

class Sandbox {
 public:
  using Words = std::span<const std::string_view>;

  Sandbox();

  Interpreter& interpreter() { return interpreter_; }

  // The error is Lua's own message, with no code.
  Result<LuaRef> Compile(std::string_view source, const char* chunk_name);

  // These are Interpreter::Run. A script finds its keys and arguments in KEYS and ARGV, and a
  // function is passed them. A library's own code sees only what it needs to register functions.
  Status RunScript(const LuaRef& script, Words keys, Words others, Supervisor& supervisor);
  Status RunFunction(const LuaRef& function, Words keys, Words others, Supervisor& supervisor);
  Status RunLibrary(const LuaRef& library, Supervisor& supervisor);

 private:
  void SetArgumentGlobals();

  Interpreter interpreter_;
  lua_State* lua_ = interpreter_.lua();
  LuaRef globals_;
  LuaRef library_globals_;
  LuaRef keys_name_;
  LuaRef others_name_;
};

}  // namespace holdfast
