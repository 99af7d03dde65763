#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "storage/effects/wire.h"

namespace holdfast {

class Scripting;
class Work;

// What SCRIPT LOAD and SCRIPT FLUSH have done on one node, and the group has yet to store.
struct ScriptChanges {
  uint64_t flushes = 0;  // They come before the loads.
  std::vector<std::string> sources;

  bool empty() const { return flushes == 0 && sources.empty(); }
  void Encode(std::string& out) const;
  static ScriptChanges Decode(FieldReader& in);
};

// Keeps this node's script cache in step with the group's loaded scripts. The system database holds
// them as a list, behind a stamp that each flush renews. A Work has every shard here; any thread
// may make the other calls.
class SharedScripts {
 public:
  explicit SharedScripts(Scripting& scripting) : scripting_(scripting) {}

  // After the command has changed this node's cache. False if the group has the script already.
  bool Loaded(std::string_view sha, std::string_view source);
  // `others` says that there are nodes whose caches it should empty too.
  void Flushed(bool others);

  ScriptChanges unshared() const;
  // The group has stored these.
  void Shared(const ScriptChanges& changes);

  // On the primary.
  Status Store(Work& work, const ScriptChanges& changes);
  static Status Clear(Work& work);
  static bool AnyStored(Work& work);
  // Brings the cache up to date. After a reload, the list may be any other.
  void Notice(Work& work, bool reloaded);

 private:
  Scripting& scripting_;
  mutable std::mutex mutex_;
  uint64_t unshared_flushes_ = 0;
  std::map<std::string, std::string, std::less<>> unshared_;  // By SHA-1.
  std::set<std::string, std::less<>> stored_;
  std::string stamp_;
  size_t elements_read_ = 0;
};

}  // namespace holdfast
