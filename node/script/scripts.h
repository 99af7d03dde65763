// A node's Lua interpreter and the scripts that it has compiled.
#pragma once

#include <cstddef>
#include <memory>

namespace holdfast {

class ScriptEngine;

// Figures for INFO.
struct ScriptStats {
  size_t lua_bytes = 0;
  size_t cached_scripts = 0;
  size_t cached_script_bytes = 0;
  size_t evicted_scripts = 0;
  size_t libraries = 0;
  size_t functions = 0;
};

class Scripts {
 public:
  Scripts();
  Scripts(const Scripts&) = delete;
  Scripts& operator=(const Scripts&) = delete;
  ~Scripts();

  // Any thread may call these.
  ScriptStats stats() const;
  ScriptEngine& engine() { return *engine_; }

 private:
  std::unique_ptr<ScriptEngine> engine_;
};

}  // namespace holdfast
