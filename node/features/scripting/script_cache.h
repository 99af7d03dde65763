// Compiled scripts by their SHA-1. One thread at a time.
#pragma once

#include <list>
#include <string_view>
#include <unordered_map>

#include "node/features/scripting/script_run.h"

namespace holdfast {

// Scripts from SCRIPT LOAD stay until a flush. Of those from EVAL, only the last used are kept.
class ScriptCache {
 public:
  struct Cached {
    Script script;
    // In Lua's memory, so that its limit covers it.
    LuaRef source;
    size_t source_bytes = 0;
    bool pinned = false;
  };

  explicit ScriptCache(Sandbox& sandbox) : sandbox_(sandbox) {}

  // A result is valid until the next Add or Clear. `sha` may be in either case.
  const Cached* Find(std::string_view sha);
  Result<const Cached*> Add(std::string_view source, bool pin);
  void Clear();

  size_t size() const { return by_sha_.size(); }
  size_t source_bytes() const { return source_bytes_; }
  size_t evicted() const { return evicted_; }

 private:
  using List = std::list<Cached>;

  Result<Cached> Compile(std::string sha, std::string_view source);
  void MakeRoom(size_t source_bytes);

  Sandbox& sandbox_;
  List pinned_;
  List recent_;  // The last used comes last.
  std::unordered_map<std::string_view, List::iterator> by_sha_;
  size_t source_bytes_ = 0;
  size_t recent_bytes_ = 0;
  size_t evicted_ = 0;
};

}  // namespace holdfast
