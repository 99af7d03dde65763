// Takes function libraries along with slots, so that FCALL goes on working after a move. Both calls
// need a Work with every shard.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace holdfast {

class Scripting;
class Work;

std::string ExportFunctions(Work& work);
// On a primary. Adds the libraries that the group lacks, and keeps those that it has.
Status ImportFunctions(Work& work, Scripting& scripting, std::string_view exported);

}  // namespace holdfast
