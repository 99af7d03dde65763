// Finds what a script can pass to redis.call and redis.pcall, by going over its compiled code until
// nothing new turns up. Any thread.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "node/features/scripting/lua/bytecode.h"
#include "node/features/scripting/reach/spelling.h"

namespace holdfast {

// Nothing if it cannot be sure of having them all, or the code is too intricate to follow in some
// milliseconds.
using CallSites = std::optional<std::vector<CallSite>>;

CallSites CallSitesOfScript(const Chunk& script);
CallSites CallSitesOfFunction(const Chunk& library, std::string_view name);
// Whether no call of a function can leave anything for another, so that any copy of the library
// will do for it.
bool IsStateless(const Chunk& library);

}  // namespace holdfast
