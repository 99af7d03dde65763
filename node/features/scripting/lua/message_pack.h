#pragma once

#include "node/features/scripting/lua/lua.h"

namespace holdfast {

// Pushes the `cmsgpack` library, which writes the same bytes as Redis's. For the interpreter's
// thread.
void PushMessagePackLibrary(lua_State* lua);

}  // namespace holdfast
