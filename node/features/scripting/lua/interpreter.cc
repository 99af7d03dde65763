#include "node/features/scripting/lua/interpreter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace holdfast {
namespace {

constexpr int kInstructionsPerCheck = 2000;
// The lexer counts in an int.
constexpr size_t kMaxSourceBytes = size_t{512} << 20;
// Garbage that may stay between scripts, beyond as much again as is live.
constexpr size_t kIdleGarbageBytes = size_t{4} << 20;
constexpr std::string_view kOutOfMemory =
    "not enough memory: scripts have reached lua-memory-limit";

// The text of the error value on top, with a code in front.
std::string ErrorText(lua_State* lua) {
  if (lua_istable(lua, -1)) {
    PushRawField(lua, "err");
    return std::string(lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "ERR unknown error");
  }
  if (lua_isstring(lua, -1)) return fmt::format("ERR {}", lua_tostring(lua, -1));
  if (lua_isboolean(lua, -1)) return lua_toboolean(lua, -1) ? "ERR true" : "ERR false";
  return fmt::format("ERR {}", luaL_typename(lua, -1));
}

}  // namespace

Interpreter::Interpreter() : lua_(lua_newstate(Allocate, this)) {
  INVARIANT(lua_ != nullptr);
  // Lua would exit if a coroutine that is not running failed to grow. See GuardResume.
  lua_atpanic(lua_, [](lua_State* /*lua*/) -> int { throw std::bad_alloc(); });
  // The head of luaL_ref's free list. With it in place, dropping a LuaRef never allocates.
  lua_pushinteger(lua_, 0);
  lua_rawseti(lua_, LUA_REGISTRYINDEX, 0);
  lua_pushcfunction(lua_, NoteErrorPlace);
  error_handler_ = LuaRef(lua_, lua_);
}

Interpreter::~Interpreter() {
  error_handler_ = LuaRef();
  lua_close(lua_);
}

Interpreter& Interpreter::Of(lua_State* lua) {
  void* self = nullptr;
  lua_getallocf(lua, &self);
  return *static_cast<Interpreter*>(self);
}

void* Interpreter::Allocate(void* self, void* block, size_t old_size, size_t new_size) {
  auto& interpreter = *static_cast<Interpreter*>(self);
  if (new_size == 0) {
    if (block != nullptr) interpreter.blocks_.Give(block, old_size);
    interpreter.used_ -= old_size;
    return nullptr;
  }
  if (interpreter.limited_ && new_size > old_size && !interpreter.Fits(new_size - old_size)) {
    interpreter.reached_limit_ = true;
    return nullptr;
  }
  void* moved = block == nullptr ? interpreter.blocks_.Take(new_size)
                                 : std::realloc(block, BlockCache::Capacity(new_size));
  if (moved != nullptr) interpreter.used_ += new_size - old_size;
  return moved;
}

bool Interpreter::Compile(lua_State* lua, std::string_view source, const char* chunk_name) {
  if (source.starts_with(LUA_SIGNATURE[0])) {
    PushView(lua, "bytecode cannot be loaded");
    return false;
  }
  if (source.size() > kMaxSourceBytes) {
    PushView(lua, "the source is longer than 512 MB");
    return false;
  }
  // Lua 5.1's parser does not protect the name from the collector (CVE-2025-49844). Strings are
  // interned, so this copy does.
  lua_pushstring(lua, chunk_name);
  int code = 0;
  {
    const LimitScope limit(*this, true);
    code = luaL_loadbuffer(lua, source.data(), source.size(), chunk_name);
  }
  lua_remove(lua, -2);
  if (code == LUA_ERRMEM) {
    lua_pop(lua, 1);
    CollectGarbage();
    PushView(lua, kOutOfMemory);
  }
  return code == 0;
}

Status Interpreter::Run(int arguments, Supervisor& supervisor) {
  const int handler = lua_gettop(lua_) - arguments;
  error_handler_.Push(lua_);
  lua_insert(lua_, handler);
  error_place_.clear();
  supervisor_ = &supervisor;
  lua_sethook(lua_, OnInstructions, LUA_MASKCOUNT, kInstructionsPerCheck);
  int code = 0;
  {
    const LimitScope limit(*this, true);
    code = lua_pcall(lua_, arguments, 1, handler);
  }
  supervisor_ = nullptr;
  for (const auto& [subject, undo] : undo_) undo();
  undo_.clear();
  return code == 0 && !stopped() ? Ok() : TakeError(code);
}

Status Interpreter::TakeError(int code) {
  if (stopped()) return std::exchange(stop_, Ok());
  if (code != LUA_ERRMEM) return Error(ErrorText(lua_));
  CollectGarbage();
  return Error(fmt::format("ERR {}", kOutOfMemory));
}

int Interpreter::NoteErrorPlace(lua_State* lua) {
  // Level 1 raised the error. If that is a C function, its caller says more.
  lua_Debug frame{};
  for (int level = 1; level <= 2 && lua_getstack(lua, level, &frame) != 0; ++level) {
    lua_getinfo(lua, "Sl", &frame);
    if (level == 1 && *frame.what == 'C') continue;
    Of(lua).error_place_ = fmt::format("{}:{}", frame.source, frame.currentline);
    break;
  }
  return 1;
}

void Interpreter::Tidy() {
  lua_settop(lua_, 0);
  if (std::exchange(reached_limit_, false) ||
      used_ > 2 * used_after_collection_ + kIdleGarbageBytes) {
    CollectGarbage();
  }
  CollectIfCrowded();
}

void Interpreter::CollectGarbage() {
  const LimitScope limit(*this, false);
  lua_gc(lua_, LUA_GCCOLLECT, 0);
  blocks_.Clear();
  used_after_collection_ = used_;
}

// Lua 5.1 does not collect when an allocation fails, so garbage must not get near the limit.
void Interpreter::CollectIfCrowded() {
  if (used_ <= used_after_collection_) return;
  const size_t room = limit_ - std::min(limit_, used_after_collection_);
  if (used_ - used_after_collection_ > std::max(room / 2, limit_ / 32)) CollectGarbage();
}

void Interpreter::OnInstructions(lua_State* lua, lua_Debug* /*event*/) {
  Interpreter& interpreter = Of(lua);
  interpreter.Checkpoint(lua);
  interpreter.CollectIfCrowded();
}

void Interpreter::Checkpoint(lua_State* lua) {
  if (supervisor_ == nullptr) return;
  Status status = stopped() ? stop_ : supervisor_->Check();
  if (!status.ok()) Stop(lua, std::move(status));
}

int Interpreter::Stop(lua_State* lua, Status why) {
  stop_ = std::move(why);
  lua_pushnil(lua);
  return lua_error(lua);
}

void Interpreter::RequireRoom(lua_State* lua, size_t bytes) {
  if (Fits(bytes)) return;
  CollectGarbage();
  if (Fits(bytes)) return;
  PushView(lua, kOutOfMemory);
  lua_error(lua);
}

void Interpreter::UndoAfterRun(const void* subject, std::function<void()> undo) {
  const auto same = [subject](const auto& entry) { return entry.first == subject; };
  if (std::none_of(undo_.begin(), undo_.end(), same)) undo_.emplace_back(subject, std::move(undo));
}

}  // namespace holdfast
