#include "node/config/version.h"

namespace holdfast {

std::string_view Version() { return HOLDFAST_VERSION; }

}  // namespace holdfast
