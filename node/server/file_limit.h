// `maxclients` and the limit on open files. Any thread.
#pragma once

#include "base/result.h"

namespace holdfast {

struct Settings;

// Raises the limit as far as the system allows, and lowers `maxclients` if that is not enough.
Status RaiseFileLimit(Settings& settings);
// For CONFIG SET: refuses a `maxclients` that does not fit.
Status CheckFileLimit(const Settings& settings);

}  // namespace holdfast
