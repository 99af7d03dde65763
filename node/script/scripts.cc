#include "node/script/scripts.h"

#include "node/script/engine.h"

namespace holdfast {

Scripts::Scripts() : engine_(std::make_unique<ScriptEngine>()) {}
Scripts::~Scripts() = default;

ScriptStats Scripts::stats() const { return engine_->stats(); }

}  // namespace holdfast
