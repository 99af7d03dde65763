// One library of functions, compiled. For the interpreter's thread.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "node/features/scripting/script_run.h"

namespace holdfast {

struct Function {
  Script script;
  std::optional<std::string> description;
};

struct Library {
  std::string source;
  // By name in lower case, which is how they are called.
  std::map<std::string, Function> functions;
};

// Runs a library's code, which registers its functions. `timed` limits that to half a second.
Result<Library> CompileLibrary(Sandbox& sandbox, std::string_view source, bool timed);

// redis.register_function
int RegisterFunction(lua_State* lua);

}  // namespace holdfast
