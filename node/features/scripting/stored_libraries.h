// The function libraries' sources, as the system database holds them: a hash, and a random stamp
// that is new after each change. These calls need a Work with every shard.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "storage/effects/key.h"

namespace holdfast {

class Work;

// The names are stored, and carry the version of this layout.
inline Key LibrarySourcesKey() { return {kSystemDb, "{functions}:1:sources"}; }
inline Key LibrariesStampKey() { return {kSystemDb, "{functions}:1:stamp"}; }

// A copy, for work that lacks their shard.
struct StoredLibraries {
  std::string stamp;
  std::map<std::string, std::string, std::less<>> sources;
  uint64_t epoch = 0;  // Of the log. A reply that depends on the copy waits for it.
};

std::string_view LibrariesStamp(Work& work);
StoredLibraries ReadLibraries(Work& work);
// Returns the stamp.
std::string StampLibraries(Work& work);

}  // namespace holdfast
