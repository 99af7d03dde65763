#include "node/features/scripting/script_cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "node/features/scripting/sandbox.h"
#include "node/features/scripting/sha1.h"
#include "node/features/scripting/shebang.h"

namespace holdfast {
namespace {

constexpr size_t kMaxRecentScripts = 500;
// Their sources take at most this part of the memory limit. Compiled, they take several times more.
constexpr size_t kRecentShare = 32;

}  // namespace

const ScriptCache::Cached* ScriptCache::Find(std::string_view sha) {
  if (sha.size() != kSha1HexSize) return nullptr;
  std::array<char, kSha1HexSize> lower{};
  std::transform(sha.begin(), sha.end(), lower.begin(), [](char c) { return ToLower(c); });
  const auto found = by_sha_.find({lower.data(), lower.size()});
  if (found == by_sha_.end()) return nullptr;
  if (!found->second->pinned) recent_.splice(recent_.end(), recent_, found->second);
  return &*found->second;
}

Result<const ScriptCache::Cached*> ScriptCache::Add(std::string_view source, bool pin) {
  std::string sha = Sha1Hex(source);
  const Cached* cached = Find(sha);
  if (cached == nullptr) {
    TRY(Cached compiled, Compile(std::move(sha), source));
    if (!pin) MakeRoom(source.size());
    cached = &recent_.emplace_back(std::move(compiled));
    by_sha_.emplace(cached->script.name, std::prev(recent_.end()));
    source_bytes_ += source.size();
    recent_bytes_ += source.size();
  }
  if (pin && !cached->pinned) {
    pinned_.splice(pinned_.end(), recent_, std::prev(recent_.end()));
    pinned_.back().pinned = true;
    recent_bytes_ -= source.size();
  }
  return cached;
}

Result<ScriptCache::Cached> ScriptCache::Compile(std::string sha, std::string_view source) {
  TRY(const uint8_t flags, ParseScriptFlags(source));
  lua_State* lua = sandbox_.interpreter().lua();
  PushView(lua, source);
  LuaRef kept_source(lua, lua);
  Result<LuaRef> function = sandbox_.Compile(WithoutShebang(source), "@user_script");
  if (!function.ok()) {
    return Error(
        fmt::format("ERR Error compiling script (new function): {}", function.status().message()));
  }
  return Cached{{ScriptKind::kEval, std::move(sha), flags, *std::move(function)},
                std::move(kept_source),
                source.size()};
}

void ScriptCache::MakeRoom(size_t source_bytes) {
  const size_t max_bytes = sandbox_.interpreter().memory_limit() / kRecentShare;
  while (!recent_.empty() &&
         (recent_.size() >= kMaxRecentScripts || recent_bytes_ + source_bytes > max_bytes)) {
    const Cached& oldest = recent_.front();
    source_bytes_ -= oldest.source_bytes;
    recent_bytes_ -= oldest.source_bytes;
    by_sha_.erase(oldest.script.name);
    recent_.pop_front();
    ++evicted_;
  }
}

void ScriptCache::Clear() {
  by_sha_.clear();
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
