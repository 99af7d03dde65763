#pragma once

#include "node/features/scripting/lua/lua.h"

namespace holdfast {

// Pushes the `struct` library, which packs values as C would. Sizes and byte order default to those
// of x86-64 on every machine. For the interpreter's thread.
void PushStructLibrary(lua_State* lua);

}  // namespace holdfast
