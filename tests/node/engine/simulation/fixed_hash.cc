// The server seeds its hash anew in each process, and hashes decide which keys share a hold and in
// which order tables are walked. The linker takes this definition and leaves out base/hash.cc, so
// that a seed gives the same run in every process.
#include <functional>

#include "base/hash.h"

namespace holdfast {

uint64_t HashBytes(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

}  // namespace holdfast
