#pragma once

#include "node/features/scripting/lua/lua.h"

namespace holdfast {

// Gives the `string` table on top a find, match, gmatch and gsub that use PatternMatcher. For the
// interpreter's thread.
void UseStoppableSearch(lua_State* lua);

}  // namespace holdfast
