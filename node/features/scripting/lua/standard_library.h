#pragma once

#include "node/features/scripting/lua/lua.h"

namespace holdfast {

// Pushes a table of the globals that scripts may use from Lua's own libraries and from `bit`,
// guarded so that none can escape a stop, crash the process or leave a setting behind. For the
// interpreter's thread.
void PushStandardLibrary(lua_State* lua);

}  // namespace holdfast
