// The `redis` table, which is also called `server`. For the interpreter's thread.
#pragma once

#include "node/features/scripting/lua/lua.h"

namespace holdfast {

// Pushes the part that a library may use while it loads: the log and the version.
void PushLoggingApi(lua_State* lua);

// Pushes the whole table. Its functions work within a ScriptRun.
void PushRedisApi(lua_State* lua);

// Gives the `math` table on top a generator that belongs to the running script.
void UseScriptRandom(lua_State* lua);

}  // namespace holdfast
