// The node's function libraries. One thread at a time. Changes need a Call that has every shard.
//
// Their sources are a hash in the system database, so they are logged, snapshotted and replicated
// like any key. This class keeps them compiled. Each change also stores a new random stamp, which
// shows when the keys have changed underneath it: after a restart, or on a replica.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "node/features/scripting/library.h"
#include "node/features/scripting/stored_libraries.h"

namespace holdfast {

class Libraries {
 public:
  using ByName = std::map<std::string, Library, std::less<>>;

  // What happens to the libraries that exist.
  enum class Policy : uint8_t { kAppend, kReplace, kFlush };

  explicit Libraries(Sandbox& sandbox) : sandbox_(sandbox) {}

  // Catches up with the stored libraries. Call it before the next two.
  Status Refresh(Call& call);
  Status Refresh(const StoredLibraries& stored);
  const ByName& all() const { return libraries_; }
  // Null if there is none of that name, in any letter case.
  const Function* Find(std::string_view name) const;
  size_t function_count() const { return functions_.size(); }

  // Adds all of them or none.
  Status Add(Call& call, std::span<const std::string_view> sources, Policy policy);
  // These two work even if a stored library no longer fits the memory limit.
  Status Delete(Call& call, std::string_view name);
  void Flush(Call& call);

 private:
  Status CheckFunctionNames(const ByName& added, Policy policy) const;
  void Remember(const std::string& name, Library library);
  void Forget(std::string_view name);

  Sandbox& sandbox_;
  std::string stamp_;
  ByName libraries_;
  std::unordered_map<std::string_view, const Function*> functions_;
};

}  // namespace holdfast
