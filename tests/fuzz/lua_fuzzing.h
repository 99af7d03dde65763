// Runs a Lua script on each input of a fuzzer.
#pragma once

#include <string_view>

#include "node/features/scripting/lua/interpreter.h"
#include "node/features/scripting/lua/standard_library.h"

namespace holdfast {

// The script gets the input as `...` and the library as `subject`. It catches the errors that it
// expects, so any other is a finding.
class LuaFuzzing final : public Supervisor {
 public:
  LuaFuzzing(void (*push_library)(lua_State*), std::string_view script) {
    lua_State* lua = interpreter_.lua();
    PushStandardLibrary(lua);
    push_library(lua);
    lua_setfield(lua, -2, "subject");
    lua_replace(lua, LUA_GLOBALSINDEX);
    interpreter_.set_memory_limit(size_t{16} << 20);
    INVARIANT(interpreter_.Compile(lua, script, "=fuzz"));
    script_ = LuaRef(lua, lua);
  }

  Status Check() override { return Ok(); }

  void Try(std::string_view input) {
    script_.Push(interpreter_.lua());
    PushView(interpreter_.lua(), input);
    if (const Status status = interpreter_.Run(1, *this); !status.ok()) {
      InvariantBroken(status.message(), __FILE__, __LINE__);
    }
    interpreter_.Tidy();
  }

 private:
  Interpreter interpreter_;
  LuaRef script_;
};

}  // namespace holdfast
