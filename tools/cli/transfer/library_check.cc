#include "tools/cli/transfer/library_check.h"

#include <fmt/core.h>

#include "node/features/scripting/library.h"
#include "node/features/scripting/sandbox.h"

namespace holdfast::cli {

LibraryCheck::LibraryCheck(const std::map<std::string, std::string>& present,
                           uint64_t max_lua_memory)
    : sandbox_(std::make_unique<Sandbox>()) {
  sandbox_->interpreter().set_memory_limit(max_lua_memory);
  for (const auto& [name, source] : present) (void)Add(name, source);
}

LibraryCheck::~LibraryCheck() = default;

Status LibraryCheck::Add(const std::string& name, const std::string& source) {
  TRY(const Library library, CompileLibrary(*sandbox_, source, /*timed=*/true));
  for (const auto& [key, function] : library.functions) {
    const auto taken = library_of_.find(key);
    if (taken == library_of_.end() || taken->second == name) continue;
    return Error(fmt::format("the library {} has a function {} too", taken->second, key));
  }
  std::erase_if(library_of_, [&](const auto& entry) { return entry.second == name; });
  for (const auto& [key, function] : library.functions) library_of_[key] = name;
  return Ok();
}

}  // namespace holdfast::cli
