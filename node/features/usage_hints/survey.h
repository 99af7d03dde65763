#pragma once

#include <cstdint>

namespace holdfast {

class Engine;

// Of all shards together.
struct KeyspaceSurvey {
  uint64_t keys = 0;
  uint64_t changes = 0;
  uint64_t replacements = 0;
  bool any_unreported = false;  // An entry was marked since the last survey.
};

// Also tells each keyspace which uses to mark from now on, as its policy and the age of its keys
// call for. It blocks, so it is not for a worker's thread.
KeyspaceSurvey SurveyKeyspaces(Engine& engine);

}  // namespace holdfast
