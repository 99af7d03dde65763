#include "node/command/dispatcher.h"

#include "node/command/command_table.h"

namespace holdfast {

Dispatcher::Dispatcher(Engine& engine, CommandTable& commands)
    : engine_(engine), commands_(commands), availability_(engine) {
  for (int i = 0; i < engine.shard_count(); ++i) {
    per_worker_.push_back(std::make_unique<PerWorker>(commands.size()));
  }
}

}  // namespace holdfast
