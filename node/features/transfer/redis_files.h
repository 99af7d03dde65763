#pragma once

#include "base/result.h"

namespace holdfast {

struct Settings;

// Fails, with the commands to run, if `dir` has Redis's files and none of Holdfast's: whoever
// starts a server there expects to find their data in it. Any thread.
Status RefuseRedisDirectory(const Settings& settings);

}  // namespace holdfast
