// Compiled scripts by their SHA-1. One thread at a time, except where it says otherwise.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "node/features/scripting/script_run.h"

namespace holdfast {

// Scripts from SCRIPT LOAD stay until a flush. Of those from EVAL, only the last used are kept.
class ScriptCache {
 public:
  struct Cached {
    Script script;
    // In Lua's memory, so that its limit covers it.
    LuaRef kept_source;
    std::string_view source;
    bool pinned = false;
    // In a shard's cache: how many scripts the main one had compiled when it last heard of a use.
    mutable size_t shared_at = SIZE_MAX;
  };

  explicit ScriptCache(Sandbox& sandbox) : sandbox_(sandbox) {}

  // A result is valid until the next Add, Note or Clear.

  // `sha` may be in either case. The script has no function if it was only noted.
  const Cached* Find(std::string_view sha);
  Result<const Cached*> Add(std::string_view source, bool pin);
  // Counts a use of another cache's script as one here, without compiling it.
  void Note(const Cached& other);
  void Clear();
  // Any thread. Nothing if there is no such script, or it is longer.
  std::optional<std::string> CopySource(std::string_view sha, size_t max_bytes) const;

  size_t size() const { return by_sha_.size(); }
  size_t source_bytes() const { return source_bytes_; }
  size_t evicted() const { return evicted_; }

 private:
  using List = std::list<Cached>;

  using Index = absl::flat_hash_map<absl::string_view, List::iterator>;

  Index::const_iterator FindSha(std::string_view sha) const;
  Cached* Use(List::iterator cached);
  Cached* FindSource(std::string_view source);
  Cached* Insert(Script script, std::string_view source, bool pin);
  Result<LuaRef> Compile(std::string_view source);
  void MakeRoom(size_t source_bytes);

  Sandbox& sandbox_;
  List pinned_;
  List recent_;                   // The last used comes last.
  mutable std::mutex sha_mutex_;  // To change by_sha_, and for other threads to read it.
  Index by_sha_;
  Index by_source_;
  size_t source_bytes_ = 0;
  size_t recent_bytes_ = 0;
  size_t evicted_ = 0;
};

}  // namespace holdfast
