// Read-only tables, which stock Lua lacks. Scripts get an empty stand-in whose metatable reads from
// the real table, and never the real table itself. For the interpreter's thread.
#pragma once

#include "node/features/scripting/lua/lua.h"

namespace holdfast {

// Replaces the table on top with its stand-in. If `shown_metatable` is not 0, getmetatable gives
// the value at that absolute index.
void MakeReadOnly(lua_State* lua, int shown_metatable = 0);

// Makes the stand-in at `index` read from the table on top, which is popped.
void RedirectReadOnly(lua_State* lua, int index);

// Makes reading a missing key of the table on top an error, as it is for globals.
void RefuseMissingKeys(lua_State* lua);

// Makes the functions that bypass metatables respect stand-ins. The globals are on top.
void GuardRawAccess(lua_State* lua);

}  // namespace holdfast
