#pragma once

#include "node/features/scripting/lua/lua.h"

namespace holdfast {

// Pushes the `cjson` library, guarded so that it keeps to the memory limit and so that its settings
// last for one script. For the interpreter's thread.
void PushJsonLibrary(lua_State* lua);

}  // namespace holdfast
