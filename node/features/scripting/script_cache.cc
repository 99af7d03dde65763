#include "node/features/scripting/script_cache.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "node/features/scripting/sandbox.h"
#include "node/features/scripting/sha1.h"
#include "node/features/scripting/shebang.h"

namespace holdfast {
namespace {

constexpr size_t kMaxRecentScripts = 500;
// Their sources take at most this part of the memory limit. Compiled, they take several times more.
constexpr size_t kRecentShare = 32;

absl::string_view AsKey(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

ScriptCache::Index::const_iterator ScriptCache::FindSha(std::string_view sha) const {
  const auto as_given = by_sha_.find(AsKey(sha));
  if (as_given != by_sha_.end() || sha.size() != kSha1HexSize) return as_given;
  return by_sha_.find(absl::AsciiStrToLower(AsKey(sha)));
}

ScriptCache::Cached* ScriptCache::Use(List::iterator cached) {
  if (!cached->pinned) recent_.splice(recent_.end(), recent_, cached);
  return &*cached;
}

const ScriptCache::Cached* ScriptCache::Find(std::string_view sha) {
  const auto found = FindSha(sha);
  return found == by_sha_.end() ? nullptr : Use(found->second);
}

std::optional<std::string> ScriptCache::CopySource(std::string_view sha, size_t max_bytes) const {
  const std::lock_guard lock(sha_mutex_);
  const auto found = FindSha(sha);
  if (found == by_sha_.end() || found->second->source.size() > max_bytes) return std::nullopt;
  return std::string(found->second->source);
}

ScriptCache::Cached* ScriptCache::FindSource(std::string_view source) {
  const auto found = by_source_.find(AsKey(source));
  return found == by_source_.end() ? nullptr : Use(found->second);
}

Result<const ScriptCache::Cached*> ScriptCache::Add(std::string_view source, bool pin) {
  Cached* cached = FindSource(source);
  if (cached == nullptr) {
    TRY(const uint8_t flags, ParseScriptFlags(source));
    TRY(LuaRef function, Compile(source));
    cached = Insert({ScriptKind::kEval, Sha1Hex(source), flags, std::move(function)}, source, pin);
  } else if (!cached->script.function) {
    TRY(cached->script.function, Compile(source));
  }
  if (pin && !cached->pinned) {
    pinned_.splice(pinned_.end(), recent_, std::prev(recent_.end()));
    cached->pinned = true;
    recent_bytes_ -= source.size();
  }
  return cached;
}

void ScriptCache::Note(const Cached& other) {
  if (FindSource(other.source) != nullptr) return;
  Insert({ScriptKind::kEval, other.script.name, other.script.flags, {}}, other.source, false);
}

ScriptCache::Cached* ScriptCache::Insert(Script script, std::string_view source, bool pin) {
  lua_State* lua = sandbox_.interpreter().lua();
  PushView(lua, source);
  const std::string_view kept = ViewAt(lua, -1);
  const std::lock_guard lock(sha_mutex_);
  if (!pin) MakeRoom(source.size());
  recent_.push_back({std::move(script), LuaRef(lua, lua), kept});
  const auto added = std::prev(recent_.end());
  by_sha_.emplace(added->script.name, added);
  by_source_.emplace(AsKey(kept), added);
  source_bytes_ += source.size();
  recent_bytes_ += source.size();
  return &*added;
}

Result<LuaRef> ScriptCache::Compile(std::string_view source) {
  // The source is kept too, and so counts against the limit.
  lua_State* lua = sandbox_.interpreter().lua();
  PushView(lua, source);
  Result<LuaRef> function = sandbox_.Compile(WithoutShebang(source), "@user_script");
  lua_pop(lua, 1);
  if (function.ok()) return function;
  return Error(
      fmt::format("ERR Error compiling script (new function): {}", function.status().message()));
}

void ScriptCache::MakeRoom(size_t source_bytes) {
  const size_t max_bytes = sandbox_.interpreter().memory_limit() / kRecentShare;
  while (!recent_.empty() &&
         (recent_.size() >= kMaxRecentScripts || recent_bytes_ + source_bytes > max_bytes)) {
    const Cached& oldest = recent_.front();
    source_bytes_ -= oldest.source.size();
    recent_bytes_ -= oldest.source.size();
    by_sha_.erase(oldest.script.name);
    by_source_.erase(AsKey(oldest.source));
    recent_.pop_front();
    ++evicted_;
  }
}

void ScriptCache::Clear() {
  {
    const std::lock_guard lock(sha_mutex_);
    by_sha_.clear();
  }
  by_source_.clear();
  pinned_.clear();
  recent_.clear();
  source_bytes_ = 0;
  recent_bytes_ = 0;
  // One collection only halves Lua's table of strings.
  Interpreter& interpreter = sandbox_.interpreter();
  for (size_t before = SIZE_MAX; interpreter.used_bytes() < before - before / 16;) {
    before = interpreter.used_bytes();
    interpreter.CollectGarbage();
  }
}

}  // namespace holdfast
