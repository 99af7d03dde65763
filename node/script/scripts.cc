#include "node/script/scripts.h"

namespace holdfast {

Scripts::Scripts() : stats_(std::make_unique<ScriptStats>()) {}
Scripts::~Scripts() = default;

ScriptStats Scripts::stats() const { return *stats_; }

}  // namespace holdfast
