// Replies as Lua values, and Lua values as replies, by Redis's rules. For the interpreter's thread.
#pragma once

#include <string_view>

#include "base/result.h"
#include "node/features/scripting/lua/interpreter.h"
#include "node/resp/reply.h"

namespace holdfast {

// Pushes the value of one whole reply that this server wrote.
void PushReply(lua_State* lua, std::string_view wire);

// Writes the value on top, or returns it if it is an error. `resp3` is the script's own choice of
// protocol, which decides what a boolean is. The reply may be as long as the memory limit.
Status WriteValue(Interpreter& interpreter, Supervisor& supervisor, bool resp3, Reply& out);

// Without the line breaks at its ends.
std::string_view TrimLineBreaks(std::string_view text);

}  // namespace holdfast
