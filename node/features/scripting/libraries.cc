#include "node/features/scripting/libraries.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <set>
#include <vector>

#include "node/features/scripting/sandbox.h"
#include "node/features/scripting/shebang.h"
#include "storage/types/hash.h"

namespace holdfast {
namespace {

// For libraries that match no stored state.
constexpr const char* kNoSuchStamp = "none";

const Hash* StoredSources(Call& call) {
  const Entry* entry = call.Peek(LibrarySourcesKey());
  return entry == nullptr ? nullptr : static_cast<const Hash*>(entry->object());
}

}  // namespace

Status Libraries::Refresh(Call& call) {
  return LibrariesStamp(call.work()) == stamp_ ? Ok() : Refresh(ReadLibraries(call.work()));
}

Status Libraries::Refresh(const StoredLibraries& stored) {
  if (stored.stamp == stamp_) return Ok();
  stamp_ = kNoSuchStamp;
  std::vector<std::string> outdated;
  for (const auto& [name, library] : libraries_) {
    const auto found = stored.sources.find(name);
    if (found == stored.sources.end() || found->second != library.source) outdated.push_back(name);
  }
  for (const std::string& name : outdated) Forget(name);
  for (const auto& [name, source] : stored.sources) {
    if (libraries_.contains(name)) continue;
    // It loaded in time once, and must not fail now because this machine is busy.
    TRY(Library library, CompileLibrary(sandbox_, source, /*timed=*/false));
    Remember(name, std::move(library));
  }
  stamp_ = stored.stamp;
  return Ok();
}

const Function* Libraries::Find(std::string_view name) const {
  const auto found = functions_.find(absl::AsciiStrToLower({name.data(), name.size()}));
  return found == functions_.end() ? nullptr : found->second;
}

Status Libraries::Add(Call& call, std::span<const std::string_view> sources, Policy policy) {
  if (policy != Policy::kFlush) TRY(Refresh(call));
  ByName added;
  for (const std::string_view source : sources) {
    TRY(std::string name, ParseLibraryName(source));
    if (added.contains(name) || (policy == Policy::kAppend && libraries_.contains(name))) {
      return Error(fmt::format("ERR Library '{}' already exists", name));
    }
    TRY(added[name], CompileLibrary(sandbox_, source, /*timed=*/true));
  }
  TRY(CheckFunctionNames(added, policy));

  if (policy == Policy::kFlush) Flush(call);
  if (added.empty()) return Ok();
  TRY(Hash * stored, call.WriteOrCreate<Hash>(LibrarySourcesKey()));
  for (const auto& [name, library] : added) {
    stored->Set(name, library.source);
    Forget(name);
  }
  for (auto& [name, library] : added) Remember(name, std::move(library));
  stamp_ = StampLibraries(call.work());
  return Ok();
}

Status Libraries::CheckFunctionNames(const ByName& added, Policy policy) const {
  std::set<std::string_view> freed;
  for (const auto& [name, library] : added) {
    const auto replaced = libraries_.find(name);
    if (replaced == libraries_.end()) continue;
    for (const auto& [key, function] : replaced->second.functions) freed.insert(key);
  }
  std::set<std::string_view> taken;
  for (const auto& [name, library] : added) {
    for (const auto& [key, function] : library.functions) {
      const bool stays =
          policy != Policy::kFlush && functions_.contains(key) && !freed.contains(key);
      if (stays || !taken.insert(key).second) {
        return Error(fmt::format("ERR Function {} already exists", function.script.name));
      }
    }
  }
  return Ok();
}

Status Libraries::Delete(Call& call, std::string_view name) {
  const Hash* sources = StoredSources(call);
  if (sources == nullptr || !sources->Find(name)) return Error("ERR Library not found");
  const bool fresh = LibrariesStamp(call.work()) == stamp_;
  TRY(Hash * stored, call.Write<Hash>(LibrarySourcesKey()));
  stored->Erase(name);
  Forget(name);
  std::string stamp = StampLibraries(call.work());
  stamp_ = fresh ? std::move(stamp) : kNoSuchStamp;
  return Ok();
}

void Libraries::Flush(Call& call) {
  call.Delete(LibrarySourcesKey());
  call.Delete(LibrariesStampKey());
  stamp_.clear();
  functions_.clear();
  libraries_.clear();
  sandbox_.interpreter().CollectGarbage();
}

void Libraries::Remember(const std::string& name, Library library) {
  const Library& kept = libraries_[name] = std::move(library);
  for (const auto& [key, function] : kept.functions) functions_.emplace(key, &function);
}

void Libraries::Forget(std::string_view name) {
  const auto found = libraries_.find(name);
  if (found == libraries_.end()) return;
  for (const auto& [key, function] : found->second.functions) functions_.erase(key);
  libraries_.erase(found);
}

}  // namespace holdfast
